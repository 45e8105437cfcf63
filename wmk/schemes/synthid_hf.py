"""`synthid-hf`: transformers' SynthID, which reads every g-value from one fixed table."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams
from wmk.core.errors import WmkError
from wmk.prf.lcg.dispatch import lcg_g_values
from wmk.prf.lcg.formula import MULTIPLIER, TABLE_START
from wmk.prf.torch_rng.formula import random_bits
from wmk.schemes.base import Sums
from wmk.schemes.families.layer_keyed import LayerKeyed, key_null
from wmk.schemes.families.torch_seeded import TorchSeeded
from wmk.schemes.parameters import number
from wmk.scoring.nulls.hashed_sums import HashedSums
from wmk.scoring.nulls.table_null import TableNull
from wmk.scoring.scores.layer_sum import LayerScore, weighted_mean_score
from wmk.scoring.scores.statistic import Statistic


@lru_cache(maxsize=16)
def _null(seed: int, size: int, rng: str, card_threads: int) -> TableNull:
    return TableNull(random_bits(seed, size, rng, card_threads))


@dataclass(frozen=True, kw_only=True)
class SynthIdHf(LayerKeyed, TorchSeeded):
    name = "synthid-hf"

    table_size: int = number(65536, 2, 2**24)
    table_seed: int = number(0, 0, 2**64 - 1)

    @property
    def _table_null(self) -> TableNull:
        return _null(self.table_seed, self.table_size, self.generator, self.cuda_threads)

    @property
    def rate(self) -> float:
        if self._table_null.rate in (0, 1):
            raise WmkError("this table is constant, so it carries no mark; check table_size")
        return self._table_null.rate

    @property
    def replay_limit(self) -> float:
        """Past this, positions share too much of the table to be treated as independent."""
        return self.table_size // 32

    @property
    def longest_draw(self) -> int:
        return self.table_size

    def _effective(self, key: int) -> int:
        return key % self.table_size

    def _g_values(self, keys: Ints, ngrams: NGrams) -> Array:
        return lcg_g_values(TABLE_START, keys, self._table_null.table, ngrams)

    @property
    def _offsets(self) -> Ints:
        """What each layer's key adds to the hash."""
        return self._distinct_keys * MULTIPLIER

    def _dispersion(self, text: HashedSums) -> Floats:
        """By the weighted mean's two tails, since a variance would miss a spike."""
        statistic, null = weighted_mean_score(self.scored_layers, self.rate), self._table_null
        counts = np.diff(text.offsets) * 1.0
        own_sums = null.layer_sums(text, self._offsets)[:, : self.scored_layers]
        unrelated = statistic.log_tail(own_sums @ statistic.layer_weights, counts)
        over_keys = null.log_tails(statistic, text, counts[:, None], self._offsets)
        # Near chance the ratio of two tails is noise, which one nat more on each side damps.
        return np.maximum((1 - unrelated) / (1 - over_keys), 1)

    def log_tails(self, statistic: Statistic, sums: Sums) -> Floats:
        """The largest of three: for unrelated g-values, for this key, and for this text."""
        assert isinstance(statistic, LayerScore)
        log_tails = super().log_tails(statistic, sums)
        for rows, text in self._text_dependent_rows(sums, log_tails):
            counts, levels = sums.counts[rows], sums.levels
            over_texts = key_null(self, statistic).log_tails(sums.totals[rows], counts, levels)
            over_keys = self._table_null.log_tails(statistic, text, counts, self._offsets, levels)
            log_tails[rows] = np.max([log_tails[rows], over_texts, over_keys], axis=0)
        return log_tails
