"""The watermark word, compiled."""

import numpy as np

from wmk.core.arrays import Ints, TokenIds
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.philox.formula import CONTEXT_TAG, MASK, absorb, philox, token_word

share_with_kernels(philox, absorb, token_word)


@kernel
def fill_words(flat: TokenIds, width: int, step: int, k0: int, k1: int, out: TokenIds) -> None:
    """The words of the first `len(out)` n-grams, laid out as in `NGrams`."""
    tokens = flat[width * step :]
    start = (CONTEXT_TAG, width, 0, 0)
    if width <= 4:
        # No inner loop and no computed index, so LLVM vectorises it.
        second, third, fourth = (
            flat[min(1, width) * step :],
            flat[min(2, width) * step :],
            flat[min(3, width) * step :],
        )
        absent1, absent2, absent3 = -int(width < 2), -int(width < 3), -int(width < 4)
        for i in range(len(out)):
            block = (
                np.int64(flat[i]),
                (second[i] | absent1) ^ (1 & absent1),
                (third[i] | absent2) ^ (2 & absent2),
                (fourth[i] | absent3) ^ (3 & absent3),
            )
            out[i] = token_word(absorb(start, block, 0, k0, k1), np.int64(tokens[i]), k0, k1)
        return
    for i in range(len(out)):
        state = start
        for offset in range(0, width, 4):
            at = i + offset * step
            block = (
                np.int64(flat[at]),
                flat[at + step] if offset + 1 < width else MASK - 1,
                flat[at + 2 * step] if offset + 2 < width else MASK - 2,
                flat[at + 3 * step] if offset + 3 < width else MASK - 3,
            )
            state = absorb(state, block, offset, k0, k1)
        out[i] = token_word(state, np.int64(tokens[i]), k0, k1)


@kernel
def fill_words_by_range(flat: TokenIds, width: int, edges: Ints, keys: Ints, out: TokenIds) -> None:
    """A text's words, with those from `edges[i]` up to `edges[i + 1]` under `keys[i]`."""
    for i in range(len(keys)):
        own = out[edges[i] : edges[i + 1]]
        fill_words(flat[edges[i] :], width, 1, keys[i] & MASK, keys[i] >> 32 & MASK, own)
