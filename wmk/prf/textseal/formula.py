"""TextSeal's two hashes. Each mixes a weighted sum of the n-gram plus a multiple of the key.

All arithmetic wraps as signed 64-bit.
"""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Floats, Ints, Lanes
from wmk.core.batch import NGrams
from wmk.core.compute import split_range
from wmk.core.kernel_choice import use_kernels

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


def weighted_sums(ngrams: NGrams, weights: Sequence[int]) -> Ints:
    sums = np.zeros(ngrams.count, np.int64)
    for slot, weight in zip(ngrams.slots(), weights, strict=True):
        sums += slot * np.int64(signed(weight))
    return sums


def hashes(sums: Ints, shift: int, *, second: bool = False) -> Ints:
    """The first or second hash of each sum plus `shift`, which is the key's multiple."""
    if not use_kernels(len(sums) // 4, "wmk.prf.textseal.kernels"):
        found: Ints = (second_hash if second else first_hash)(sums + signed(shift))
        return found
    from wmk.prf.textseal.kernels import fill_hashes

    out = np.empty(len(sums), np.int64)
    split_range(lambda a, b: fill_hashes(sums[a:b], signed(shift), second, out[a:b]), len(sums))
    return out


def score_spreads(
    sums: Ints, weights: Floats, ranges: Ints, shifts: Ints, scores: Floats
) -> Floats:
    """The mean square over trials of each range's weighted score under the first hash.

    `ranges` is [rows, 2], `shifts` [trials, keys], and `scores` [keys, `LEVELS`] has mean 0.
    """
    squares = np.zeros(len(ranges))
    if use_kernels(len(sums) * shifts.size // 16, "wmk.prf.textseal.kernels"):
        from wmk.prf.textseal.kernels import add_squares

        add_squares(sums, weights, ranges, shifts, scores, squares)
        return squares / len(shifts)
    for trials in np.array_split(shifts, min(len(shifts), 1 + len(sums) // 64)):
        running = np.zeros((len(trials), len(sums) + 1))
        for column, table in zip(trials.T, scores, strict=True):
            running[:, 1:] += table[first_hash(sums + column[:, None])] * weights
        running = running.cumsum(1)
        squares += ((running[:, ranges[:, 1]] - running[:, ranges[:, 0]]) ** 2).sum(0)
    return squares / len(shifts)
