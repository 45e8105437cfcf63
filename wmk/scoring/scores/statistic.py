"""What every score provides: a number for each token, and the tail of their sum."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, segment_sums
from wmk.scoring.tails.sums import Cumulants, saddlepoint_log_tail


def weights_of(counts: Floats, levels: Floats | None) -> Floats:
    """The weight of each column of `counts`: 1, 2, ... by default. The largest is positive."""
    return np.arange(1.0, counts.shape[1] + 1) if levels is None else levels


class Statistic(ABC):
    """A sum of token scores that, in unmarked text, are independent and identically distributed."""

    name: str
    tilt_limits: tuple[float, float]  # where `cgf` may be evaluated

    @abstractmethod
    def token_scores(self, values: Array) -> Array:
        """[tokens], from a scheme's values [tokens, ...]."""

    @abstractmethod
    def cgf(self, t: Floats) -> Cumulants:
        """The cumulant generating function of one token's score in unmarked text."""

    @abstractmethod
    def reported(self, totals: Floats, counts: Floats) -> Floats:
        """The number that a result shows as its score."""

    def lattice_spacing(self, counts: Floats) -> Floats | float:
        """The spacing of the values at which the sum's probability gathers; 0 if it is smooth."""
        return 0.0

    @cached_property
    def moments(self) -> tuple[float, float]:
        """One token's mean and variance in unmarked text."""
        _, mean, variance = self.cgf(np.zeros(1))
        return float(mean[0]), float(variance[0])

    def z_scores(self, totals: Array, counts: Array | int) -> Floats:
        """Standard deviations above chance. For ranking and shading, never for a p-value."""
        mean, variance = self.moments
        z: Floats = (totals - counts * mean) / np.sqrt(np.maximum(counts, 1) * variance)
        return z

    def totals(self, values: Array, scored: Bools, offsets: Ints) -> Floats:
        """The sum of each segment's scored tokens."""
        return segment_sums(self.token_scores(values) * scored, offsets)

    def log_tail(self, totals: Floats, counts: Floats) -> Floats:
        """log P(the sum of `counts` tokens >= `totals`), for counts of 1 or more."""
        return self.weighted_log_tail(totals, counts[:, None])

    def weighted_log_tail(
        self, totals: Floats, counts: Floats, levels: Floats | None = None
    ) -> Floats:
        """The tail of a sum in which `counts[row, j]` tokens have the weight `levels[j]`."""
        weights = weights_of(counts, levels)

        def summed(t: Floats, rows: Ints) -> Cumulants:
            k, slope, curvature = self.cgf(t[:, None] * weights)
            n = counts[rows]
            return (n * k).sum(1), (n * weights * slope).sum(1), (n * weights**2 * curvature).sum(1)

        mean, variance = self.moments
        start = (totals - mean * (counts * weights).sum(1)) / (
            variance * (counts * weights**2).sum(1)
        )
        low, high = self.tilt_limits
        top = weights.max()
        span = self.lattice_spacing(counts.sum(1)) * top
        return saddlepoint_log_tail(summed, totals, start, (low / top, high / top), span)
