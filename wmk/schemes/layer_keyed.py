"""For the tournaments on the LCG hash, which take one key for each layer."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.batch import NGrams
from wmk.schemes.tournament import Tournament


@dataclass(frozen=True, kw_only=True)
class LayerKeyed(Tournament):
    new_keys = 30
    key_bits = 63
    marks_from_start = True

    @abstractmethod
    def _g_values(self, keys: Ints, ngrams: NGrams, device: str) -> Array: ...

    def _effective(self, key: int) -> int:
        """The part of a key that its layer depends on."""
        return key

    @cached_property
    def _distinct_keys(self) -> Ints:
        """Equal keys give equal layers, which are evidence only once."""
        first: dict[int, int] = {}
        for key in self.key.numbers:
            first.setdefault(self._effective(key), key)
        return np.array(list(first.values()), np.int64)

    @property
    def scored_layers(self) -> int:
        return len(self._distinct_keys)

    def values(self, ngrams: NGrams, device: str = "cpu") -> Array:
        return self._g_values(self._distinct_keys, ngrams, device)

    def played_values(self, ngrams: NGrams) -> tuple[Array, int]:
        keys = np.array(self.key.numbers, np.int64)
        return self._g_values(keys, ngrams, "cpu"), len(keys)
