"""MurmurHash3, compiled."""

import numpy as np

from wmk.core.arrays import Ints, TokenIds
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.murmur.formula import absorb_word, finish

share_with_kernels(absorb_word, finish)


@kernel
def absorb_column(states: Ints, words: TokenIds) -> None:
    for i in range(len(states)):
        states[i] = absorb_word(states[i], np.int64(words[i]))


@kernel
def finish_all(states: Ints, words: int) -> None:
    for i in range(len(states)):
        states[i] = finish(states[i], words)
