"""How much evidence a real mark would have left in a text, judged without its key.

A mark steers the choices that the sampler had. Where it had few, a miss proves nothing.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from wmk.core.arrays import Array, Floats, Ints, offsets_of, segment_sums
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.keys import Key

_SHARPENINGS = np.geomspace(1, 16, 13)  # by how much the temperature may have been lower
_FITTED_TOKENS = 512
_TOKENS_AT_ONCE = 4096
# The sampling steps that a scheme is tried on: each token is this much less likely than the last.
_DECAYS = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 1.0])
_CHOICES = 12
_CONTEXTS = 1024


def entropies(probs: Array) -> Floats:
    """Of each row of `Predictions.probs`, at the temperature that best explains the text.

    That is the given one, or a lower one if the text keeps to the likeliest tokens.
    """
    sample = probs[:: len(probs) // _FITTED_TOKENS + 1]
    # A token that the model all but rules out says more of the model than of the temperature.
    fits = [np.log(_sharpened(sample, power)[:, 0] + 1e-3).sum() for power in _SHARPENINGS]
    power = _SHARPENINGS[np.argmax(fits)]
    parts = np.array_split(probs, len(probs) // _TOKENS_AT_ONCE + 1)
    return np.concatenate([_entropy(_sharpened(part, power)) for part in parts])


def _sharpened(probs: Array, power: float) -> Floats:
    raised = probs.astype(np.float64) ** power + 1e-300
    normalised: Floats = raised / raised.sum(1, keepdims=True)
    return normalised


def _entropy(probs: Floats) -> Floats:
    entropy: Floats = -(probs * np.log(probs)).sum(1)
    return entropy


def expected_z(hypothesis: Hypothesis, batch: TokenBatch, entropy: Floats) -> Floats:
    """For each reading, how many standard deviations above chance a mark would put its sum."""
    scheme, edges = hypothesis.scheme, batch.reading_offsets
    public = np.random.default_rng(0).integers(2**31, size=len(scheme.key.numbers)).tolist()
    scored = hypothesis.scored(batch)
    effects = np.interp(entropy, *_effects(replace(scheme, key=Key(tuple(public))))) * scored
    z: Floats = segment_sums(effects, edges) / np.sqrt(np.maximum(segment_sums(scored, edges), 1))
    return z


@cache
def _effects(scheme: Scheme) -> tuple[Floats, Floats]:
    """Entropies, and by how many standard deviations the mark raises a token's score at each.

    The scheme's own sampler is run, so its depth, bias and other settings all count.
    """
    random, rows = np.random.default_rng(0), len(_DECAYS) * _CONTEXTS
    vocabulary = min(scheme.largest_token + 1, 2**15)
    laws = _sharpened(_DECAYS[:, None] ** np.arange(min(_CHOICES, vocabulary)), 1)
    contexts = random.integers(vocabulary, size=(_CONTEXTS, scheme.context_tokens), dtype=np.uint32)
    tokens: Ints = np.stack(
        [random.choice(vocabulary, laws.shape[1], replace=False) for _ in range(_CONTEXTS)]
    )
    steps = Candidates(
        np.tile(contexts, (len(laws), 1)),
        np.tile(tokens.ravel(), len(laws)),
        np.repeat(laws, _CONTEXTS, axis=0).ravel(),
        offsets_of([laws.shape[1]] * rows),
    )
    statistic = scheme.statistic("weighted-mean", None)
    z = statistic.z_scores(statistic.token_scores(scheme.values(steps.ngrams())), 1)
    gains = ((scheme.embed(steps) - steps.probs) * z).reshape(len(laws), -1).sum(1) / _CONTEXTS
    return np.append(0, _entropy(laws)), np.append(0, gains)
