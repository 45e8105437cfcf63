"""`synthid-deepmind`: the synthid-text repository's mark, which Mini-SGLang runs with 30 leaves."""

import hashlib
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.batch import NGrams
from wmk.prf.lcg import lcg_g_values
from wmk.schemes.layer_keyed import LayerKeyed


@dataclass(frozen=True, kw_only=True)
class SynthIdDeepMind(LayerKeyed):
    name = "synthid-deepmind"

    def _g_values(self, keys: Ints, ngrams: NGrams, device: str) -> Array:
        digest = hashlib.sha256(np.array(self.key.numbers, "<i8").tobytes()).digest()
        return lcg_g_values(int.from_bytes(digest) % (2**63 - 1), keys, None, ngrams, device)
