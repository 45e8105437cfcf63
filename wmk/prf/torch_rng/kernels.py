"""`torch.randperm` and membership of its first entries, compiled for both generators."""

import math

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.philox import kernels as philox_kernels  # noqa: F401  (shares `philox` with kernels)
from wmk.prf.philox.formula import MASK, philox
from wmk.prf.torch_rng.formula import sort_key

share_with_kernels(sort_key)

_STATE, _LAG = 624, 397


@kernel
def mersenne_scratch(count: int, steps: int) -> tuple[Array, Array, Array]:
    """The last three arguments of `shuffle_prefix`."""
    return (
        np.empty(_STATE + steps, np.uint32),
        np.empty(steps, np.int32),
        1.0 / (count - np.arange(steps)),
    )


@kernel
def shuffle_prefix(seed: int, order: Array, words: Array, partners: Array, inverses: Array) -> None:
    """Make the first `len(partners)` swaps of the CPU's `randperm`, in `order`."""
    word = seed
    for i in range(_STATE):
        words[i] = word
        word = (1812433253 * (word ^ (word >> 30)) + i + 1) & MASK
    steps, fresh = len(partners), words[_STATE:]
    # MT19937 as one long recurrence. Each slice reads only finished words, so it vectorises.
    for start in range(0, steps, _STATE - _LAG):
        part = fresh[start : start + _STATE - _LAG]
        oldest, second, lagged = words[start:], words[start + 1 :], words[start + _LAG :]
        for i in range(len(part)):
            mixed = np.uint32((oldest[i] & 0x80000000) | (second[i] & 0x7FFFFFFF))
            part[i] = lagged[i] ^ (mixed >> 1) ^ np.uint32((mixed & 1) * 0x9908B0DF)
    for i in range(steps):
        draw = np.uint32(fresh[i] ^ (fresh[i] >> 11))
        draw = np.uint32(draw ^ ((draw << 7) & 0x9D2C5680))
        draw = np.uint32(draw ^ ((draw << 15) & 0xEFC60000))
        draw = np.uint32(draw ^ (draw >> 18))
        # draw % remaining, in floats: it is exact at this size, and integer division is slow.
        exact, remaining = np.float64(draw), np.float64(np.int32(len(order) - i))
        partners[i] = i + np.int32(exact - np.floor((exact + 0.5) * inverses[i]) * remaining)
    for i in range(steps):
        partner = np.uint32(partners[i])
        order[i], order[partner] = order[partner], order[i]


@kernel
def cpu_green(seeds: Array, starts: Ints, tokens: Ints, vocab: int, size: int, out: Bools) -> None:
    """Whether `tokens[starts[s]:starts[s + 1]]` are among the first `size` for `seeds[s]`."""
    words, partners, inverses = mersenne_scratch(vocab, size)
    identity = np.arange(vocab).astype(np.int32)
    order, green_for = identity.copy(), np.full(vocab, -1, np.int32)
    for s in range(len(seeds)):
        shuffle_prefix(seeds[s] & MASK, order, words, partners, inverses)
        if starts[s + 1] - starts[s] <= 4:  # a vectorised search beats scattered writes
            for at in range(starts[s], starts[s + 1]):
                token, matches = np.int32(tokens[at]), np.int32(0)
                for i in range(size):
                    matches = np.int32(matches + (order[i] == token))
                out[at] = matches > 0
        else:
            for i in range(size):
                green_for[np.uint32(order[i])] = s
            for at in range(starts[s], starts[s + 1]):
                out[at] = green_for[tokens[at]] == s
        for i in range(vocab):
            order[i] = identity[i]


@kernel
def _key_of(k0: int, k1: int, index: int, threads: int, bits: int) -> int:
    turn, thread = index // threads, index % threads
    a, b, c, d = philox(turn // 2, 0, thread, 0, k0, k1)
    key: int = sort_key(c, d, bits) if turn & 1 else sort_key(a, b, bits)
    return key


@kernel
def _fill_keys(k0: int, k1: int, threads: int, bits: int, keys: Ints) -> None:
    for turn in range(-(-len(keys) // threads)):
        part = keys[turn * threads : (turn + 1) * threads]
        for thread in range(len(part)):
            a, b, c, d = philox(turn // 2, 0, thread, 0, k0, k1)
            part[thread] = sort_key(c, d, bits) if turn & 1 else sort_key(a, b, bits)


@kernel
def _stable_order(keys: Ints, bits: int) -> tuple[Array, Ints]:
    """The order that sorts `keys`, and them sorted. Being uniform, they sort in linear time."""
    shift = max(bits - int(math.log2(len(keys))) + 2, 0)
    places = np.zeros((1 << max(bits - shift, 0)) + 1, np.int32)
    for key in keys:
        places[(key >> shift) + 1] += 1
    places = np.cumsum(places).astype(np.int32)
    order, ranked = np.empty(len(keys), np.int32), np.empty_like(keys)
    for index, key in enumerate(keys):
        at = places[key >> shift]
        order[at], ranked[at], places[key >> shift] = index, key, at + 1
    for end in range(1, len(keys)):  # each bucket holds only a few
        at, index, key = end, order[end], ranked[end]
        while at and ranked[at - 1] > key:
            order[at], ranked[at] = order[at - 1], ranked[at - 1]
            at -= 1
        order[at], ranked[at] = index, key
    return order, ranked


@kernel
def cuda_permutation(k0: int, k1: int, count: int, threads: int, bits: int) -> Array:
    keys = np.empty(count, np.int64)
    _fill_keys(k0, k1, threads, bits, keys)
    order, ranked = _stable_order(keys, bits)
    spent = (count - 1) // (2 * threads) + 1  # counters that drawing the keys used up
    start = 0
    for end in range(1, count + 1):
        if end == count or ranked[end] != ranked[start]:
            # The thread at the start of a run of equal keys shuffles the run.
            for draw, i in enumerate(range(end - start - 1, 0, -1)):
                j = philox(spent + draw // 4, 0, start, 0, k0, k1)[draw % 4] % (i + 1)
                order[start + i], order[start + j] = order[start + j], order[start + i]
            start = end
    return order


@kernel
def cuda_green(
    seeds: Array, starts: Ints, tokens: Ints, vocab: int, size: int, threads: int, bits: int,
    out: Bools,
) -> None:  # fmt: skip
    """The same as `cpu_green`, for CUDA.

    A token's own key nearly fixes its rank. Only one within nine standard deviations of the
    boundary needs the other keys; for the rest, the chance of a wrong colour is below 1e-15.
    """
    share = size / vocab
    margin = 9 * math.sqrt(share * (1 - share) / vocab) + 40 / vocab
    keys = np.empty(vocab, np.int64)
    for s in range(len(seeds)):
        k0, k1 = seeds[s] & MASK, (seeds[s] >> 32) & MASK
        drawn = False
        for at in range(starts[s], starts[s + 1]):
            key = _key_of(k0, k1, tokens[at], threads, bits)
            beyond = key / 2.0**bits - share
            if abs(beyond) > margin:
                out[at] = beyond < 0
                continue
            if not drawn:
                _fill_keys(k0, k1, threads, bits, keys)
                drawn = True
            below = equal = 0
            for i in range(vocab):
                below += keys[i] < key
                equal += keys[i] == key
            if below < size < below + equal:
                out[at] = (
                    cuda_permutation(k0, k1, vocab, threads, bits)[:size] == tokens[at]
                ).any()
            else:
                out[at] = below < size
