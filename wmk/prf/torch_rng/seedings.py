"""The ways in which KGW's libraries turn a key and an n-gram into a green list's seed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.core.batch import NGrams
from wmk.prf.philox.formula import MASK
from wmk.prf.torch_rng.dispatch import random_permutation

HASH_TABLE_SIZE = 1_000_003
_LMW_TABLE_SEED = 2_971_215_073
_SEED_MODULUS = 2**64 - 1

# Each n-gram's seed as uint64, and whether that seed depends on the key.
Seeds: TypeAlias = tuple[Array, Bools]


@dataclass(frozen=True, slots=True, repr=False)
class Seeder:
    """One method for each seeding."""

    key: int
    vocabulary: int
    rng: str
    card_threads: int

    def lefthash(self, ngrams: NGrams) -> Seeds:
        """The product does not wrap, so it is taken in Python, once for each distinct token."""
        previous = ngrams.slot(ngrams.width - 1)
        distinct, inverse = np.unique(previous, return_inverse=True)
        seeds = [self.key * token % _SEED_MODULUS for token in distinct.tolist()]
        return np.array(seeds, np.uint64)[inverse], previous != 0

    def selfhash(self, ngrams: NGrams) -> Seeds:
        table = _hash_table(self.key, self.rng, self.card_threads)
        seeds, _ = self._least_product(table, ngrams)
        return seeds, np.ones(ngrams.count, np.bool_)

    def lmw_selfhash(self, ngrams: NGrams) -> Seeds:
        """Its table is public, and a factor of 2^32 leaves a CPU's seed none of the key's bits."""
        seeds, factors = self._least_product(_lmw_table(), ngrams)
        return seeds, (factors & MASK != 0) | (self.rng == "cuda")

    def lmw_minhash(self, ngrams: NGrams) -> Seeds:
        """Token 0 hashes to the same number under every key."""
        table, key = _lmw_table(), self._signed_key
        seeds = np.full(ngrams.count, HASH_TABLE_SIZE, np.int64)
        for slot in ngrams.slots()[:-1]:
            np.minimum(seeds, _hashed(table, slot * key), out=seeds)
        return seeds.view(np.uint64), seeds != table[0] + 1

    def markllm(self, ngrams: NGrams) -> Seeds:
        size = self.vocabulary
        product = np.ones(ngrams.count, np.int64)
        for slot in ngrams.slots()[:-1]:
            product = product * slot % size
        table = random_permutation(self.key, size, self.rng, self.card_threads)
        seeds = table[product].astype(np.int64) * (self.key % size) % size
        return seeds.view(np.uint64), np.ones(ngrams.count, np.bool_)

    @property
    def _signed_key(self) -> np.int64:
        return np.uint64(self.key).astype(np.int64)

    def _least_product(self, table: Array, ngrams: NGrams) -> tuple[Array, Ints]:
        """The least key * H(a) * H(token) over the window's tokens a, and that H(a) * H(token)."""
        own = _hashed(table, ngrams.tokens)
        factors = own * own
        for slot in ngrams.slots()[:-1]:
            other = _hashed(table, slot) * own
            factors = np.where(
                other * self._signed_key < factors * self._signed_key, other, factors
            )
        signed = factors * self._signed_key
        return (signed - (signed < 0)).view(np.uint64), factors  # modulo 2^64 - 1


@lru_cache(maxsize=40)  # `diagnose` needs one for each GPU and each reading of the key
def _hash_table(seed: int, rng: str, card_threads: int) -> Array:
    return random_permutation(seed, HASH_TABLE_SIZE, rng, card_threads)


def _lmw_table() -> Array:
    """lm-watermarking draws this on the CPU, whatever device runs the model."""
    return _hash_table(_LMW_TABLE_SEED, "cpu", 0)


def _hashed(table: Array, numbers: Array) -> Ints:
    hashes: Ints = table[numbers % HASH_TABLE_SIZE].astype(np.int64) + 1
    return hashes


@dataclass(frozen=True, slots=True)
class Seeding:
    """A seeding, with the defaults of the library that it comes from."""

    library: str
    seeds: Callable[[Seeder, NGrams], Seeds]
    context_width: int
    gamma: float
    # If the scored token is in the window, each candidate needs a list, so the library tries few.
    most_candidates: int | None = None

    @property
    def includes_token(self) -> bool:
        return self.most_candidates is not None


SEEDINGS = {
    "lefthash": Seeding("transformers", Seeder.lefthash, 1, 0.25),
    "selfhash": Seeding("transformers", Seeder.selfhash, 1, 0.25, most_candidates=40),
    "lmw-selfhash": Seeding("lm-watermarking", Seeder.lmw_selfhash, 4, 0.25, most_candidates=41),
    "lmw-minhash": Seeding("lm-watermarking", Seeder.lmw_minhash, 4, 0.25),
    "markllm": Seeding("MarkLLM", Seeder.markllm, 1, 0.5),
}
