"""The CPU's scorer. It is the reference, by which a card is checked."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.core.batch import TokenBatch
from wmk.core.cores import core_count, thread_map
from wmk.detector.readings.phrases import phrase_hashes
from wmk.detector.scorer.jobs import INDEX_BITS, KeySearch, Scored, Sums, Totals
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.scoring.contexts import scored_counts
from wmk.scoring.grid import best_windows
from wmk.scoring.scores.statistic import Statistic

_HASHES_AT_ONCE = 20_000_000  # so that progress shows, and an interrupt is heard
_TOTALS_AT_ONCE = 1 << 20
_FEWEST_KEYS_AT_ONCE = 32


def totals(
    statistic: Statistic, values: Array, scored: Bools, batch: TokenBatch, searched_from: float
) -> Totals:
    edges, counts = batch.reading_offsets, scored_counts(scored, batch)
    sums, sizes = statistic.totals(values, scored, edges), counts * (counts >= searched_from)
    if not sizes.any():
        return Totals(sums, counts, np.empty((len(sums), 0)), np.empty((len(sums), 0), np.int64))
    return Totals(sums, counts, *best_windows(statistic.token_scores(values), scored, edges, sizes))


def sums(job: Sums) -> Scored:
    batch, scored = job.texts.batch, job.texts.scored
    if scored is None:
        scored = job.marks[0][0].scored(batch)
    found = [
        totals(
            scheme.statistic(score, None),
            scheme.batch_values(batch),
            scored,
            batch,
            job.searched_from,
        )
        for scheme, score in job.marks
    ]
    return Scored(scored, found)


def best_keys(search: KeySearch, tried: Callable[[int], None]) -> Ints:
    """`tried` is told how many more keys are done."""
    ranks, keys, cores = ranker(search), len(search.keys), core_count()
    step = min(
        _HASHES_AT_ONCE // (len(search.places) + 1),
        _TOTALS_AT_ONCE // len(search.stretches.starts),
        keys // cores,
    )
    step = max(step + 1, _FEWEST_KEYS_AT_ONCE)

    def highest(found: Ints) -> Ints:
        count = min(search.count, found.shape[1])
        return np.partition(found, -count, axis=1)[:, -count:]

    def leaders_from(first: int) -> Ints:
        return highest(ranks(np.arange(first, min(first + step, keys))))

    leaders = np.empty((len(search.owners), 0), np.int64)
    for first in range(0, keys, step * cores):
        last = min(first + step * cores, keys)
        leaders = highest(np.hstack([leaders, *thread_map(leaders_from, range(first, last, step))]))
        tried(last - first)
    return -np.sort(-leaders, axis=1)


def ranker(search: KeySearch) -> Callable[[Ints], Ints]:
    """A function from some keys' indices to their ranks [readings, keys]."""
    readings, starts, ends, scales, bars = search.stretches
    # The stretches' edges cut the tokens into blocks, so that each token is added up once.
    edges = np.union1d(starts, ends)
    blocks = np.repeat(np.arange(1, len(edges)), np.diff(edges))
    add_scores = partial(_kernel(search), *_terms(search, blocks), search.byte_scores)
    lows, highs = np.searchsorted(edges, [starts, ends])
    wholes = np.searchsorted(readings, np.arange(len(search.owners)))

    def ranks(indices: Ints) -> Ints:
        running = np.zeros((len(edges), len(indices)), np.int64)
        add_scores(search.keys[indices], running)
        np.cumsum(running, axis=0, out=running)
        strengths = (running[highs] - running[lows]) * scales[:, None] - bars[:, None]
        found: Ints = (np.maximum.reduceat(strengths, wholes) << INDEX_BITS) - indices
        return found

    return ranks


def _terms(search: KeySearch, blocks: Ints) -> tuple[Ints, Ints]:
    """The place of each scored token, and its block.

    A document's readings differ in few n-grams. Those that they share get one place, side by side.
    """
    batch, places = search.texts.batch, search.places
    if len(np.unique(search.owners)) == len(search.owners):
        return places, blocks
    hashes = phrase_hashes(batch, search.scheme.context_tokens)[places]
    order = np.lexsort((hashes, search.owners[np.searchsorted(batch.offsets, places, "right") - 1]))
    hashes = hashes[order]
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return places[order[is_new]][np.cumsum(is_new) - 1], blocks[order]


def _kernel(search: KeySearch) -> Callable[..., None]:
    from wmk.prf.key_search_kernels import add_murmur_scores, add_philox_scores

    scheme, batch = search.scheme, search.texts.batch
    if isinstance(scheme, SglangGumbel):
        return partial(add_murmur_scores, scheme.context_hashes(batch), batch.ids)
    return partial(add_philox_scores, batch.ngrams(scheme.context_width).flat, scheme.context_width)
