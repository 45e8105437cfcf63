"""The variance of a short text's layer sum over a table's shifts, compiled."""

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.kernel import unordered_kernel


@unordered_kernel
def fill_dispersion(
    indices: Array, weights: Array, autocorrelation: Array, ranges: Ints, out: Floats
) -> None:
    for row in range(len(out)):
        at = indices[ranges[row, 0] : ranges[row, 1]]
        weight = weights[ranges[row, 0] : ranges[row, 1]].astype(np.float64)
        squares = pairs = 0.0
        for i in range(len(at)):
            if weight[i]:
                related = 0.0
                for j in range(i):
                    related += weight[j] * autocorrelation[np.uint32(abs(at[i] - at[j]))]
                pairs += 2 * weight[i] * related
                squares += weight[i] ** 2
        out[row] = 1 + pairs / squares
