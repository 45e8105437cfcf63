"""The strongest window of each length in many readings, compiled."""

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.kernel import kernel


@kernel
def fill_best_windows(
    scores: Array,
    scored: Bools,
    offsets: Ints,
    sizes: Ints,
    lengths: Ints,
    strides: Ints,
    totals: Floats,
    firsts: Ints,
) -> None:
    """`totals` and `firsts` are [readings, lengths], as `best_windows` returns them."""
    longest = 0
    for size in sizes:
        longest = max(longest, size)
    running = np.zeros(longest + 1)
    for reading in range(len(sizes)):
        if not sizes[reading]:
            continue
        # Unsigned indices spare each look-up a test for a negative one.
        seen, total = np.uint64(0), 0.0
        for token in range(np.uint64(offsets[reading]), np.uint64(offsets[reading + 1])):
            if scored[token]:
                seen += np.uint64(1)
                total += scores[token]
                running[seen] = total
        for step in range(len(lengths)):
            length, stride = np.uint64(lengths[step]), np.uint64(strides[step])
            if length >= seen:
                break
            last = seen - length
            start, best, most = np.uint64(0), last, -np.inf
            while start < last:
                total = running[start + length] - running[start]
                best = start if total > most else best
                most = max(most, total)
                start += stride
            if running[seen] - running[last] > most:
                best = last
            totals[reading, step] = running[best + length] - running[best]
            firsts[reading, step] = best
