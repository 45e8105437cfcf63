"""The tests of parts of a text: its strongest window of each length, and its sentences."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, offsets_of
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.scorer.jobs import Totals
from wmk.detector.settings import Settings
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.schemes.base import Sums
from wmk.scoring.contexts import scored_counts, scored_places
from wmk.scoring.grid import LENGTHS, Grid, Window, running_sums, window_count

# A reading's windows have at most ten ninths of the alpha that its main sum has. So a window whose
# p-value, times their number, is more than this many times that sum's, loses to it.
_HOPELESS = 1.25
# The ranks of the windows whose tails are worked out, to bound those of the weaker ones.
_BOUNDING_RANKS = np.unique((1.5 ** np.arange(50)).astype(np.int64)) - 1


class Evidence:
    """The tokens of a batch that are scored and have some weight, side by side."""

    def __init__(self, hypothesis: Hypothesis, batch: TokenBatch, levels: Array | None) -> None:
        scores, scored = hypothesis.token_scores(batch)
        self.hypothesis, self.batch = hypothesis, batch
        self._by_token = scored if levels is None else levels * scored
        self.places = np.flatnonzero(self._by_token)  # in the batch
        self.edges = np.searchsorted(self.places, batch.offsets)  # of each reading's evidence
        self.scores = scores[self.places]
        self.levels = None if levels is None else levels[self.places]

    def grid(self, reading: int) -> Grid:
        own = slice(*self.edges[reading : reading + 2])
        levels = None if self.levels is None else self.levels[own]
        return Grid(self.scores[own], levels, self.hypothesis.statistic.moments[0])

    def tested(self, windows: Sequence[Sequence[Window]], readings: Ints) -> Trial:
        """Each list of `windows` lies on the grid of one of `readings`, which may recur."""
        owners = np.repeat(readings, list(map(len, windows)))
        table = np.array([*chain(*windows)], np.float64).reshape(-1, 3)
        (firsts, lengths), totals = table[:, :2].T.astype(np.int64), table[:, 2]
        firsts += self.edges[owners]
        tests = window_count(lengths, np.diff(self.edges)[owners])
        return Trial("windows", owners, self._log_tails(firsts, firsts + lengths, totals), tests)

    def log_tails_of_tokens(self, starts: Ints, ends: Ints) -> Floats:
        """Unpaid log p-values of these ranges of the batch's tokens; 0 where none is scored."""
        firsts, lasts = np.searchsorted(self.places, [starts, ends])
        weights = 1.0 if self.levels is None else self.levels.astype(np.float64)
        running, rows = running_sums(self.scores * weights), np.flatnonzero(lasts > firsts)
        totals = running[lasts[rows]] - running[firsts[rows]]
        log_p = np.zeros(len(starts))
        log_p[rows] = self._log_tails(firsts[rows], lasts[rows], totals)
        return log_p

    def _log_tails(self, firsts: Ints, lasts: Ints, totals: Floats) -> Floats:
        if not len(firsts):
            return np.empty(0)
        if self.levels is None:
            counts = (lasts - firsts)[:, None] * 1.0
        else:
            running = (running_sums(self.levels == n + 1) for n in range(SURPRISE_LEVELS))
            counts = np.stack([seen[lasts] - seen[firsts] for seen in running], axis=1)
        starts, ends = self.places[firsts], self.places[lasts - 1] + 1
        sums = Sums(self.batch, self._by_token, starts, ends, totals, counts)
        return self.hypothesis.scheme.log_tails(self.hypothesis.statistic, sums)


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
