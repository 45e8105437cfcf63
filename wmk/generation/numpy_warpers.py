"""Temperature and truncation for one row of logits, with no torch. `warpers.py` is the oracle."""

import math

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.generation.sampling import Sampling


def candidates(logits: Array, sampling: Sampling) -> tuple[Ints, Floats]:
    """The tokens that may be drawn, and their probabilities."""
    tempered = logits.astype(np.float64) / sampling.temperature
    probs = np.exp(tempered - tempered.max())
    tokens = np.flatnonzero(probs)
    probs = probs[tokens] / probs.sum()
    # Every truncation comes down to the least probability that it keeps.
    floor = 0.0
    for least_kept in (_top_k, _top_p, _epsilon, _eta):
        protected = _kth_largest(probs, sampling.min_tokens_to_keep)
        floor = max(floor, min(least_kept(probs, sampling), protected))
        if sampling.truncation == "chained":
            (tokens, probs), floor = _at_least(floor, tokens, probs), 0.0
    return _at_least(floor, tokens, probs)


def _at_least(floor: float, tokens: Ints, probs: Floats) -> tuple[Ints, Floats]:
    kept = probs >= floor
    return tokens[kept], probs[kept] / probs[kept].sum()


def _kth_largest(probs: Floats, k: int) -> float:
    place = max(len(probs) - k, 0)
    return float(np.partition(probs, place)[place])


def _top_k(probs: Floats, sampling: Sampling) -> float:
    return _kth_largest(probs, sampling.top_k) if sampling.top_k else 0.0


def _top_p(probs: Floats, sampling: Sampling) -> float:
    if sampling.top_p == 1:
        return 0.0
    rising = np.sort(probs)
    dropped = np.count_nonzero(rising[:-1].cumsum() <= 1 - sampling.top_p)
    return float(rising[dropped])


def _epsilon(probs: Floats, sampling: Sampling) -> float:
    return sampling.epsilon


def _eta(probs: Floats, sampling: Sampling) -> float:
    if not sampling.eta:
        return 0.0
    entropy = -float(probs @ np.log(np.maximum(probs, 1e-300)))
    return min(sampling.eta, math.sqrt(sampling.eta) * math.exp(-entropy))
