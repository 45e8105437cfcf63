"""The Fourier spectrum of the scrambled g-value, as a function of the 64-bit hash.

Scrambling only multiplies and shifts, so a few waves carry a part of g that is far above chance.
"""

from functools import cache

import numpy as np

from wmk.core.arrays import Floats, Ints
from wmk.prf.lcg.formula import G_BIT, MULTIPLIER, SCRAMBLES, SHIFT

_FOLLOWED = 1024


@cache
def strongest_waves() -> tuple[Ints, Floats]:
    """Frequencies in cycles per 2^64, and their shares of g's variance, strongest first.

    One bit is a square wave, which is followed back through each scramble. A multiplication moves
    a wave. A right shift splits it twice: for the low bits dropped, and for the jump at the wrap.
    """
    harmonics = np.arange(1, 64, 2)
    frequencies, shares = harmonics << (63 - G_BIT), 8 / (np.pi * harmonics) ** 2
    dropped = 1 << SHIFT
    aliases, neighbours = np.arange(-4, 5)[:, None] << (64 - SHIFT), np.arange(-3, 5)
    for _ in range(SCRAMBLES):
        whole, rest = np.divmod(frequencies[:, None, None], dropped)
        split = whole + aliases + neighbours
        cycles = (whole + aliases) / 2.0**64
        of_alias = (np.sinc(dropped * cycles) / np.sinc(cycles)) ** 2
        of_neighbour = np.sinc(rest / dropped - neighbours) ** 2
        shares = (shares[:, None, None] * of_alias * of_neighbour).reshape(-1)
        kept = np.argpartition(shares, -_FOLLOWED)[-_FOLLOWED:]
        frequencies, shares = split.reshape(-1)[kept] * MULTIPLIER, shares[kept]
    order = np.lexsort((frequencies, -shares))
    return frequencies[order], shares[order]
