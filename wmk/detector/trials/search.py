"""The trial that seeks a marked passage: each reading's strongest window of each length."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.core.compute import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.settings import SEARCHED_BY_DEFAULT
from wmk.detector.trials.outcomes import Trial, token_counts
from wmk.detector.trials.sums import batch_values, scored_counts
from wmk.detector.trials.windows import Evidence, stride_of, window_count, window_lengths

_STEPS_FOR_EACH_READING = 800  # what NumPy takes over one grid, as `use_kernels` counts
# A reading's windows have at most ten ninths of the alpha that one of its whole sums has. So a
# window whose p-value, times their number, is above this, loses to that sum however weak it is.
_HOPELESS = 1.25
_WINDOWS_FOR_EACH_BOUND = 32


def searched_readings(trials: Sequence[Trial], batch: TokenBatch, locate: bool | None) -> Ints:
    """Those in which passages are sought. `trials` are one hypothesis's sums."""
    if locate is False or batch.pooled:
        return np.empty(0, np.int64)
    if locate:
        return np.arange(len(batch))
    return np.flatnonzero(token_counts(trials, len(batch))[0] >= SEARCHED_BY_DEFAULT)


def window_trial(
    hypothesis: Hypothesis,
    batch: TokenBatch,
    searched: Ints,
    device: str,
    levels: Array | None = None,
) -> Trial:
    """`levels` are a model's weights, as for `weighted_trial`."""
    if not len(searched):
        return Trial("windows", searched, np.empty(0), levels=levels)
    steps = len(searched) * _STEPS_FOR_EACH_READING
    if levels is None and use_kernels(steps, "wmk.scoring.grid_kernels"):
        return _compiled_trial(hypothesis, batch, searched, device)
    evidence = Evidence(hypothesis, batch, device, levels)
    edges = np.searchsorted(evidence.places, batch.offsets).tolist()
    windows, readings = [], []
    for reading in searched.tolist():
        grid = evidence.grid(edges[reading], edges[reading + 1])
        for window in grid.best_windows(0, grid.size):
            windows.append(window)
            readings.append(reading)
    log_p, tests = evidence.log_tails(windows)
    return Trial("windows", np.array(readings, np.int64), log_p, tests, levels=levels)


def _compiled_trial(
    hypothesis: Hypothesis, batch: TokenBatch, searched: Ints, device: str
) -> Trial:
    """The same windows. Those that cannot matter get no tail, and keep a p-value of 1."""
    from wmk.scoring.grid_kernels import fill_best_windows

    scores = hypothesis.statistic.token_scores(batch_values(hypothesis, batch, device))
    scored = hypothesis.scored(batch)
    sizes = scored_counts(scored, batch)[searched]
    grid = np.array(window_lengths(int(sizes.max())), np.int64)
    ranges = np.stack([batch.offsets[searched], batch.offsets[searched + 1]], axis=1)
    totals = np.empty((len(searched), len(grid)))
    places = np.empty((*totals.shape, 2), np.int64)

    def fill(first: int, last: int) -> None:
        own = slice(first, last)
        fill_best_windows(
            scores, scored, ranges[own], grid, stride_of(grid), totals[own], places[own]
        )

    split_range(fill, len(searched), cost=int(sizes.mean()) // 4)
    rows, steps = np.nonzero(grid < sizes[:, None])
    lengths, totals = grid[steps], totals[rows, steps]
    tests = window_count(lengths, sizes[rows])
    bar = np.log(_HOPELESS / (tests * np.bincount(rows)[rows]))
    wanted = np.flatnonzero(~(_least_log_tails(hypothesis, totals, lengths) > bar))
    starts, ends = places[rows[wanted], steps[wanted]].T
    log_p = np.zeros(len(rows))
    log_p[wanted] = hypothesis.log_tails(batch, starts, ends, totals[wanted], lengths[wanted])
    return Trial("windows", searched[rows], log_p, tests)


def _least_log_tails(hypothesis: Hypothesis, totals: Floats, lengths: Ints) -> Floats:
    """A floor under each window's log p-value: that of a somewhat stronger one of its length."""
    if not len(totals):
        return totals
    order = np.lexsort((-totals, lengths))
    leads = np.diff(lengths[order], prepend=0) > 0
    leads[::_WINDOWS_FOR_EACH_BOUND] = True
    leaders = order[leads]
    tails = hypothesis.scheme.least_log_tails(
        hypothesis.statistic, totals[leaders], lengths[leaders].astype(np.float64)
    )
    floors = np.empty(len(totals))
    floors[order] = tails[np.cumsum(leads) - 1]
    return floors
