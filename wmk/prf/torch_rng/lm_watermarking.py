"""lm-watermarking's hashes, by its own names. Each takes a window of tokens to a uint64 seed.

A window is a list of int64 columns, oldest first. Products wrap at 64 bits where torch's do.
"""

from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import count
from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.prf.philox.formula import MASK
from wmk.prf.torch_rng.dispatch import random_permutation

HASH_TABLE_SIZE = 1_000_003
_TABLE_SEED = 2_971_215_073
_SEED_MODULUS = 2**64 - 1

Window: TypeAlias = list[Ints]


@lru_cache(maxsize=40)  # `diagnose` needs one for each GPU and each reading of the key
def hash_table(seed: int = _TABLE_SEED, rng: str = "cpu", card_threads: int = 0) -> Array:
    """lm-watermarking draws its own on the CPU, whatever device runs the model."""
    return random_permutation(seed, HASH_TABLE_SIZE, rng, card_threads)


def _hashed(numbers: Ints, table: Array) -> Ints:
    hashes: Ints = table[numbers % HASH_TABLE_SIZE].astype(np.int64) + 1
    return hashes


def _signed(key: int) -> np.int64:
    return np.uint64(key).astype(np.int64)


def _as_seeds(signed: Ints) -> Array:
    """Modulo 2^64 - 1."""
    seeds: Array = (signed - (signed < 0)).view(np.uint64)
    return seeds


def times_key(key: int, numbers: Array) -> Array:
    """This product does not wrap, so it is taken in Python, once for each distinct number."""
    distinct, inverse = np.unique(numbers, return_inverse=True)
    seeds = [key * number % _SEED_MODULUS for number in distinct.tolist()]
    return np.array(seeds, np.uint64)[inverse]


def least_product(key: int, window: Window, table: Array) -> tuple[Array, Ints]:
    """The least key * H(a) * H(last) over the window's tokens a, and that H(a) * H(last)."""
    last, signed = _hashed(window[-1], table), _signed(key)
    factors = last * last
    for tokens in window[:-1]:
        other = _hashed(tokens, table) * last
        factors = np.where(other * signed < factors * signed, other, factors)
    return _as_seeds(factors * signed), factors


def _salted(key: int, window: Window) -> Window:
    return [_hashed(tokens * _signed(key), hash_table()) for tokens in window]


def _product_of_hashes(key: int, window: Window) -> Array:
    return _as_seeds(reduce(np.multiply, _salted(key, window)))


def _minskipgram(key: int, window: Window) -> Array:
    return _as_seeds(np.partition(_salted(key, window), 1, axis=0)[:2].prod(axis=0))


def _noncomm(key: int, window: Window) -> Array:
    state = np.full(len(window[0]), _signed(key))
    for tokens in window:
        state = state * _hashed(state * tokens, hash_table()) & MASK
    return _as_seeds(state)


def _position(key: int, window: Window) -> Array:
    return _as_seeds(reduce(np.add, map(np.multiply, window, count(1))) * _signed(key))


HASHES: dict[str, Callable[[int, Window], Array]] = {
    "additive": lambda key, window: times_key(key, reduce(np.add, window)),
    "multiplicative": lambda key, window: times_key(key, reduce(np.multiply, window)),
    "minfunc": lambda key, window: times_key(key, reduce(np.minimum, window)),
    "simple_skip": lambda key, window: _product_of_hashes(key, window[::2]),
    "skipgram": lambda key, window: _product_of_hashes(key, window[:1]),
    "anchored_skipgram": lambda key, window: _product_of_hashes(key, [window[0], window[-1]]),
    "minhash": lambda key, window: _as_seeds(reduce(np.minimum, _salted(key, window))),
    "anchored_minhash": lambda key, window: least_product(key, window, hash_table())[0],
    "minskipgram": _minskipgram,
    "noncomm": _noncomm,
    "position": _position,
}
