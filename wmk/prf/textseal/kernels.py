"""TextSeal's hashes, compiled."""

import numpy as np

from wmk.core.arrays import Floats, Ints
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.textseal.formula import first_hash, second_hash

share_with_kernels(first_hash, second_hash)


@kernel
def fill_hashes(sums: Ints, shift: int, second: bool, out: Ints) -> None:
    if second:
        for i in range(len(sums)):
            out[i] = second_hash(sums[i] + shift)
    else:
        for i in range(len(sums)):
            out[i] = first_hash(sums[i] + shift)


@kernel
def add_squares(
    sums: Ints, weights: Floats, ranges: Ints, shifts: Ints, scores: Floats, out: Floats
) -> None:
    """Add to `out` the square of each range's weighted score, once for each row of `shifts`."""
    levels = np.empty(len(sums), np.int64)
    mixed, running = np.empty(len(sums)), np.zeros(len(sums) + 1)
    for trial in shifts:
        mixed[:] = 0
        for key in range(len(trial)):
            fill_hashes(sums, trial[key], False, levels)
            table = scores[key]
            for i in range(len(sums)):
                mixed[i] += table[np.uint64(levels[i])]
        total = 0.0
        for i in range(len(sums)):
            total += mixed[i] * weights[i]
            running[i + 1] = total
        for row in range(len(ranges)):
            out[row] += (running[ranges[row, 1]] - running[ranges[row, 0]]) ** 2
