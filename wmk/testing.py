"""Tests that a scheme from outside gives valid p-values, as the built-in schemes must."""

from itertools import permutations

import numpy as np
from scipy import stats

from wmk.core.arrays import Array, offsets_of
from wmk.core.batch import NGrams, TokenBatch
from wmk.core.errors import WmkError
from wmk.schemes.base import Candidates
from wmk.schemes.keys import Key
from wmk.schemes.plugged import Plugged, distinct_ngrams, plugged
from wmk.schemes.token_scheme import TokenScheme

__all__ = ["check_scheme"]

_VOCABULARY = 32_000  # a scheme may have a table, and hardly any tokenizer is smaller
_NGRAMS = 100_000
_AWKWARD_KEYS = (0, 1, 2**32, 2**64 - 1)
_RANDOM_KEYS = 500
_ALPHAS = (0.1, 0.01, 0.001, 1e-6)
_CHANCE = 1e-7  # that one test of a few hundred rejects a sound scheme


class _Rejected(WmkError, AssertionError):
    """A test runner shows it as a failure."""


def check_scheme(scheme: type[TokenScheme]) -> None:
    """Test a `TokenScheme` on seeded texts and keys. It needs no model and no tokenizer.

    Passing does not prove that the p-values are valid, but failing shows that they are not.

    Raises:
        WmkError: It fails a test, which the message names.
    """
    kind, random = plugged(scheme), np.random.default_rng(0)
    ngrams = distinct_ngrams(_NGRAMS, scheme.context_width, _VOCABULARY, random)
    keys = random.integers(2**64, size=_RANDOM_KEYS, dtype=np.uint64).tolist()
    keyed = [kind(key=Key((key,))) for key in (*_AWKWARD_KEYS, *keys)]
    _check_repeatable(keyed[-1], ngrams)
    for own in keyed[: len(_AWKWARD_KEYS) + 2]:
        if bias := own.bias(own.own_values(ngrams)):
            raise _Rejected(
                f"the values of {own.name} are biased: under the key {own.key[0]}, {bias}; mix "
                "the hash further, or correct the null"
            )
    _check_awkward_texts(keyed[len(_AWKWARD_KEYS) :], random)
    if keyed[-1].can_embed:
        _check_embed(keyed[-1], ngrams)


def _rows(ngrams: NGrams, rows: Array) -> NGrams:
    slots = np.stack(ngrams.slots(), axis=1)[rows]
    return NGrams.of(slots[:, :-1], slots[:, -1])


def _check_repeatable(scheme: Plugged, ngrams: NGrams) -> None:
    first = scheme.own_values(_rows(ngrams, np.arange(1000)))
    backwards = np.arange(500)[::-1]
    if not np.array_equal(scheme.own_values(_rows(ngrams, backwards)), first[backwards]):
        raise _Rejected(
            f"{scheme.name} gives one n-gram different values; they must depend only on the key, "
            "the context and the token"
        )


def _awkward_texts(width: int, random: np.random.Generator) -> dict[str, Array]:
    """Their n-grams are alike in the ways that a weak hash fails to tell apart."""
    context = list(range(5, 5 + width))
    return {
        "random tokens": random.integers(_VOCABULARY, size=200),
        "a loop": np.tile(random.integers(_VOCABULARY, size=12), 10),
        "one context before many tokens": np.ravel([[*context, n] for n in range(100, 160)]),
        "one token after many contexts": np.ravel([[0, n] for n in range(100)]),
        "counting": np.arange(200),
        "two tokens": random.integers(2, size=200),
        "five tokens in every order": np.ravel(list(permutations(range(5)))),
    }


def _check_awkward_texts(keyed: list[Plugged], random: np.random.Generator) -> None:
    """No text may be flagged under more keys than alpha allows."""
    texts = _awkward_texts(keyed[0].context_width, random)
    batch = TokenBatch.of([ids.astype(np.uint32) for ids in texts.values()])
    scored, statistic = keyed[0].scored(batch), keyed[0].statistic("mean", None)
    ngrams = _rows(batch.ngrams(keyed[0].context_width), scored)
    scores = np.stack([statistic.token_scores(scheme.values(ngrams)) for scheme in keyed])
    edges = np.searchsorted(np.flatnonzero(scored), batch.offsets)
    for name, own in zip(texts, np.split(scores, edges[1:-1], axis=1), strict=True):
        if not own.size:
            continue
        counts = np.full(len(keyed), float(own.shape[1]))
        p_values = np.exp(statistic.log_tail(own.sum(1, dtype=np.float64), counts))
        for alpha in _ALPHAS:
            flagged = int((p_values <= alpha).sum())
            if stats.binom.sf(flagged - 1, len(keyed), alpha) < _CHANCE:
                raise _Rejected(
                    f"{keyed[0].name} flags an unmarked text ({name}) under {flagged} of "
                    f"{len(keyed)} keys at alpha {alpha:g}; every token of an n-gram, their order "
                    "and the key must all change its value"
                )
    if (scores == scores[0]).all():
        raise _Rejected(f"the values of {keyed[0].name} do not depend on the key; hash it in")


def _check_embed(scheme: Plugged, ngrams: NGrams, steps: int = 500, choices: int = 8) -> None:
    slots = np.stack(ngrams.slots(), axis=1)
    probs = np.full(steps * choices, 1 / choices)
    tokens = slots[: len(probs), -1].astype(np.int64)
    candidates = Candidates(slots[:steps, :-1], tokens, probs, offsets_of([choices] * steps))
    gains = (scheme.embed(candidates) - probs) * scheme.own_values(candidates.ngrams())
    if gains.sum() <= 1e-9:
        raise _Rejected(f"the embed of {scheme.name} leaves no mark; it must favour high values")
