"""A text's Fourier amplitudes at a few frequencies, compiled."""

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.kernel import kernel


@kernel
def fill_amplitudes(
    states: Ints,
    weights: Array,
    offsets: Ints,
    frequencies: Ints,
    circle: Array,
    shift: int,
    out: Array,
) -> None:
    """`out` is complex [sums, frequencies]. A phase's top bits index the unit `circle`."""
    for row in range(len(out)):
        own = states[offsets[row] : offsets[row + 1]]
        weight = weights[offsets[row] : offsets[row + 1]].astype(np.float64)
        for wave, frequency in enumerate(frequencies):
            real = imaginary = 0.0
            for i in range(len(own)):
                point = circle[np.uint64(own[i] * frequency) >> np.uint64(shift)]
                real += weight[i] * point.real
                imaginary += weight[i] * point.imag
            out[row, wave] = complex(real, imaginary)
