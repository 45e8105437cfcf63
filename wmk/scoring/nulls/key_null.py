"""The null for the key in use, when its layers are not independent of one another."""

import math

import numpy as np

from wmk.core.arrays import Array, Floats
from wmk.scoring.scores.layer_sum import LayerScore, LayerSum, unpack_layers
from wmk.scoring.scores.statistic import weights_of
from wmk.scoring.tails.discrete_laws import DiscreteLaws

SAMPLED_TOKENS = 1 << 15


class KeyNull:
    """One token's score in unmarked text, from the packed g-values of random n-grams."""

    def __init__(self, statistic: LayerScore, values: Array) -> None:
        self._statistic = statistic
        scores = statistic.token_scores(values)
        self._mean, self._deviation = _safe_mean(statistic, values, scores), float(scores.std())
        # One more token, above all that were seen, stands for the scores that the sample missed.
        ceiling = statistic.token_scores(np.full_like(values[:1], 255))[0]
        unseen = max(min(scores.max() + self._deviation, ceiling), scores.max())
        sample = np.append(scores, scores.dtype.type(unseen))
        self._law = DiscreteLaws.of(sample[None], np.array([self._mean]))

    def log_tails(
        self,
        totals: Floats,
        counts: Floats,
        levels: Floats | None = None,
        dispersion: Floats | float = 1.0,
    ) -> Floats:
        """The tail of a sum in which `counts[row, j]` tokens have the weight `levels[j]`.

        `dispersion` is the factor by which dependence between tokens widens the sum's variance.
        """
        weights = weights_of(counts, levels)
        excess = totals - self._mean * (counts * weights).sum(1)
        token_z = excess / (self._deviation * (counts * np.abs(weights)).sum(1) + 1e-9)
        # Two standard errors of the sampled law, which grow where each token must score high.
        scale = dispersion * (1 + math.sqrt(2 / SAMPLED_TOKENS) * (2 + token_z**2))
        spacing = self._statistic.lattice_spacing(counts.sum(1)) * weights.max()
        laws = np.zeros(len(totals), np.int64)
        return self._law.log_tails(laws, weights, counts / scale[:, None], totals / scale, spacing)


def _safe_mean(statistic: LayerScore, values: Array, scores: Array) -> float:
    """A token's mean score, never too low, since an error in it grows with the text's length.

    The part that is linear in g has an exact mean, however the layers are related. Only the rest
    is sampled, and it is given four standard errors.
    """
    weights = statistic.layer_weights
    linear_mean = statistic.rate * float(weights.sum())
    if isinstance(statistic, LayerSum):
        return linear_mean
    rest = scores - unpack_layers(values, len(weights)) @ weights
    return linear_mean + float(rest.mean() + 4 * rest.std() / math.sqrt(len(rest)))
