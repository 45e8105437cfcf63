"""`sglang-gumbel`: SGLang's Gumbel-max mark, with one key or two."""

import math
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.batch import NGrams, TokenBatch
from wmk.prf.murmur.dispatch import murmur
from wmk.prf.philox.formula import MASK
from wmk.schemes.families.gumbel_max import GumbelMax
from wmk.schemes.parameters import number
from wmk.scoring.contexts import first_pairs


@dataclass(frozen=True, kw_only=True)
class SglangGumbel(GumbelMax):
    """With two keys, a keyed coin picks one for each context, so a token has a single value."""

    name = "sglang-gumbel"
    takes_second_key = True

    context_width: int = number(4, 1, 64)
    share_a: float = number(0.5, 0.0, 1.0)

    @property
    def replay_limit(self) -> float:
        return math.inf

    def scored(self, batch: TokenBatch) -> Bools:
        """A context's hash has 32 bits and no key, so anyone can write contexts that share one."""
        fresh, hashes = super().scored(batch), self.context_hashes(batch)
        return batch.shared(
            ("murmur pairs", self.context_width),
            lambda: first_pairs(batch, hashes.view(np.uint64), fresh),
        )

    def uniforms(self, ngrams: NGrams) -> Floats:
        return self._uniforms(murmur([], ngrams.slots()[:-1]), ngrams.tokens)

    def batch_values(self, batch: TokenBatch) -> Array:
        return -np.log1p(-self._uniforms(self.context_hashes(batch), batch.ids))

    def values_under(self, keys: Ints, batch: TokenBatch) -> Array:
        """`batch_values`, with a single key for each token in place of the scheme's own."""
        halves = keys & MASK, keys >> 32 & MASK
        words = murmur([], [*halves, self.context_hashes(batch), batch.ids])
        return -np.log1p(-_as_uniforms(words))

    def context_hashes(self, batch: TokenBatch) -> Ints:
        width = self.context_width
        return batch.shared(("murmur", width), lambda: murmur([], batch.ngrams(width).slots()[:-1]))

    def _uniforms(self, contexts: Ints, tokens: Array) -> Floats:
        halves = [half for key in self.key.numbers for half in (key & MASK, key >> 32)]
        words = murmur(halves[:2], [contexts, tokens])
        if len(self.key.numbers) == 2:
            under_a = murmur(halves, [contexts]) < int(self.share_a * 2**32)
            words = np.where(under_a, words, murmur(halves[2:], [contexts, tokens]))
        return _as_uniforms(words)


def _as_uniforms(words: Ints) -> Floats:
    return (words[:, None] + 0.5) / 2**32
