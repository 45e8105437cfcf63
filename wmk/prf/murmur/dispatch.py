"""The MurmurHash3 of many rows, on whichever path suits the job."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.cores import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.prf.murmur.formula import absorb_word, finish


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
