"""A text's layer sums under many offsets into a table, compiled."""

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.kernel import kernel

_FITS_A_BYTE = 252  # g-values that one byte can add up, as a multiple of four


@kernel
def _index(state: int, size: int) -> np.uint64:
    return np.uint64(state % size if size & (size - 1) else state & (size - 1))


@kernel
def _add_runs(wrapped: Array, starts: Array, partial: Array, out: Array) -> None:
    """Add to `out` the run of `wrapped` at each of `starts`, four at a time."""
    run = np.uint64(len(out))
    partial[:] = 0
    for i in range(0, len(starts), 4):
        a, b, c, d = starts[i], starts[i + 1], starts[i + 2], starts[i + 3]
        for j in range(run):
            partial[j] += wrapped[a + j] + wrapped[b + j] + wrapped[c + j] + wrapped[d + j]
    for j in range(run):
        out[j] += partial[j]


@kernel
def fill_layer_sums(
    states: Ints,
    weights: Array,
    offsets: Ints,
    wrapped: Array,
    size: int,
    run: int,
    layer_offsets: Ints,
    run_offsets: Ints,
    out: Array,
) -> None:
    """`out` [sums, layers + runs * run] is zeros. `wrapped` ends in a run of zeros, as padding."""
    depth = len(layer_offsets)
    starts, partial = np.empty(_FITS_A_BYTE, np.uint64), np.empty(run, np.uint8)
    for row in range(len(out)):
        span = slice(offsets[row], offsets[row + 1])
        repeated = states[span]
        if len(repeated) and weights[span].max() > 1:
            repeated = np.repeat(repeated, weights[span])
        for at in range(0, len(repeated), _FITS_A_BYTE):
            part = repeated[at : at + _FITS_A_BYTE]
            for layer in range(depth):
                offset, ones = layer_offsets[layer], 0
                for i in range(len(part)):
                    ones += wrapped[_index(part[i] + offset, size)]
                out[row, layer] += ones
            starts[len(part) :] = len(wrapped) - run
            padded = starts[: (len(part) + 3) // 4 * 4]
            for number, offset in enumerate(run_offsets):
                for i in range(len(part)):
                    starts[i] = _index(part[i] + offset, size)
                first = depth + number * run
                _add_runs(wrapped, padded, partial, out[row, first : first + run])
