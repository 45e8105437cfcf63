"""`textseal2`: Meta's second mark, a Gumbel-max race on two keys' normals and fresh noise."""

import math
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams, TokenBatch
from wmk.prf.textseal.dispatch import hashes, weighted_sums
from wmk.schemes.base import Candidates
from wmk.schemes.families.sum_keyed import SumKeyed
from wmk.schemes.parameters import number
from wmk.scoring.scores.statistic import Statistic

_CONTEXT_FACTORS = (1000003, 998244353, 1000000007)
_CONTEXT_MIXER, _TOKEN_FACTOR, _KEY_FACTOR = 0x9E3779B9, 2654435761, 40503
_NEAREST_TO_ONE = 1 - 2**-53


@dataclass(frozen=True, kw_only=True)
class TextSeal2(SumKeyed):
    name = "textseal2"

    context_width: int = number(3, 1, len(_CONTEXT_FACTORS))
    rho: float = number(0.9, 0.001, 1.0)

    @property
    def slot_weights(self) -> tuple[int, ...]:
        factors = _CONTEXT_FACTORS[: self.context_width]
        return (*(factor * _CONTEXT_MIXER for factor in factors), _TOKEN_FACTOR)

    def _normals(self, sums: Ints) -> Floats:
        """G [count, 1]: the two keys' standard normals, combined into one."""
        from scipy.special import ndtri

        total = np.zeros(len(sums))
        for key in self.keys:
            uniforms = (hashes(sums, _KEY_FACTOR * key, second=True) + 0.5) / 2**53
            total += ndtri(np.minimum(uniforms, _NEAREST_TO_ONE))
        return total[:, None] / math.sqrt(2)

    def uniforms(self, ngrams: NGrams) -> Floats:
        from scipy.special import ndtr

        normals = self._normals(weighted_sums(ngrams, self.slot_weights))
        uniforms: Floats = np.minimum(ndtr(normals), _NEAREST_TO_ONE)
        return uniforms

    def batch_values(self, batch: TokenBatch) -> Array:
        from scipy.special import ndtr

        scores: Floats = -np.log(ndtr(-self._normals(self.batch_sums(batch))))
        return scores

    def strength(self, statistic: Statistic) -> float:
        return self.rho * super().strength(statistic)

    def clocks(self, candidates: Candidates) -> Floats:
        from scipy.special import log_ndtr

        keyed = self._normals(weighted_sums(candidates.ngrams(), self.slot_weights))
        noise = math.sqrt(1 - self.rho**2) * candidates.fresh_normals()[:, None]
        clocks: Floats = -log_ndtr(self.rho * keyed + noise)
        return clocks
