"""The Gumbel schemes' score: the sum of -log(1 - u), mixed over one or two keys."""

from functools import cache

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, offsets_of, segment_sums
from wmk.core.kernel_choice import use_kernels
from wmk.prf.philox.dispatch import uniforms
from wmk.scoring.scores.statistic import Statistic
from wmk.scoring.tails.sums import Cumulants, gamma_log_tail

_BLOCK = 32  # each 1 - u is at least 2^-24, so a product of this many cannot underflow
_IN_CACHE = 1 << 14  # tokens


class ExponentialSum(Statistic):
    """Reads the scores -log(1 - u) [tokens, keys]. By chance, each is exponential."""

    name = "gumbel-sum"

    def __init__(self, shares: tuple[float, ...]) -> None:
        self.shares = shares
        self.tilt_limits = (-100.0, (1 - 1e-6) / max(shares))

    def token_scores(self, values: Array) -> Array:
        scores = np.zeros(len(values))
        for column, share in zip(values.T, self.shares, strict=True):
            scores += share * column
        return scores

    def cgf(self, t: Floats) -> Cumulants:
        scaled = t[..., None] * self.shares
        means = self.shares / (1 - scaled)
        return -np.log1p(-scaled).sum(-1), means.sum(-1), (means**2).sum(-1)

    def reported(self, totals: Floats, counts: Floats) -> Floats:
        return totals

    def log_tail(self, totals: Floats, counts: Floats) -> Floats:
        if max(self.shares) == 1:
            return gamma_log_tail(totals, counts)
        return super().log_tail(totals, counts)


class GumbelSum(ExponentialSum):
    """The same score, read from Philox words [tokens, keys]."""

    def token_scores(self, values: Array) -> Array:
        scores = np.empty(len(values))
        for first in range(0, len(values), _IN_CACHE):
            part = slice(first, first + _IN_CACHE)
            scores[part] = super().token_scores(-np.log(1 - uniforms(values[part])))
        return scores

    def totals(self, values: Array, scored: Bools, offsets: Ints) -> Floats:
        """Takes one logarithm for each block of tokens, not one for each token."""
        blocks = -(-np.diff(offsets) // _BLOCK)
        first_block = offsets_of(blocks)
        shift = np.repeat(offsets[:-1] - _BLOCK * first_block[:-1], blocks)
        starts = shift + _BLOCK * np.arange(first_block[-1])
        logs = np.zeros(len(starts))
        for words, share in zip(values.T, self.shares, strict=True):
            logs -= share * np.log(_block_products(np.ascontiguousarray(words), scored, starts))
        return segment_sums(logs, first_block)


def _block_products(words: Array, scored: Bools, starts: Ints) -> Floats:
    """Both paths multiply in the same order, so they agree to the last bit."""
    products = np.ones(len(starts))
    if use_kernels(len(words) // 8, "wmk.scoring.scores.gumbel_kernels"):
        from wmk.scoring.scores.gumbel_kernels import fill_block_products

        fill_block_products(words, scored, np.append(starts, len(words)), products)
    elif len(starts):
        np.multiply.reduceat(np.where(scored, 1 - uniforms(words), 1), starts, out=products)
    return products


@cache
def gumbel_sum(*shares: float) -> GumbelSum:
    return GumbelSum(shares)


@cache
def exponential_sum(*shares: float) -> ExponentialSum:
    return ExponentialSum(shares)
