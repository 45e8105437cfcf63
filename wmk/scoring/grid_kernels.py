"""The strongest window of each length in many readings, compiled."""

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.kernel import kernel


@kernel
def fill_best_windows(
    scores: Array,
    scored: Bools,
    ranges: Ints,
    lengths: Ints,
    strides: Ints,
    totals: Floats,
    places: Ints,
) -> None:
    """For each of `ranges` [readings, 2] of tokens, and each length below its count of scored ones.

    `totals` is [readings, lengths]. `places` [readings, lengths, 2] gets where each window starts
    and ends among the tokens.
    """
    longest = 0
    for reading in range(len(ranges)):
        longest = max(longest, ranges[reading, 1] - ranges[reading, 0])
    running, tokens = np.zeros(longest + 1), np.empty(longest + 1, np.uint64)
    for reading in range(len(ranges)):
        # Unsigned indices spare each look-up a test for a negative one.
        size, total = np.uint64(0), 0.0
        for token in range(np.uint64(ranges[reading, 0]), np.uint64(ranges[reading, 1])):
            if scored[token]:
                tokens[size] = token
                size += np.uint64(1)
                total += scores[token]
                running[size] = total
        for step in range(len(lengths)):
            length, stride = np.uint64(lengths[step]), np.uint64(strides[step])
            if length >= size:
                break
            last = size - length
            best, most = last, -np.inf
            for start in range(np.uint64(0), last, stride):
                total = running[start + length] - running[start]
                best = np.uint64(start) if total > most else best
                most = max(most, total)
            if running[size] - running[last] > most:
                best = last
            totals[reading, step] = running[best + length] - running[best]
            places[reading, step, 0] = tokens[best]
            places[reading, step, 1] = tokens[best + length - np.uint64(1)] + np.uint64(1)
