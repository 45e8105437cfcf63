"""The n-grams behind some sums, for the nulls that depend on the text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wmk.core.arrays import Array, Ints, offsets_of
from wmk.core.batch import NGrams
from wmk.prf.lcg.formula import TABLE_START, fold, hash_slots

_AT_ONCE = 1 << 14


@dataclass(frozen=True, slots=True)
class HashedSums:
    """Sum r is over `states[offsets[r]:offsets[r + 1]]`, its scored n-grams under the key 0.

    Another key, or another start to the hash, adds one offset to every state.
    """

    states: Ints
    weights: Array  # int8, none of them 0
    offsets: Ints

    @classmethod
    def of(cls, ngrams: NGrams, weights: Array, starts: Ints, ends: Ints) -> Self:
        """From ranges of `ngrams`, which may overlap. A weight of 0 leaves an n-gram out."""
        edges = offsets_of(ends - starts)
        places = np.arange(edges[-1]) + np.repeat(starts - edges[:-1], ends - starts)
        scored = np.flatnonzero(weights[places])
        places = places[scored]
        states = np.empty(len(places), np.int64)
        for at in range(0, len(places), _AT_ONCE):
            slots = (slot[places[at : at + _AT_ONCE]].astype(np.int64) for slot in ngrams.slots())
            states[at : at + _AT_ONCE] = fold(hash_slots(TABLE_START, slots), 0)
        return cls(states, weights[places].astype(np.int8), np.searchsorted(scored, edges))

    def with_sign(self, sign: int) -> Self:
        """The n-grams whose weights have this sign, with the sizes of those weights."""
        kept = np.flatnonzero(self.weights * sign > 0)
        offsets = np.searchsorted(kept, self.offsets)
        return type(self)(self.states[kept], np.abs(self.weights[kept]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> tuple[Ints, Array]:
        """One sum's states and weights."""
        part = slice(self.offsets[row], self.offsets[row + 1])
        return self.states[part], self.weights[part]
