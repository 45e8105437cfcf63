"""SynthID-Text's g-values for many n-grams, on whichever path suits the job."""

import numpy as np

from wmk.core.arrays import Array, Ints, Lanes
from wmk.core.batch import NGrams
from wmk.core.cores import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.prf.lanes import map_ngrams
from wmk.prf.lcg.formula import G_BIT, MULTIPLIER, SCRAMBLES, fold, hash_slots, scramble


def _table_indices(start: int, ngrams: NGrams, size: int) -> Array:
    """Where each n-gram falls in a table under the layer key 0, as int32."""
    indices = np.empty(ngrams.count, np.int32)
    if size & (size - 1) or not use_kernels(ngrams.count // 8, "wmk.prf.lcg.kernels"):
        map_ngrams(
            lambda slots: [fold(hash_slots(start, slots), 0) % size], ngrams, indices[:, None]
        )
    else:
        from wmk.prf.lcg.kernels import fill_indices

        fill_indices(ngrams.flat, ngrams.width, ngrams.step, start, size - 1, indices)
    return indices


def _keyed_table(keys: Ints, table: Array) -> Array:
    """Every layer's g at each index [size, bytes]: at this size, a key only shifts the index."""
    packed = np.zeros((-(-len(keys) // 8), len(table)), np.uint8)
    twice = np.tile(table, 2)
    for layer, key in enumerate(keys.tolist()):
        shift = key * MULTIPLIER % len(table)
        packed[layer // 8] |= twice[shift : shift + len(table)] * np.uint8(1 << layer % 8)
    return np.stack(list(packed), axis=1)


def lcg_g_values(start: int, keys: Ints, table: Array | None, ngrams: NGrams) -> Array:
    """Packed g-values [count, bytes]. A layer's hash indexes `table`, or else is scrambled."""
    if table is not None and len(table).bit_count() == 1 and 8 * ngrams.count > len(table):
        return _keyed_table(keys, table).take(_table_indices(start, ngrams, len(table)), axis=0)
    packed = np.zeros((ngrams.count, -(-len(keys) // 8)), np.uint8)
    cost = 1 + len(keys) // (2 if table is None else 16)
    if use_kernels(ngrams.count * -(-cost // 4), "wmk.prf.lcg.kernels"):
        from wmk.prf.lcg.kernels import fill_scrambled, fill_tabled

        def fill(first: int, last: int) -> None:
            text = (ngrams.flat[first:], ngrams.width, ngrams.step, start, keys)
            if table is None:
                fill_scrambled(*text, packed[first:last])
            else:
                fill_tabled(*text, table, packed[first:last])

        split_range(fill, ngrams.count, cost)
        return packed

    bits = None if table is None else table.astype(np.int64)

    def g_value(state: Lanes) -> Lanes:
        if bits is not None:
            return bits[state % len(bits)]
        for _ in range(SCRAMBLES):
            state = scramble(state)
        return (state >> G_BIT) & 1

    def formula(slots: list[Lanes]) -> list[Lanes]:
        state = hash_slots(start, slots)
        return [
            sum(
                g_value(fold(state, key)) << bit
                for bit, key in enumerate(keys[at : at + 8].tolist())
            )
            for at in range(0, len(keys), 8)
        ]

    map_ngrams(formula, ngrams, packed)
    return packed
