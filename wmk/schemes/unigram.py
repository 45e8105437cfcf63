"""`unigram`: one green list for every position (Zhao et al., 2023), as MarkLLM draws it too."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wmk.core.arrays import Array, Bools, Floats
from wmk.core.batch import NGrams, TokenBatch
from wmk.schemes.base import Sums
from wmk.schemes.families.green_list import GreenList
from wmk.scoring.contexts import first_pairs
from wmk.scoring.scores.statistic import Statistic
from wmk.scoring.tails.hypergeometric import hypergeometric_log_tail


@lru_cache(maxsize=16)
def _green_mask(key: int, vocabulary: int, green_size: int) -> Array:
    """uint8, with one more entry, which is red, for ids beyond the vocabulary."""
    digest = hashlib.sha256(key.to_bytes(8, "little")).digest()
    mask = np.arange(vocabulary) < green_size
    np.random.default_rng(int.from_bytes(digest[:4], "little")).shuffle(mask)
    return np.append(mask, False).view(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Unigram(GreenList):
    name = "unigram"
    key_bits = 63

    context_width: int = 0  # not a setting

    def scored(self, batch: TokenBatch) -> Bools:
        return batch.shared(
            ("distinct tokens", self.vocabulary),
            lambda: first_pairs(
                batch, np.zeros(len(batch.ids), np.uint64), batch.ids < self.vocabulary
            ),
        )

    def values(self, ngrams: NGrams) -> Array:
        mask = _green_mask(self.key[0], self.vocabulary, self.green_size)
        return mask.take(ngrams.tokens, mode="clip")[:, None]

    def log_tails(self, statistic: Statistic, sums: Sums) -> Floats:
        """The list has a fixed size, so distinct tokens are drawn from it without replacement.

        With weights, independent draws stand in, whose sum is the more spread out (Hoeffding).
        """
        if sums.counts.shape[1] > 1:
            return super().log_tails(statistic, sums)
        return self.least_log_tails(statistic, sums.totals, sums.counts[:, 0])

    def least_log_tails(self, statistic: Statistic, totals: Floats, counts: Floats) -> Floats:
        return hypergeometric_log_tail(totals, counts, self.green_size, self.vocabulary)
