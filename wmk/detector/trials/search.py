"""The trial that seeks a marked passage: each reading's strongest window of each length."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, offsets_of
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.scorer.jobs import Totals
from wmk.detector.settings import Settings
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.windows import Evidence
from wmk.scoring.contexts import scored_counts, scored_places
from wmk.scoring.grid import LENGTHS, window_count

# A reading's windows have at most ten ninths of the alpha that its main sum has. So a window whose
# p-value, times their number, is more than this many times that sum's, loses to it.
_HOPELESS = 1.25
# The ranks of the windows whose tails are worked out, to bound those of the weaker ones.
_BOUNDING_RANKS = np.unique((1.5 ** np.arange(50)).astype(np.int64)) - 1


def hopeless_above(
    hypotheses: Sequence[Hypothesis], sums: Sequence[Sequence[Trial]], alpha: float
) -> Floats:
    """[hypotheses, readings]: a window's log p-value, times their number, changes nothing above it.

    It must beat its reading's main sum, which is the last of `sums` to have that reading. It must
    also beat the other hypotheses' sums, or else be strong enough to be named beside a detection.
    """
    main = np.empty((len(sums), len(sums[0][0].readings)))
    for row, own in zip(main, sums, strict=True):
        for trial in own:
            row[trial.readings] = trial.log_p
    shares = np.log([[hypothesis.weight] for hypothesis in hypotheses])
    beside_others = np.maximum((main - shares).min(0) + shares, math.log(alpha) / 2)
    bars: Floats = np.minimum(main, beside_others) + math.log(_HOPELESS)
    return bars


def window_trial(
    hypothesis: Hypothesis, batch: TokenBatch, totals: Totals, settings: Settings, bars: Floats
) -> Trial:
    """Windows that are hopeless by `bars` get no tail, and keep a p-value of 1."""
    sizes = totals.counts * (totals.counts >= settings.searched_from(batch))
    has_window = LENGTHS[: totals.window_sums.shape[1]] < sizes[:, None]
    readings, steps = np.nonzero(has_window)
    lengths = LENGTHS[steps]
    tests = window_count(lengths, sizes[readings])
    floors = _least_log_tails(hypothesis, totals.window_sums, has_window)[has_window]
    floors += np.log(tests * has_window.sum(1)[readings])
    wanted = np.flatnonzero(~(floors > bars[readings]))

    cells, lengths = (readings[wanted], steps[wanted]), lengths[wanted]
    firsts = offsets_of(totals.counts)[cells[0]] + totals.window_firsts[cells]
    starts, lasts = scored_places(hypothesis.scored(batch), batch, [firsts, firsts + lengths - 1])
    log_p = np.zeros(len(readings))
    log_p[wanted] = hypothesis.log_tails(
        batch, starts, lasts + 1, totals.window_sums[cells], lengths
    )
    return Trial("windows", readings, log_p, tests)


def _least_log_tails(hypothesis: Hypothesis, totals: Floats, has_window: Bools) -> Floats:
    """A floor under each window's log p-value: that of a somewhat stronger one of its length."""
    weakness = np.where(has_window, -totals, np.inf).T
    bounding = np.sort(weakness)[:, _BOUNDING_RANKS[len(totals) > _BOUNDING_RANKS]]
    steps, ranks = np.nonzero(bounding != np.inf)
    tails, floors = np.zeros(bounding.shape), np.empty(weakness.shape)
    if len(steps):
        tails[steps, ranks] = hypothesis.scheme.least_log_tails(
            hypothesis.statistic, -bounding[steps, ranks], LENGTHS[steps].astype(np.float64)
        )
    for step, own in enumerate(weakness):
        floors[step] = tails[step, np.searchsorted(bounding[step], own, "right") - 1]
    return floors.T


def weighted_window_trial(
    hypothesis: Hypothesis, batch: TokenBatch, settings: Settings, levels: Array
) -> Trial:
    """The same, over the tokens to which a model's `levels` give some weight."""
    counts = scored_counts(hypothesis.scored(batch), batch)
    searched = np.flatnonzero(counts >= settings.searched_from(batch))
    if not len(searched):
        return Trial("windows", searched, np.empty(0), levels=levels)
    evidence = Evidence(hypothesis, batch, levels)
    grids = map(evidence.grid, searched.tolist())
    windows = [list(grid.best_windows(0, grid.size)) for grid in grids]
    return replace(evidence.tested(windows, searched), levels=levels)
