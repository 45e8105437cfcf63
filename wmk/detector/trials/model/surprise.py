"""The sum weighted by a model's surprise, less the scores of the tokens that were passed over.

A tournament's winner tends to have high g-values, and so a likely token that lost tends to have low
ones. The model names these runners-up without the key, so by chance their values are like any
others.
"""

import numpy as np
import regex

from wmk.core.arrays import Array, Bools, Floats, Ints, segment_sums
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.readings.readings import Readings
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.schemes.base import Sums

_SURPRISE_SCALE = 3.0  # nats
# Punctuation and layout have few alternatives. If they surprise, it is by the generator's habits.
_MOST_FOR_PUNCTUATION = 0.35
_PART_OF_A_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\ufffd]")  # U+FFFD: some bytes of a character
_RUNNER_UP_LEVELS = 3  # the weight of a runner-up of which the model was sure
_LEVELS = np.array([*range(-_RUNNER_UP_LEVELS, 0), *range(1, SURPRISE_LEVELS + 1)], np.float64)
_WIDEST_CONTEXT = 16  # each n-gram is spelt out


def surprise_levels(surprises: Floats, readings: Readings) -> Array:
    """A token that was all but forced carries no mark, and would only add noise."""
    freedom = 1 - np.exp(-surprises / _SURPRISE_SCALE)
    most = np.where(_is_punctuation(readings), _MOST_FOR_PUNCTUATION, 1)
    levels: Array = np.rint(SURPRISE_LEVELS * np.minimum(freedom, most)).astype(np.uint8)
    return levels


def _is_punctuation(readings: Readings) -> Bools:
    distinct, places = np.unique(readings.batch.ids, return_inverse=True)
    spellings = readings.tokenizer.exact.decode_batch(distinct[:, None].tolist())
    found = [bool(text) and not _PART_OF_A_WORD.search(text) for text in spellings]
    return np.array(found, np.bool_)[places]


def takes_runners_up(hypothesis: Hypothesis) -> bool:
    scheme = hypothesis.scheme
    fits = scheme.context_tokens <= _WIDEST_CONTEXT and hypothesis.has_one_key
    return fits and scheme.takes_negative_weights(hypothesis.statistic)


def runners_up_trial(
    hypothesis: Hypothesis,
    batch: TokenBatch,
    readings: Ints,
    levels: Array,
    runners_up: Ints,
    runner_up_probs: Floats,
) -> Trial:
    """`levels` is [tokens], and the last two are [tokens, runners_up]."""
    scheme, statistic = hypothesis.scheme, hypothesis.statistic
    tokens = np.column_stack([batch.ids, runners_up])
    weights = np.column_stack([levels, -np.rint(_RUNNER_UP_LEVELS * runner_up_probs)]).astype(
        np.int8
    )
    weights *= hypothesis.scored(batch)[:, None]
    for column in range(1, tokens.shape[1]):  # an n-gram counts once
        weights[(tokens[:, :column] == tokens[:, [column]]).any(1), column] = 0

    # The terms become a batch of their own, as n-grams laid end to end.
    places, columns = np.nonzero(weights)
    contexts = [slot[places] for slot in batch.ngrams(scheme.context_tokens).slots()[:-1]]
    ngrams = np.column_stack([*contexts, tokens[places, columns]]).astype(np.uint32)
    edges = np.searchsorted(places, batch.reading_offsets) * ngrams.shape[1]
    terms, by_term = TokenBatch(ngrams.ravel(), edges), np.zeros(ngrams.shape, np.int8)
    by_term[:, -1] = weights[places, columns]
    by_token = by_term.ravel()
    if hypothesis.background:
        by_token = by_token * hypothesis.background.left_out_of(by_token != 0, terms)

    counts = np.stack([segment_sums(by_token == level, edges) for level in _LEVELS], axis=1)
    rows = readings[counts[readings].any(1)]
    if not len(rows):
        return Trial("surprise", rows, np.empty(0))
    scores = statistic.token_scores(scheme.batch_values(terms))
    totals = segment_sums(scores * by_token.astype(np.float64), edges)[rows]
    sums = Sums(terms, by_token, edges[rows], edges[rows + 1], totals, counts[rows], _LEVELS)
    return Trial("surprise", rows, scheme.log_tails(statistic, sums))
