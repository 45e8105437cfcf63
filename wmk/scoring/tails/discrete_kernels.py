"""Histograms of samples and their power sums, compiled."""

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.kernel import kernel


@kernel
def count_into_bins(samples: Array, low: Array, step: Floats, out: Floats) -> None:
    """For each of a row's whole `samples`, split its `step` between the two nearest bins."""
    for row in range(len(samples)):
        sample, least, masses = samples[row], low[row], out[row]
        if step[row] == 1:
            counts = np.zeros(len(masses), np.int32)
            for value in sample:
                counts[np.uint32(value - least)] += 1
            for j in range(len(masses)):
                masses[j] = counts[j]
            continue
        for value in sample:
            below = np.uint32((value - least) / step[row])
            beyond = value - least - below * step[row]
            masses[below] += step[row] - beyond
            masses[below + 1] += beyond


@kernel
def fill_power_sums(
    masses: Floats, laws: Ints, tops: Ints, upward: Bools, ratios: Floats, out: Floats
) -> None:
    """`DiscreteLaws._power_sums`. `ratios` is [rows, weights], and `out` [3, rows, weights]."""
    count = ratios.shape[1]
    ratio, value, first, second = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for row in range(len(ratios)):
        law, top = masses[laws[row]], tops[row]
        for w in range(count):
            ratio[w] = ratios[row, w]
            value[w] = first[w] = second[w] = 0.0
        for distance in range(top, -1, -1):
            mass = law[top - distance if upward[row] else distance]
            for w in range(count):
                value[w] = value[w] * ratio[w] + mass
                first[w] = first[w] * ratio[w] + mass * distance
                second[w] = second[w] * ratio[w] + mass * distance**2
        for w in range(count):
            out[0, row, w], out[1, row, w], out[2, row, w] = value[w], first[w], second[w]
