"""Torch's random generators, reproduced without torch: MT19937 on a CPU, Philox on CUDA."""

import math
from functools import lru_cache

import numpy as np

from wmk.core.arrays import Array, Ints, Lanes
from wmk.prf.philox.formula import MASK, philox
from wmk.prf.torch_rng.gpus import GPU_THREADS

H100_THREADS = GPU_THREADS["h100"]


def launched_threads(count: int, card_threads: int) -> int:
    """How many CUDA threads fill a tensor of `count` elements."""
    return 256 * min(-(-count // 256), card_threads // 256)


def cuda_draws(seed: int, count: int, card_threads: int) -> Ints:
    """The 32-bit draws that fill a tensor on a GPU."""
    turn, thread = np.divmod(np.arange(count), launched_threads(count, card_threads))
    zeros = np.zeros(count, np.int64)
    block = philox(turn // 4, zeros, thread, zeros, seed & MASK, seed >> 32)
    draws: Ints = np.choose(turn % 4, block)
    return draws


@lru_cache(maxsize=16)
def random_bits(seed: int, count: int, rng: str, card_threads: int) -> Array:
    """`torch.randint(0, 2, (count,))` as uint8."""
    if rng == "cuda":
        return (cuda_draws(seed, count, card_threads) & 1).astype(np.uint8)
    draws = np.random.RandomState(seed & MASK).randint(0, 2**32, count, np.uint32)
    return (draws & 1).astype(np.uint8)


def sort_bits(count: int) -> int:
    """CUDA's `randperm` sorts by this many random bits: enough that ties occur one time in ten."""
    return min(64, math.ceil(math.log2(count - (6 * count**2 + 1) / (12 * math.log(0.9)))))


def sort_key(high: Lanes, low: Lanes, bits: int) -> Lanes:
    """The sort key that the 64-bit draw `high << 32 | low` gives."""
    if bits <= 32:  # torch fills an int32 tensor: the draw modulo 2^32 - 1
        return ((high + low) % MASK) & ((1 << bits) - 1)
    return ((high << 32) | low) & ((1 << bits) - 1)
