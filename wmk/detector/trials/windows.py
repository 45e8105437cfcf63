"""The fixed grid of windows over a text's scored tokens, in which passages are sought."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.schemes.base import Sums

_SHORTEST = 16
_GROWTH = math.sqrt(2)
_STARTS_PER_LENGTH = 8

Count = TypeVar("Count", int, Ints)


@dataclass(frozen=True)
class Window:
    first: int  # counted in the batch's `Evidence`
    length: int
    total: float
    tests: int  # how many windows of this length the grid has


def window_lengths(size: int) -> list[int]:
    """Those of the grid over `size` scored tokens."""
    steps = math.ceil(math.log(max(size / _SHORTEST, 1), _GROWTH))
    lengths = (round(_SHORTEST * _GROWTH**step) for step in range(steps))
    return [length for length in lengths if length < size]


def stride_of(length: Count) -> Count:
    return length // _STARTS_PER_LENGTH


def window_count(length: Count, size: Count) -> Count:
    """One at each stride, and one that ends with the reading."""
    return -((length - size) // stride_of(length)) + 1


class Evidence:
    """The tokens of a batch that are scored and have some weight, side by side."""

    def __init__(
        self, hypothesis: Hypothesis, batch: TokenBatch, device: str, levels: Array | None
    ) -> None:
        scores, scored = hypothesis.token_scores(batch, device)
        self.hypothesis, self._batch = hypothesis, batch
        self._by_token = scored if levels is None else levels * scored
        self.places = np.flatnonzero(self._by_token)  # in the batch
        self.scores = scores[self.places]
        self.levels = None if levels is None else levels[self.places]

    def grid(self, start: int, end: int) -> "Grid":
        levels = None if self.levels is None else self.levels[start:end]
        return Grid(self.scores[start:end], levels, self.hypothesis.statistic.moments[0], start)

    def log_tails(self, windows: Sequence[Window]) -> tuple[Floats, Ints]:
        """Unpaid log p-values, and `tests`."""
        firsts = np.array([window.first for window in windows], np.int64)
        lasts = firsts + np.array([window.length for window in windows], np.int64)
        totals = np.array([window.total for window in windows])
        tests = np.array([window.tests for window in windows], np.int64)
        return self._log_tails(firsts, lasts, totals), tests

    def log_tails_of_tokens(self, starts: Ints, ends: Ints) -> Floats:
        """Unpaid log p-values of these ranges of the batch's tokens; 0 where none is scored."""
        firsts, lasts = np.searchsorted(self.places, [starts, ends])
        weights = 1.0 if self.levels is None else self.levels.astype(np.float64)
        running, rows = _running(self.scores * weights), np.flatnonzero(lasts > firsts)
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
            running = (_running(self.levels == n + 1) for n in range(SURPRISE_LEVELS))
            counts = np.stack([seen[lasts] - seen[firsts] for seen in running], axis=1)
        starts, ends = self.places[firsts], self.places[lasts - 1] + 1
        sums = Sums(self._batch, self._by_token, starts, ends, totals, counts)
        return self.hypothesis.scheme.log_tails(self.hypothesis.statistic, sums)


class Grid:
    """Over one reading's evidence, which starts at `offset` in the batch's."""

    def __init__(self, scores: Array, levels: Array | None, mean: float, offset: int) -> None:
        self.size, self._offset = len(scores), offset
        weights = None if levels is None else levels.astype(np.float64)
        self._running = _running(scores if weights is None else scores * weights)
        self._chance = None if weights is None else (_running(weights * mean), _running(weights**2))
        self.lengths = window_lengths(self.size)

    def best_windows(self, low: int, high: int, *, overhang: float = 0) -> Iterator[Window]:
        """Each length's strongest window within low..high, which a share of it may overhang."""
        for length in self.lengths:
            stride, slack = stride_of(length), int(length * overhang)
            last = self.size - length
            top = min(high + slack - length, last)
            starts = np.arange(math.ceil(max(low - slack, 0) / stride) * stride, top + 1, stride)
            if top == last >= low - slack:
                starts = np.append(starts, last)
            if len(starts):
                strengths = totals = self._running[starts + length] - self._running[starts]
                if self._chance:
                    mean, variance = (sums[starts + length] - sums[starts] for sums in self._chance)
                    strengths = (totals - mean) / np.sqrt(variance)
                best, tests = int(strengths.argmax()), window_count(length, self.size)
                yield Window(self._offset + int(starts[best]), length, float(totals[best]), tests)


def _running(values: Array) -> Floats:
    return np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
