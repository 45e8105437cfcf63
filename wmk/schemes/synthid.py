"""`synthid`: a tournament on the bits of a Philox word."""

from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array
from wmk.core.batch import NGrams
from wmk.prf.philox.dispatch import philox_words
from wmk.schemes.families.tournament import Tournament
from wmk.schemes.parameters import number


@dataclass(frozen=True, kw_only=True)
class SynthId(Tournament):
    name = "synthid"

    depth: int = number(32, 1, 32)

    @property
    def scored_layers(self) -> int:
        return self.depth

    def values(self, ngrams: NGrams) -> Array:
        words = philox_words(self.key[0], ngrams)
        return words.astype("<u4", copy=False).view(np.uint8).reshape(-1, 4)
