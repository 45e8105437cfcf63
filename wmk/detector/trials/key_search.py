"""Ranks many keys by how well each fits a reading, and hashes each reading under a key of its own.

A rank decides only which keys are tested. All are paid for, so no rank can spoil a p-value.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.batch import TokenBatch
from wmk.core.compute import thread_map
from wmk.core.cores import core_count
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.readings.phrases import phrase_hashes
from wmk.detector.readings.readings import Readings
from wmk.schemes.base import Scheme
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.synthid import SynthId
from wmk.scoring.scores.layer_sum import LayerSum, weighted_mean_score

HASHES_A_SECOND = 1e8  # of one token under one key, on one core of a recent server
_HASHES_AT_ONCE = 20_000_000  # so that progress shows, and an interrupt is heard
_TOTALS_AT_ONCE = 1 << 20
_FEWEST_KEYS_AT_ONCE = 32
_INDEX_BITS = 24  # enough for `MAX_TENANTS`

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching_searches(advance: Callable[[float], None]) -> Iterator[None]:
    """`advance` is told as searches in this process go on: of tokens, times the keys now tried."""
    token = _watcher.set(advance)
    try:
        yield
    finally:
        _watcher.reset(token)


def best_keys(hypothesis: Hypothesis, readings: Readings, keys: Ints, count: int) -> Ints:
    """For each reading, the indices of the `count` keys with the highest sums, best first."""
    places, owners = _terms(hypothesis, readings)
    add_scores = partial(
        _kernel(hypothesis.scheme, readings.batch), places, owners, _byte_scores(hypothesis)
    )
    rows, cores = len(readings.owners), core_count()
    step = min(_HASHES_AT_ONCE // (len(places) + 1), _TOTALS_AT_ONCE // rows, len(keys) // cores)
    step = max(step + 1, _FEWEST_KEYS_AT_ONCE)

    def leaders_from(first: int) -> Ints:
        part = keys[first : first + step]
        totals = np.zeros((rows, len(part)), np.int64)
        add_scores(part, totals)
        # Each total carries its key's index, which also gives a tie to the earlier key.
        return _highest((totals << _INDEX_BITS) - np.arange(first, first + len(part)), count)

    leaders = np.empty((rows, 0), np.int64)
    tokens = int(readings.batch.reading_offsets[len(readings.documents)])
    for first in range(0, len(keys), step * cores):
        last = min(first + step * cores, len(keys))
        found = thread_map(leaders_from, range(first, last, step))
        leaders = _highest(np.hstack([leaders, *found]), count)
        if advance := _watcher.get():
            advance(tokens * (last - first))
    indices: Ints = np.sort(-leaders, axis=1) % (1 << _INDEX_BITS)
    return indices


def _highest(values: Ints, count: int) -> Ints:
    return values if values.shape[1] <= count else np.partition(values, -count, axis=1)[:, -count:]


def _terms(hypothesis: Hypothesis, readings: Readings) -> tuple[Ints, Ints]:
    """The place of each scored token, and its reading.

    A document's readings differ in few n-grams. Those that they share get one place, side by side.
    """
    batch = readings.batch
    places = np.flatnonzero(hypothesis.scored(batch))
    owners = np.searchsorted(batch.reading_offsets, places, "right") - 1
    if not readings.alternatives:
        return places, owners
    hashes = phrase_hashes(batch, hypothesis.scheme.context_tokens)[places]
    order = np.lexsort((hashes, readings.owners[owners]))
    hashes = hashes[order]
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return places[order[is_new]][np.cumsum(is_new) - 1], owners[order]


def _kernel(scheme: Scheme, batch: TokenBatch) -> Callable[..., None]:
    from wmk.prf.key_search_kernels import add_murmur_scores, add_philox_scores

    if isinstance(scheme, SglangGumbel):
        return partial(add_murmur_scores, scheme.context_hashes(batch), batch.ids)
    return partial(add_philox_scores, batch.ngrams(scheme.context_width).flat, scheme.context_width)


def _byte_scores(hypothesis: Hypothesis) -> Array:
    """[4, 256]. They are exact for a sum of layers, and close enough to rank by for the rest."""
    scheme, statistic = hypothesis.scheme, hypothesis.statistic
    if not isinstance(scheme, SynthId):
        return _gumbel_byte_scores()
    layers = statistic if isinstance(statistic, LayerSum) else weighted_mean_score(scheme.depth)
    return np.pad(layers.byte_scores, ((0, 4 - len(layers.byte_scores)), (0, 0)))


@cache
def _gumbel_byte_scores() -> Array:
    """The mean of -log(1 - u), in thousandths, for each top byte of u's word."""
    u = (np.arange(2**16).reshape(256, -1) + 0.5) / 2**16
    scores = np.zeros((4, 256), np.int32)
    scores[3] = np.rint(-1000 * np.log1p(-u).mean(1))
    return scores


def values_by_reading(scheme: Scheme, batch: TokenBatch, keys: Ints) -> Array:
    """`scheme.batch_values`, with one of `keys` for each reading in place of the scheme's own."""
    edges = batch.reading_offsets
    if isinstance(scheme, SglangGumbel):
        return scheme.values_under(np.repeat(keys, np.diff(edges)), batch)
    from wmk.prf.philox.kernels import fill_words_by_range

    width, words = scheme.context_width, np.empty(len(batch.ids), np.uint32)
    fill_words_by_range(batch.ngrams(width).flat, width, edges, keys, words)
    if isinstance(scheme, SynthId):
        return words.astype("<u4", copy=False).view(np.uint8).reshape(-1, 4)
    return words[:, None]
