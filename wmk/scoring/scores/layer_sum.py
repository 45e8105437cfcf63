"""Scores that add up binary g-values: the mean, the weighted mean and the green fraction.

G-values are packed as uint8 [tokens, bytes], with layer l at bit l % 8 of byte l // 8.
"""

import math
from functools import cache, cached_property, lru_cache

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.cores import split_documents
from wmk.core.kernel_choice import use_kernels
from wmk.scoring.scores.statistic import Statistic, weights_of
from wmk.scoring.tails.sums import Cumulants, binomial_log_tail, weighted_binomial_log_tail

_COUNTED_WEIGHT = 4096
_KERNELS = "wmk.scoring.scores.layer_kernels"
_FEW_TOKENS = 1 << 16  # such as one document's, which do not repay compiling one more kernel
BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


def unpack_layers(values: Array, depth: int) -> Array:
    """Packed g-values as zeros and ones, [tokens, depth]."""
    return np.unpackbits(values, axis=1, count=depth, bitorder="little")


class LayerScore(Statistic):
    """A score of packed g-values."""

    rate: float  # the share of g-values that are 1 by chance
    layer_weights: Floats  # what each layer's g adds to the score: exactly, or else roughly


class LayerSum(LayerScore):
    """The sum of `weights[l] * g[l]`, where by chance each g is 1 with probability `rate`.

    Whole-number weights make the sum exact, and so the same on every device.
    """

    def __init__(self, name: str, weights: tuple[int, ...], rate: float) -> None:
        self.name, self.weights, self.rate = name, weights, rate
        self.layer_weights = np.array(weights, np.float64)
        self.tilt_limits = (-25 / min(weights), 25 / min(weights))
        self._levels, self._layers_at_level = np.unique(weights, return_counts=True)
        # Near its maximum the sum is too lumpy for a saddlepoint, and cheap to count exactly.
        self._exact_within = max(12 * max(weights), 1000)

    @cached_property
    def byte_scores(self) -> Array:
        """[bytes, 256]: what each value of each byte adds to a token's score."""
        padded = np.pad(self.weights, (0, -len(self.weights) % 8)).reshape(-1, 8)
        return np.ascontiguousarray(padded @ BITS_OF_BYTE.T, np.int32)

    @cached_property
    def word_scores(self) -> Array:
        """The same for all four bytes of a Philox word."""
        return np.pad(self.byte_scores, ((0, 4 - len(self.byte_scores)), (0, 0)))

    def token_scores(self, values: Array) -> Array:
        scores = np.zeros(len(values), np.int32)
        if len(values) > _FEW_TOKENS and use_kernels(len(values) // 8, _KERNELS):
            from wmk.scoring.scores.layer_kernels import fill_layer_scores

            fill_layer_scores(values, self.byte_scores, scores)
            return scores
        for byte, table in enumerate(self.byte_scores):
            scores += table[values[:, byte]]
        return scores

    def totals(self, values: Array, scored: Bools, offsets: Ints) -> Floats:
        if not use_kernels(len(values) // 8, _KERNELS):
            return super().totals(values, scored, offsets)
        from wmk.scoring.scores.layer_kernels import sum_layers

        totals = np.empty(len(offsets) - 1)
        split_documents(
            lambda first, last: sum_layers(
                values, self.byte_scores, scored, offsets[first : last + 1], totals[first:last]
            ),
            offsets,
        )
        return totals

    def cgf(self, t: Floats) -> Cumulants:
        levels, layers = self._levels, self._layers_at_level
        # In place, since fresh arrays of this size cost as much as the arithmetic.
        tilted = t[..., None] * levels
        np.exp(tilted, out=tilted)
        tilted *= self.rate
        both = tilted + (1 - self.rate)
        tilted /= both
        slope = np.einsum("...l,l->...", tilted, layers * levels)
        tilted *= 1 - self.rate
        tilted /= both
        curvature = np.einsum("...l,l->...", tilted, layers * levels**2)
        return np.einsum("...l,l->...", np.log(both, out=both), layers), slope, curvature

    def lattice_spacing(self, counts: Floats) -> Floats | float:
        heaviest = max(self.weights)
        ripple = math.prod(abs(math.cos(math.pi * w / heaviest)) for w in self.weights)
        return 1 + (heaviest - 1) * ripple**counts

    def reported(self, totals: Floats, counts: Floats) -> Floats:
        return totals / (counts * sum(self.weights))

    def log_tail(self, totals: Floats, counts: Floats) -> Floats:
        if max(self.weights) == 1:
            return binomial_log_tail(totals, counts * len(self.weights), self.rate)
        shortfall = (counts * sum(self.weights) - totals).astype(np.int64)
        exact = shortfall <= self._exact_within
        log_tail = np.empty(len(totals))
        log_tail[~exact] = super().log_tail(totals[~exact], counts[~exact])
        for row in np.flatnonzero(exact):
            table = _shortfall_log_cdf(
                self.weights, self.rate, int(counts[row]), self._exact_within
            )
            log_tail[row] = table[shortfall[row]]
        return log_tail

    def weighted_log_tail(
        self, totals: Floats, counts: Floats, levels: Floats | None = None
    ) -> Floats:
        """With one layer, allowing for the lattice costs much, so short sums are counted."""
        log_tail = super().weighted_log_tail(totals, counts, levels)
        if self.weights == (1,) and levels is None:
            is_short = counts @ weights_of(counts, levels) <= _COUNTED_WEIGHT
            for row in np.flatnonzero(is_short & (log_tail < -1) & (log_tail > -500)):
                log_tail[row] = weighted_binomial_log_tail(int(totals[row]), counts[row], self.rate)
        return log_tail


@lru_cache(maxsize=512)
def _shortfall_log_cdf(weights: tuple[int, ...], rate: float, tokens: int, limit: int) -> Floats:
    """log P(the weights of the zero g-values add up to at most d), for d up to `limit`."""
    log_mass = np.full(limit + 1, -np.inf)
    log_mass[0] = len(weights) * tokens * math.log(rate)
    for weight in weights:
        before, log_odds = log_mass.copy(), 0.0
        for zeros in range(1, min(tokens, limit // weight) + 1):
            log_odds += math.log((tokens - zeros + 1) / zeros * (1 - rate) / rate)
            shift = zeros * weight
            log_mass[shift:] = np.logaddexp(log_mass[shift:], before[:-shift] + log_odds)
    return np.minimum(np.logaddexp.accumulate(log_mass), 0)


@cache
def mean_score(depth: int, rate: float = 0.5) -> LayerSum:
    return LayerSum("mean", (1,) * depth, rate)


@cache
def weighted_mean_score(depth: int, rate: float = 0.5) -> LayerSum:
    """Weights fall linearly from 10 to 1, since each layer leaves the next less choice."""
    weights = [max(depth - 1, 1) + 9 * later for later in reversed(range(depth))]
    divisor = math.gcd(*weights)
    return LayerSum("weighted-mean", tuple(weight // divisor for weight in weights), rate)
