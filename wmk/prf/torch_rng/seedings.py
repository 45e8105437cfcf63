"""The ways in which KGW's libraries turn a key and an n-gram into a green list's seed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Array, Bools
from wmk.core.batch import NGrams
from wmk.prf.philox.formula import MASK
from wmk.prf.torch_rng.dispatch import random_permutation
from wmk.prf.torch_rng.lm_watermarking import HASHES, Window, hash_table, least_product, times_key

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
        previous = ngrams.slot(ngrams.width - 1)
        return times_key(self.key, previous), previous != 0

    def selfhash(self, ngrams: NGrams) -> Seeds:
        table = hash_table(self.key, self.rng, self.card_threads)
        seeds, _ = least_product(self.key, _window(ngrams, with_token=True), table)
        return seeds, np.ones(ngrams.count, np.bool_)

    def lmw_selfhash(self, ngrams: NGrams) -> Seeds:
        """Its table is public, and a factor of 2^32 leaves a CPU's seed none of the key's bits."""
        seeds, factors = least_product(self.key, _window(ngrams, with_token=True), hash_table())
        return seeds, (factors & MASK != 0) | (self.rng == "cuda")

    def lmw_general(self, ngrams: NGrams, *, name: str, with_token: bool) -> Seeds:
        """Where the key cancels, as beside token 0, the seed is the one that the key 0 gives."""
        window = _window(ngrams, with_token=with_token)
        seeds = HASHES[name](self.key, window)
        keyed = seeds != HASHES[name](0, [tokens[:1] for tokens in window])
        if self.rng == "cpu":  # which takes the low bits, from which a power of two drives the key
            keyed &= ~np.isin(seeds.astype(np.uint32), (0, MASK))
        return seeds, keyed

    def markllm(self, ngrams: NGrams) -> Seeds:
        size = self.vocabulary
        product = np.ones(ngrams.count, np.int64)
        for slot in ngrams.slots()[:-1]:
            product = product * slot % size
        table = random_permutation(self.key, size, self.rng, self.card_threads)
        seeds = table[product].astype(np.int64) * (self.key % size) % size
        return seeds.view(np.uint64), np.ones(ngrams.count, np.bool_)


def _window(ngrams: NGrams, *, with_token: bool) -> Window:
    return [slot.astype(np.int64) for slot in ngrams.slots()[: ngrams.width + with_token]]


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


def general_seeding(name: str, width: int, *, with_token: bool) -> Seeding:
    seeds = partial(Seeder.lmw_general, name=name, with_token=with_token)
    return Seeding("lm-watermarking", seeds, width, 0.25, 41 if with_token else None)


SEEDINGS = {
    "lefthash": Seeding("transformers", Seeder.lefthash, 1, 0.25),
    "selfhash": Seeding("transformers", Seeder.selfhash, 1, 0.25, most_candidates=40),
    "lmw-selfhash": Seeding("lm-watermarking", Seeder.lmw_selfhash, 4, 0.25, most_candidates=41),
    "lmw-minhash": general_seeding("minhash", 4, with_token=False),
    "markllm": Seeding("MarkLLM", Seeder.markllm, 1, 0.5),
}
# How lm-watermarking names any other. The third part says whether the scored token is hashed too.
GENERAL_SEEDING = re.compile(
    rf"ff-(?P<hash>{'|'.join(HASHES)})_prf-(?P<width>[1-9][0-9]{{0,3}})-(?P<with_token>True|False)"
    r"(?:-(?P<key>[0-9]{1,20}))?",
    re.IGNORECASE | re.ASCII,
)
