"""How much one text's layer sum varies over keys, when g-values are scrambled hashes.

A layer's key only adds an offset to each n-gram's hash. So over keys, the sum's variance is the
text's power at each frequency, weighted by g's own. Text marked under any key has more than its
share where g is strongest, and the excess grows with its length.
"""

import numpy as np

from wmk.core.arrays import Floats, segment_sums
from wmk.core.kernel_choice import use_kernels
from wmk.prf.lcg.spectrum import strongest_waves
from wmk.scoring.nulls.hashed_sums import HashedSums

_WAVES = 16
_PHASE_BITS = 8
_GRID = 1 << 20  # sums of points on it are exact, and so the same on either path


def wave_dispersion(text: HashedSums) -> Floats:
    """Each sum's variance over keys, divided by that of unrelated tokens."""
    frequencies, shares = strongest_waves()
    # A mark's excess at a wave follows that wave's share, so the strongest speak for the rest.
    covered = (shares[:_WAVES] ** 2).sum() / (shares**2).sum()
    frequencies, shares = frequencies[:_WAVES], shares[:_WAVES]
    circle = np.exp(2j * np.pi * np.arange(1 << _PHASE_BITS) / (1 << _PHASE_BITS))
    circle = np.round(circle * _GRID) / _GRID
    shift = 64 - _PHASE_BITS
    amplitudes = np.empty((len(text), _WAVES), np.complex128)
    if use_kernels(len(text.states), "wmk.scoring.nulls.wave_kernels"):
        from wmk.scoring.nulls.wave_kernels import fill_amplitudes

        fill_amplitudes(
            text.states, text.weights, text.offsets, frequencies, circle, shift, amplitudes
        )
    else:
        for wave, frequency in enumerate(frequencies):
            terms = circle[(text.states * frequency) >> shift] * text.weights
            amplitudes[:, wave] = segment_sums(terms, text.offsets, np.complex128)
    squares = segment_sums(text.weights.astype(np.float64) ** 2, text.offsets)
    excess = np.abs(amplitudes) ** 2 / squares[:, None] - 1
    dispersion: Floats = 1 + (excess * shares).sum(1) / covered
    return dispersion
