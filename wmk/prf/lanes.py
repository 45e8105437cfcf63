"""Runs a formula written for int64 lanes over n-grams, with NumPy."""

from collections.abc import Callable

import numpy as np

from wmk.core.arrays import Array, Lanes
from wmk.core.batch import NGrams

_LANES = 1 << 15  # keeps a formula's temporaries in the cache


def map_ngrams(formula: Callable[[list[Lanes]], list[Lanes]], ngrams: NGrams, out: Array) -> None:
    """Fill the columns of `out` [count, columns] with `formula(slots)`, a part at a time."""
    for start in range(0, ngrams.count, _LANES):
        part = slice(start, start + _LANES)
        columns = formula([slot[part].astype(np.int64) for slot in ngrams.slots()])
        for index, column in enumerate(columns):
            out[part, index] = column
