"""TextSeal's hashes of many n-grams, on whichever path suits the job."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Floats, Ints
from wmk.core.batch import NGrams
from wmk.core.cores import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.prf.textseal.formula import first_hash, second_hash, signed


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
