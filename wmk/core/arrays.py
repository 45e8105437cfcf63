"""Names for the kinds of array that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
TokenIds: TypeAlias = NDArray[np.uint32]

# A Python int, a NumPy or torch int64 array, or an int64 inside a kernel. Formulas written for
# these use only the operators that all four share, so each is written once.
Lanes: TypeAlias = Any


def offsets_of(lengths: Any) -> Ints:
    """Where each of several runs starts when they are laid end to end, then where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def places_in_runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For each item of runs that are laid end to end: its run, and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - offsets_of(lengths)[runs]


def segment_sums(values: Array, offsets: Ints, dtype: type = np.float64) -> Array:
    """The sum of each `values[offsets[i]:offsets[i + 1]]`. The segments cover `values`."""
    sums: Array = np.zeros(len(offsets) - 1, dtype)
    filled = offsets[1:] > offsets[:-1]  # reduceat gives an empty segment its neighbour's value
    if filled.any():
        sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return sums
