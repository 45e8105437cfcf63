"""The tournament, compiled."""

import math

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.kernel import kernel


@kernel
def layer_factors(mass: float, leaves: int) -> tuple[float, float]:
    """What a layer multiplies a probability by, for g = 0 and g = 1. `mass` is that of the ones."""
    mass = min(max(mass, 1e-30), 1.0)  # rounding can take it to 0 or past 1
    if leaves == 2:
        return 1 - mass, 2 - mass
    return (1 - mass) ** (leaves - 1), -math.expm1(leaves * math.log1p(-mass)) / mass


@kernel
def run_tournament(probs: Floats, values: Array, depth: int, leaves: int, offsets: Ints) -> None:
    """Reweight each row of `probs` in place, by its packed g-values [candidates, bytes]."""
    for row in range(len(offsets) - 1):
        p = probs[offsets[row] : offsets[row + 1]]
        packed = values[offsets[row] : offsets[row + 1]]
        for layer in range(depth):
            byte, bit = layer >> 3, layer & 7
            mass = total = 0.0
            for i in range(len(p)):
                mass += p[i] * ((packed[i, byte] >> bit) & 1)
                total += p[i]
            zero, one = layer_factors(mass / total, leaves)
            for i in range(len(p)):
                p[i] *= one if (packed[i, byte] >> bit) & 1 else zero
        p /= p.sum()


@kernel
def replay(probs: Array, words: Array, depth: int, leaves: int, out: Floats) -> None:
    """The likelihood ratio of candidate 0, averaged over stopping after 0, 1, ... `depth` layers.

    `probs` is [positions, candidates], `words` [positions, candidates, contexts] has a layer in
    each bit, and `out` is [positions, contexts]. The average keeps a wrong guess from costing much.
    """
    _, candidates, contexts = words.shape
    p = np.empty((candidates, contexts), np.float32)
    mass = np.empty(contexts, np.float32)
    zero, one = np.empty_like(mass), np.empty_like(mass)
    ratio = np.empty(contexts)
    least = np.float32(1e-20)  # denormal numbers are slow
    for position in range(len(out)):
        for candidate in range(candidates):
            p[candidate] = probs[position, candidate]
        ratio[:] = 1.0
        out[position] = 1.0
        for layer in range(depth):
            bit = np.uint32(1 << layer)
            mass[:] = 0
            for candidate in range(candidates):
                for c in range(contexts):
                    is_one = np.uint32(words[position, candidate, c] & bit) != 0
                    mass[c] += p[candidate, c] * np.float32(is_one)
            for c in range(contexts):
                zero[c], one[c] = layer_factors(float(mass[c]), leaves)
                ratio[c] *= one[c] if words[position, 0, c] & bit else zero[c]
                out[position, c] += ratio[c]
            for candidate in range(candidates):
                for c in range(contexts):
                    is_one = np.uint32(words[position, candidate, c] & bit) != 0
                    factor = zero[c] + (one[c] - zero[c]) * np.float32(is_one)
                    p[candidate, c] = max(p[candidate, c] * factor, least)
        out[position] /= depth + 1
