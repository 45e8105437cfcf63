"""The fixed grid of windows over a text's scored tokens, in which passages are sought."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.cores import split_documents
from wmk.core.kernel_choice import use_kernels

LENGTHS = np.array([round(16 * 2 ** (step / 2)) for step in range(56)], np.int64)
_STARTS_PER_LENGTH = 8
_STEPS_FOR_EACH_READING = 800  # what NumPy takes over one grid, as `use_kernels` counts

Count = TypeVar("Count", int, Ints)


def window_lengths(size: int) -> Ints:
    """Those of the grid over `size` scored tokens."""
    return LENGTHS[: np.searchsorted(LENGTHS, size)]


def stride_of(length: Count) -> Count:
    return length // _STARTS_PER_LENGTH


def window_count(length: Count, size: Count) -> Count:
    """One at each stride, and one that ends with the reading."""
    return -((length - size) // stride_of(length)) + 1


class Window(NamedTuple):
    first: int  # counted in scored tokens
    length: int
    total: float


class Grid:
    """Over one reading's scored tokens, which may have weights."""

    def __init__(self, scores: Array, levels: Array | None = None, mean: float = 0) -> None:
        """`mean` is a token's score by chance, which matters only if there are `levels`."""
        self.size = len(scores)
        weights = None if levels is None else levels.astype(np.float64)
        self._running = running_sums(scores if weights is None else scores * weights)
        self._sums = [self._running]
        if weights is not None:  # then a window's mean and variance by chance are its own
            self._sums += running_sums(weights * mean), running_sums(weights**2)
        self.lengths: list[int] = window_lengths(self.size).tolist()

    def best_windows(self, low: int, high: int, *, overhang: float = 0) -> Iterator[Window]:
        """Each length's strongest window within low..high, which a share of it may overhang."""
        for length in self.lengths:
            stride, slack, last = stride_of(length), int(length * overhang), self.size - length
            first, top = (
                -(-max(low - slack, 0) // stride) * stride,
                min(high + slack - length, last),
            )
            starts = list(range(first, top + 1, stride))
            if top == last >= low - slack:
                starts.append(last)
            if starts:
                best = starts[self._strengths(np.array(starts), length).argmax()]
                yield Window(best, length, self._running[best + length] - self._running[best])

    def _strengths(self, starts: Ints, length: int) -> Floats:
        totals, *chance = (sums[length:][starts] - sums[starts] for sums in self._sums)
        found: Floats = (totals - chance[0]) / np.sqrt(chance[1]) if chance else totals
        return found


def running_sums(values: Array) -> Floats:
    return np.concatenate([[0], np.cumsum(values, dtype=np.float64)])


def best_windows(scores: Array, scored: Bools, offsets: Ints, sizes: Ints) -> tuple[Floats, Ints]:
    """The total and the first token of each reading's best window of each length.

    `sizes` has each reading's count of scored tokens, or 0 if it is not to be searched. The results
    are [readings, lengths], with zeros where there is no window.
    """
    lengths, searched = window_lengths(sizes.max(initial=0)), np.flatnonzero(sizes)
    totals = np.zeros((len(sizes), len(lengths)))
    firsts = np.zeros(totals.shape, np.int64)
    if use_kernels(len(searched) * _STEPS_FOR_EACH_READING, "wmk.scoring.grid_kernels"):
        from wmk.scoring.grid_kernels import fill_best_windows

        def fill(first: int, last: int) -> None:
            own, grid = slice(first, last), (lengths, stride_of(lengths))
            fill_best_windows(
                scores, scored, offsets[first:], sizes[own], *grid, totals[own], firsts[own]
            )

        split_documents(fill, offsets)
        return totals, firsts
    for reading in searched.tolist():
        tokens = slice(*offsets[reading : reading + 2])
        grid = Grid(scores[tokens][scored[tokens]])
        for step, window in enumerate(grid.best_windows(0, grid.size)):
            totals[reading, step], firsts[reading, step] = window.total, window.first
    return totals, firsts
