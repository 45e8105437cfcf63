"""`synthid-deepmind`: the synthid-text repository's mark, which Mini-SGLang runs with 30 leaves."""

import hashlib
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import NGrams
from wmk.prf.lcg.dispatch import lcg_g_values
from wmk.schemes.base import Sums
from wmk.schemes.families.layer_keyed import LayerKeyed, key_null
from wmk.scoring.nulls.hashed_sums import HashedSums
from wmk.scoring.nulls.wave_dispersion import wave_dispersion
from wmk.scoring.scores.layer_sum import LayerScore
from wmk.scoring.scores.statistic import Statistic


@dataclass(frozen=True, kw_only=True)
class SynthIdDeepMind(LayerKeyed):
    name = "synthid-deepmind"

    def _g_values(self, keys: Ints, ngrams: NGrams) -> Array:
        digest = hashlib.sha256(np.array(self.key.numbers, "<i8").tobytes()).digest()
        return lcg_g_values(int.from_bytes(digest) % (2**63 - 1), keys, None, ngrams)

    def takes_negative_weights(self, statistic: Statistic) -> bool:
        """Two tokens' scores in one context are correlated, by a tenth for some pairs."""
        return False

    def _dispersion(self, text: HashedSums) -> Floats:
        return np.maximum(wave_dispersion(text), 1)

    def least_log_tails(self, statistic: Statistic, totals: Floats, counts: Floats) -> Floats:
        assert isinstance(statistic, LayerScore)
        return key_null(self, statistic).log_tails(totals, counts[:, None])

    def log_tails(self, statistic: Statistic, sums: Sums) -> Floats:
        """The null for this key, widened where this text's sum varies more over keys."""
        assert isinstance(statistic, LayerScore)
        null = key_null(self, statistic)
        log_tails = null.log_tails(sums.totals, sums.counts)
        for rows, text in self._text_dependent_rows(sums, log_tails):
            dispersion = self._dispersion(text)
            log_tails[rows] = null.log_tails(
                sums.totals[rows], sums.counts[rows], dispersion=dispersion
            )
        return log_tails
