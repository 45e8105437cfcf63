"""What the tournament schemes share: their scores and their sampler."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.parameters import number
from wmk.scoring.scores.bayesian import bayesian_score
from wmk.scoring.scores.bayesian_params import BayesianParams, shipped_params
from wmk.scoring.scores.layer_sum import LayerSum, mean_score, weighted_mean_score
from wmk.scoring.scores.statistic import Statistic

SCORES = ("mean", "weighted-mean", "bayesian")


@dataclass(frozen=True, kw_only=True)
class Tournament(Scheme):
    """Values are g-values, packed as uint8 [count, bytes] with layer 0 in the lowest bit."""

    leaves: int = number(2, 2, 1024)
    history: int = number(8192, 1, 2**31)

    @property
    def remembered_contexts(self) -> int:
        return self.history

    @property
    @abstractmethod
    def scored_layers(self) -> int:
        """How many layers `values` gives."""

    @property
    def rate(self) -> float:
        """The share of g-values that are 1 by chance."""
        return 0.5

    def tournament_values(self, ngrams: NGrams) -> tuple[Array, int]:
        """The g-values that the sampler plays, and their depth."""
        return self.values(ngrams), self.scored_layers

    def statistic(self, score: str, bayesian: BayesianParams | None) -> Statistic:
        if score == "bayesian":
            return bayesian_score(bayesian or shipped_params(), self.scored_layers, self.rate)
        build = mean_score if score == "mean" else weighted_mean_score
        return build(self.scored_layers, self.rate)

    def strength(self, statistic: Statistic) -> float:
        """Each layer leaves the next less choice, and more leaves use that choice up sooner."""
        by_depth = min(self.scored_layers / 30, 1) ** 0.4
        by_score = 0.85 if statistic.name == "mean" else 1
        return float(0.48 * by_depth * by_score * math.log2(self.leaves) ** 0.6)

    def takes_negative_weights(self, statistic: Statistic) -> bool:
        return isinstance(statistic, LayerSum)  # the Bayesian score's lower tail is not fitted

    @property
    def replay_limit(self) -> float:
        return math.inf

    def log_ratios(self, contexts: Ints, tokens: Array, probs: Array) -> Floats:
        from wmk.schemes.families.tournament_kernels import replay

        packed = self.values(NGrams.of(contexts[:, None], tokens[:, :, None]))
        if packed.shape[1] != 4:  # layers past 32 have almost no choice left to use
            packed = np.pad(packed[:, :4], ((0, 0), (0, max(4 - packed.shape[1], 0))))
        words = packed.view("<u4").reshape(*tokens.shape, -1)
        # A model that lacks the prompt, or the temperature, is often too sure: so half the belief
        # goes to a flatter guess.
        flatter = np.sqrt(probs) / np.sqrt(probs).sum(1, keepdims=True)
        ratios = np.empty((2, *contexts.shape[:2]))
        for guess, out in zip((probs, flatter), ratios, strict=True):
            replay(guess, words, min(self.scored_layers, 32), self.leaves, out)
        log_ratios: Floats = np.log(ratios.mean(0))
        return log_ratios

    def embed(self, candidates: Candidates) -> Floats:
        from wmk.schemes.families.tournament_kernels import run_tournament

        probs = candidates.probs.copy()
        run_tournament(
            probs, *self.tournament_values(candidates.ngrams()), self.leaves, candidates.offsets
        )
        return probs
