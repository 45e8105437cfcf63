"""Which positions are scored: those whose context is whole and has not occurred before.

Under one key a repeated context gives the same values again, so counting it twice would let a
repeated sentence accuse an innocent text.
"""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.core.batch import TokenBatch
from wmk.core.cores import split_documents
from wmk.core.kernel_choice import use_kernels

_ODD = np.uint64(0x9E3779B97F4A7C15)


def first_occurrences(batch: TokenBatch, columns: Sequence[Array], eligible: Bools) -> Bools:
    """The eligible positions whose row of `columns` is new to their reading."""
    lengths = np.diff(batch.reading_offsets)
    columns = [*columns, np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)]
    positions = np.flatnonzero(eligible & _may_recur(columns))
    rows = [column[positions] for column in columns]
    order = np.lexsort(rows)  # stable, so the earliest of equal rows comes first
    new = np.zeros(len(order), np.bool_)
    new[:1] = True
    for row in rows:
        ranked = row[order]
        new[1:] |= ranked[1:] != ranked[:-1]
    first = eligible.copy()
    first[positions[order[~new]]] = False
    return first


def _may_recur(columns: Sequence[Array]) -> Bools:
    """Sorting hashes is quick, and leaves few rows to be sorted and compared themselves."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64, copy=False)
        hashes *= _ODD
    ranked, bits = np.sort(hashes), len(hashes).bit_length() + 1
    shift, repeated = np.uint64(64 - bits), np.zeros(1 << bits, np.bool_)
    repeated[ranked[1:][ranked[1:] == ranked[:-1]] >> shift] = True
    found: Bools = repeated[hashes >> shift]
    return found


def first_pairs(batch: TokenBatch, seeds: Array, eligible: Bools) -> Bools:
    """The eligible positions whose uint64 seed and token are, together, new to their reading."""
    return _first(batch, seeds, batch.ids, eligible)


def first_seeds(batch: TokenBatch, seeds: Array, eligible: Bools) -> Bools:
    """The eligible positions whose uint64 seed is new to their reading."""
    return _first(batch, seeds, np.zeros_like(batch.ids), eligible)


def _first(batch: TokenBatch, seeds: Array, tokens: Array, eligible: Bools) -> Bools:
    if not use_kernels(len(seeds), "wmk.scoring.pair_kernels"):
        return first_occurrences(batch, [seeds, tokens], eligible)
    from wmk.scoring.pair_kernels import mark_first_pairs

    found, edges = eligible.copy(), batch.reading_offsets
    split_documents(
        lambda first, last: mark_first_pairs(seeds, tokens, edges[first : last + 1], found), edges
    )
    return found


def fresh_contexts(batch: TokenBatch, width: int) -> Bools:
    """For each token, whether the `width` tokens before it are a new context. Read-only."""
    return batch.shared(("fresh", width), lambda: _find_fresh(batch, width))


def scored_counts(scored: Bools, batch: TokenBatch) -> Ints:
    """For each reading."""
    edges = batch.reading_offsets
    return np.diff(edges - np.searchsorted(_unscored(scored, batch), edges))


def scored_places(scored: Bools, batch: TokenBatch, numbers: Sequence[Ints]) -> Ints:
    """Where the batch's scored tokens with these numbers, counted from 0, stand among all."""
    unscored = _unscored(scored, batch)
    return numbers + np.searchsorted(unscored - np.arange(len(unscored)), numbers, "right")


def _unscored(scored: Bools, batch: TokenBatch) -> Ints:
    """They are few, so counting goes by them. `scored` is kept, so that its id is not reused."""
    return batch.shared(("unscored", id(scored)), lambda: (np.flatnonzero(~scored), scored))[0]


def remember_fresh(batch: TokenBatch, width: int, fresh: Bools) -> None:
    """Keep an answer that a GPU found, so that the CPU does not find it again."""
    batch.shared(("fresh", width), lambda: fresh)


def _find_fresh(batch: TokenBatch, width: int) -> Bools:
    if batch.pooled or not use_kernels(
        len(batch.ids) * (4 + width) // 16, "wmk.scoring.window_kernels"
    ):
        contexts = batch.ngrams(width).slots()[:-1]
        return first_occurrences(batch, contexts, batch.full_context(width))
    from wmk.scoring.window_kernels import mark_fresh

    fresh = np.zeros(len(batch.ids), np.bool_)
    split_documents(
        lambda first, last: mark_fresh(batch.ids, batch.offsets[first : last + 1], width, fresh),
        batch.offsets,
    )
    return fresh
