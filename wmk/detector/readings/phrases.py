"""N-grams as numbers that no key decides, for telling which ones documents have in common."""

from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Bools
from wmk.core.batch import TokenBatch

_ODD = np.uint64(0x9E3779B97F4A7C15)


def phrase_hashes(batch: TokenBatch, width: int) -> Array:
    """Of each token with the `width` before it. A collision would only leave a token unscored."""
    hashes = np.zeros(len(batch.ids), np.uint64)
    for slot in batch.ngrams(width).slots():
        hashes += slot
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes


@dataclass(frozen=True, eq=False)
class CommonPhrases:
    """The n-grams of a background that are not scored, for one tokenizer and context width."""

    width: int
    hashes: Array  # sorted

    def left_out_of(self, scored: Bools, batch: TokenBatch) -> Bools:
        """`scored` without them. The batch keeps `scored` alive, so its id is stable."""
        return batch.shared((self, id(scored)), lambda: scored & ~self._found_in(batch))

    def _found_in(self, batch: TokenBatch) -> Bools:
        def look_up() -> Bools:
            if not len(self.hashes):
                return np.zeros(len(batch.ids), np.bool_)
            own = phrase_hashes(batch, self.width)
            found: Bools = self.hashes.take(np.searchsorted(self.hashes, own), mode="clip") == own
            return found

        return batch.shared(self, look_up)
