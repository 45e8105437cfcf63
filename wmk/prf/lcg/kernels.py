"""The LCG schemes' g-values, compiled."""

import numpy as np

from wmk.core.arrays import Array, Ints, TokenIds
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.lcg.formula import G_BIT, MULTIPLIER, SCRAMBLES, SHIFT, fold, scramble

share_with_kernels(fold, scramble)


@kernel
def _hash_ngram(flat: TokenIds, at: int, width: int, step: int, start: int) -> int:
    state = start
    for slot in range(width + 1):
        state = fold(state, np.int64(flat[np.uint64(at + slot * step)]))
    return state


@kernel
def fill_tabled(
    flat: TokenIds, width: int, step: int, start: int, keys: Ints, table: Array, out: Array
) -> None:
    """Packed g-values of the first `len(out)` n-grams, laid out as in `NGrams`. `out` is zeros."""
    for i in range(len(out)):
        state = _hash_ngram(flat, i, width, step, start)
        for layer in range(len(keys)):
            out[i, layer >> 3] |= table[fold(state, keys[layer]) % len(table)] << (layer & 7)


@kernel
def fill_indices(flat: TokenIds, width: int, step: int, start: int, mask: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = fold(_hash_ngram(flat, i, width, step, start), 0) & mask


@kernel
def fill_scrambled(
    flat: TokenIds, width: int, step: int, start: int, keys: Ints, out: Array
) -> None:
    """The same for `synthid-deepmind`."""
    states = np.empty(len(keys), np.int64)
    # Until the first shift a key only adds an offset, so the layers share two multiplications.
    offsets = keys * MULTIPLIER * MULTIPLIER
    for i in range(len(out)):
        shared = fold(fold(_hash_ngram(flat, i, width, step, start), 0), 1)
        for layer in range(len(keys)):
            states[layer] = (shared + offsets[layer]) >> SHIFT
        for _ in range(SCRAMBLES - 1):  # the layers advance together, since each chain is serial
            for layer in range(len(keys)):
                states[layer] = scramble(states[layer])
        for layer in range(len(keys)):
            out[i, layer >> 3] |= ((states[layer] >> G_BIT) & 1) << (layer & 7)
