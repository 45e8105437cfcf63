"""`gumbel`: vLLM's Gumbel-max mark."""

import math
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats
from wmk.core.batch import NGrams
from wmk.prf.philox.dispatch import philox_words, uniforms
from wmk.schemes.families.gumbel_max import GumbelMax
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.gumbel_sum import GumbelSum, gumbel_sum


@dataclass(frozen=True, kw_only=True)
class Gumbel(GumbelMax):
    """Values are Philox words [count, keys]. A card serves every subclass."""

    name = "gumbel"

    @property
    def philox_keys(self) -> tuple[int, ...]:
        return self.key.numbers

    def values(self, ngrams: NGrams) -> Array:
        return np.stack([philox_words(key, ngrams) for key in self.philox_keys]).T

    def uniforms(self, ngrams: NGrams) -> Floats:
        return uniforms(self.values(ngrams))

    def statistic(self, score: str, bayesian: BayesianParams | None) -> GumbelSum:
        return gumbel_sum(*self.shares)

    @property
    def replay_limit(self) -> float:
        return math.inf
