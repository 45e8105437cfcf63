"""A text's evidence token by token, for the tests of its windows and sentences."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.schemes.base import Sums
from wmk.scoring.grid import Grid, Window, running_sums, window_count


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
