"""`textseal`: Meta's Gumbel-max mark, which samples each token under one of two keys."""

import math
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams, TokenBatch
from wmk.prf.textseal.dispatch import hashes, score_spreads, weighted_sums
from wmk.prf.textseal.formula import LEVELS, signed
from wmk.schemes.base import Sums
from wmk.schemes.families.sum_keyed import SumKeyed
from wmk.schemes.parameters import number
from wmk.scoring.scores.statistic import Statistic

_CONTEXT_PRIMES = (
    10000019, 10000247, 10000439, 10000643, 10000747,
    10000867, 10000993, 10001213, 10001357, 10001501,
)  # fmt: skip
_TOKEN_PRIME, _KEY_PRIME = 100000007, 500001713
_UNIFORMS = (np.arange(LEVELS) / LEVELS).astype(np.float32).astype(np.float64)  # as TextSeal rounds
_SCORES = -np.log1p(-_UNIFORMS)

_CLOSE_LOOK_BELOW = math.log(0.1)
_DECOY_KEYS = 512
_STANDARD_ERROR = math.sqrt(2 / _DECOY_KEYS)  # of a variance measured on them, as a share of it


@dataclass(frozen=True, kw_only=True)
class TextSeal(SumKeyed):
    name = "textseal"

    context_width: int = number(1, 1, len(_CONTEXT_PRIMES))
    share_a: float = number(0.5, 0.0, 1.0)

    @property
    def shares(self) -> tuple[float, ...]:
        return (self.share_a, 1 - self.share_a)

    @property
    def slot_weights(self) -> tuple[int, ...]:
        return (*_CONTEXT_PRIMES[: self.context_width], _TOKEN_PRIME)

    def _levels(self, sums: Ints) -> Ints:
        return np.stack([hashes(sums, _KEY_PRIME * key) for key in self.keys]).T

    def uniforms(self, ngrams: NGrams) -> Floats:
        return _UNIFORMS[self._levels(weighted_sums(ngrams, self.slot_weights))]

    def batch_values(self, batch: TokenBatch) -> Array:
        return _SCORES[self._levels(self.batch_sums(batch))]

    def log_tails(self, statistic: Statistic, sums: Sums) -> Floats:
        """The hash is weak: values are correlated by an amount that the gap between two sums fixes.

        So evenly spaced ids, or an unlucky gap between the keys, widen the score's spread. Where
        the tail is small, the spread is measured on this very text, under decoy keys.
        """
        log_tails = super().log_tails(statistic, sums)
        rows = np.flatnonzero(log_tails < _CLOSE_LOOK_BELOW)
        if len(rows):
            counts = sums.counts[rows]
            if_independent = statistic.moments[1] * counts @ np.arange(1, counts.shape[1] + 1) ** 2
            widening = self._variances(sums, rows) / if_independent * (1 + _STANDARD_ERROR)
            # As if the text had that many times fewer tokens, each counted that many times.
            times = widening.clip(min=1)
            widened = statistic.weighted_log_tail(
                sums.totals[rows] / times, counts / times[:, None]
            )
            log_tails[rows] = np.maximum(log_tails[rows], widened)
        return log_tails

    def _variances(self, sums: Sums, rows: Ints) -> Floats:
        """Of each range's total, over pairs of keys that lie as far apart as the real ones."""
        ranges, edges = np.stack([sums.starts[rows], sums.ends[rows]], 1), len(sums.weights) + 1
        opened, closed = (np.bincount(column, minlength=edges) for column in ranges.T)
        places = np.flatnonzero(((opened - closed).cumsum()[:-1] > 0) & (sums.weights > 0))
        # Fixed offsets from the secret key, so that runs agree and no text can be fitted to them.
        offsets = np.random.RandomState(0).randint(-(2**63), 2**63, (_DECOY_KEYS, 1), np.int64)
        return score_spreads(
            self.batch_sums(sums.batch)[places],
            sums.weights[places].astype(np.float64),
            np.searchsorted(places, ranges),
            offsets + np.array([signed(_KEY_PRIME * key) for key in self.keys], np.int64),
            np.outer(self.shares, _SCORES - _SCORES.mean()),
        )
