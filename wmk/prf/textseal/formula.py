"""TextSeal's two hashes. Each mixes a weighted sum of the n-gram plus a multiple of the key.

All arithmetic wraps as signed 64-bit.
"""

from wmk.core.arrays import Lanes

LEVELS = 8191  # the first hash's values


def signed(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


_SPLITMIX_FIRST, _SPLITMIX_SECOND = signed(0xBF58476D1CE4E5B9), signed(0x94D049BB133111EB)


def first_hash(total: Lanes) -> Lanes:
    """From 0 to `LEVELS` - 1. The shift is arithmetic, so the XOR clears the sign."""
    product = total * (15485863 * 40499)
    mixed = product ^ product >> 13
    # 2^13 is 1 modulo 8191, so adding up digits keeps the remainder, and needs no division.
    mixed = (mixed & (2**39 - 1)) + (mixed >> 39)
    mixed = (mixed & 8191) + (mixed >> 13 & 8191) + (mixed >> 26)
    mixed = (mixed & 8191) + (mixed >> 13)
    return mixed - LEVELS * (mixed >= LEVELS)


def second_hash(total: Lanes) -> Lanes:
    """The top 53 bits after two rounds of SplitMix64. The masks make the shifts unsigned."""
    for _ in range(2):
        total = total + 0x61C8864680B583EB
        total = (total ^ total >> 30 & (2**34 - 1)) * _SPLITMIX_FIRST
        total = (total ^ total >> 27 & (2**37 - 1)) * _SPLITMIX_SECOND
        total = total ^ total >> 31 & (2**33 - 1)
    return total >> 11 & (2**53 - 1)
