"""MurmurHash3 x86_32 with seed 0, over 32-bit words that are each held in a 64-bit lane."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Array, Ints, Lanes
from wmk.core.compute import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.prf.philox.formula import MASK


def absorb_word(state: Lanes, word: Lanes) -> Lanes:
    word = word * 0xCC9E2D51 & MASK
    state = state ^ ((word << 15 | word >> 17) & MASK) * 0x1B873593 & MASK
    return ((state << 13 | state >> 19) * 5 + 0xE6546B64) & MASK


def finish(state: Lanes, words: int) -> Lanes:
    state = state ^ 4 * words
    state = (state ^ state >> 16) * 0x85EBCA6B & MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & MASK
    return state ^ state >> 16


def murmur(prefix: Sequence[int], columns: Sequence[Array]) -> Ints:
    """The hash of each row of `columns`, after the words `prefix` that all rows share."""
    start = 0
    for word in prefix:
        start = absorb_word(start, word)
    words, states = len(prefix) + len(columns), np.full(len(columns[0]), start, np.int64)
    if not use_kernels(len(states) * len(columns) // 4, "wmk.prf.murmur.kernels"):
        for column in columns:
            states = absorb_word(states, column.astype(np.int64))
        hashes: Ints = finish(states, words)
        return hashes
    from wmk.prf.murmur.kernels import absorb_column, finish_all

    def hash_rows(first: int, last: int) -> None:
        for column in columns:
            absorb_column(states[first:last], column[first:last].astype(np.uint32, copy=False))
        finish_all(states[first:last], words)

    split_range(hash_rows, len(states))
    return states
