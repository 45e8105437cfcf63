"""What the Gumbel-max schemes share: the token with the greatest u^(1/p) is sampled."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.parameters import number
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.gumbel_sum import ExponentialSum, exponential_sum
from wmk.scoring.scores.statistic import Statistic

# Shares of belief in a token's probability being the model's, its square root (a hotter sampler,
# or a model that is too sure), and 1 (no mark).
_TRUST = {1.0: 0.6, 0.5: 0.3, 0.0: 0.1}


@dataclass(frozen=True, kw_only=True)
class GumbelMax(Scheme):
    """Unless a scheme says otherwise, values are the scores -log(1 - u), [count, keys]."""

    history: int = number(8192, 1, 2**31)

    @property
    def remembered_contexts(self) -> int:
        return self.history

    @property
    def shares(self) -> tuple[float, ...]:
        """The share of tokens that is sampled under each key."""
        return (1.0,)

    @abstractmethod
    def uniforms(self, ngrams: NGrams) -> Floats:
        """u [count, keys], from 0 to just below 1."""

    def values(self, ngrams: NGrams) -> Array:
        return -np.log1p(-self.uniforms(ngrams))

    def statistic(self, score: str, bayesian: BayesianParams | None) -> ExponentialSum:
        return exponential_sum(*self.shares)

    def strength(self, statistic: Statistic) -> float:
        return 0.46 * math.hypot(*self.shares)

    def log_ratios(self, contexts: Ints, tokens: Array, probs: Array) -> Floats:
        """A winner of probability p has a uniform with the density u^(1/p - 1) / p."""
        u = self.uniforms(NGrams.of(contexts, tokens[:, :1])).reshape(*contexts.shape[:2], -1)
        p = np.maximum(probs[:, :1, None].astype(np.float64), 1e-6)
        density = sum(trust * u ** (p**-power - 1) * p**-power for power, trust in _TRUST.items())
        ratios: Floats = np.log((density * np.array(self.shares)).sum(-1))
        return ratios

    def clocks(self, candidates: Candidates) -> Floats:
        """-log u [candidates, keys]. The least clock divided by its probability wins the race."""
        with np.errstate(divide="ignore"):
            return -np.log(self.uniforms(candidates.ngrams()))

    def embed(self, candidates: Candidates) -> Floats:
        """Each key's winner gets that key's share, so the draw that follows picks the key."""
        starts, sizes = candidates.offsets[:-1], np.diff(candidates.offsets)
        probs = np.zeros(len(candidates.probs))
        for clocks, share in zip(self.clocks(candidates).T, self.shares, strict=True):
            race = candidates.probs / clocks
            leaders = np.flatnonzero(race == np.repeat(np.maximum.reduceat(race, starts), sizes))
            probs[leaders[np.searchsorted(leaders, starts)]] += share
        return probs
