"""For the tournaments on the LCG hash, which take one key for each layer."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.batch import NGrams, TokenBatch
from wmk.schemes.base import Sums
from wmk.schemes.families.tournament import Tournament
from wmk.scoring.nulls.hashed_sums import HashedSums
from wmk.scoring.nulls.key_null import SAMPLED_TOKENS, KeyNull
from wmk.scoring.scores.layer_sum import LayerScore

# The text-dependent null can only raise a p-value, so one above the bar needs none. A long text
# can be far from independence, and gets the look whenever it scores above chance.
_BAR, _BAR_IF_LONG, _LONG = np.log(0.1), np.log(0.5), 1024
# The replay draws more from a mark than a sum does, and so from a mark under another key.
_REPLAY_SENSITIVITY = 2.0
_SUMS_AT_ONCE, _TOKENS_AT_ONCE = 256, 1 << 20


@dataclass(frozen=True, kw_only=True)
class LayerKeyed(Tournament):
    new_keys = 30
    key_bits = 63
    signed_keys = True
    marks_from_start = True

    @abstractmethod
    def _g_values(self, keys: Ints, ngrams: NGrams) -> Array: ...

    @abstractmethod
    def _dispersion(self, text: HashedSums) -> Floats:
        """How many times a log p-value is overstated, if the tokens are taken as unrelated."""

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

    def values(self, ngrams: NGrams) -> Array:
        return self._g_values(self._distinct_keys, ngrams)

    def tournament_values(self, ngrams: NGrams) -> tuple[Array, int]:
        keys = np.array(self.key.numbers, np.int64)
        return self._g_values(keys, ngrams), len(keys)

    def replay_dispersion(
        self, batch: TokenBatch, scored: Bools, starts: Ints, ends: Ints
    ) -> Floats:
        """The replay's decoys have the same related layers, but not the same related tokens."""
        ngrams, dispersion = batch.ngrams(self.context_width), np.ones(len(starts))
        for row in range(len(starts)):
            text = HashedSums.of(ngrams, scored, starts[[row]], ends[[row]])
            if len(text.states):
                dispersion[row] += _REPLAY_SENSITIVITY * (self._dispersion(text)[0] - 1)
        return dispersion

    def _text_dependent_rows(
        self, sums: Sums, log_tails: Floats
    ) -> Iterator[tuple[Ints, HashedSums]]:
        """The rows whose p-value could accuse a text, with their n-grams, a part at a time."""
        rows = np.flatnonzero(log_tails < np.where(sums.counts.sum(1) < _LONG, _BAR, _BAR_IF_LONG))
        if not len(rows):
            return
        sizes = np.maximum((sums.ends - sums.starts)[rows], _TOKENS_AT_ONCE // _SUMS_AT_ONCE)
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _TOKENS_AT_ONCE)) + 1
        for part in np.split(rows, cuts):
            ngrams = sums.batch.ngrams(self.context_width)
            yield part, HashedSums.of(ngrams, sums.weights, sums.starts[part], sums.ends[part])


@lru_cache(maxsize=1024)
def key_null(scheme: LayerKeyed, statistic: LayerScore) -> KeyNull:
    """The layers' hashes differ by fixed amounts, so how alike they are depends on the key."""
    # A bit generator's raw output, unlike a distribution's, is the same in every NumPy.
    ids = np.random.PCG64(0).random_raw(3 * SAMPLED_TOKENS).astype(np.uint32)
    return KeyNull(statistic, scheme.values(NGrams(ids, SAMPLED_TOKENS, 2, SAMPLED_TOKENS)))
