"""`kgw`: a green list for each context (Kirchenbauer et al., 2023), as three libraries seed it."""

import re
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Bools
from wmk.core.batch import NGrams, TokenBatch
from wmk.core.errors import WmkError
from wmk.prf.philox.formula import MASK
from wmk.prf.torch_rng.dispatch import are_green
from wmk.prf.torch_rng.lm_watermarking import HASH_TABLE_SIZE
from wmk.prf.torch_rng.seedings import GENERAL_SEEDING, SEEDINGS, Seeder, Seeding, general_seeding
from wmk.schemes.base import MAX_CONTEXT_WIDTH
from wmk.schemes.families.green_list import GreenList
from wmk.schemes.families.torch_seeded import TorchSeeded
from wmk.schemes.parameters import choice, number
from wmk.scoring.contexts import first_pairs


@dataclass(frozen=True, kw_only=True)
class Kgw(TorchSeeded, GreenList):
    name = "kgw"

    seeding: str = choice(*SEEDINGS, or_like=("ff-additive_prf-3-False", GENERAL_SEEDING))
    # Each seeding has its own library's defaults for these two.
    context_width: int = number(None, 1, MAX_CONTEXT_WIDTH)
    gamma: float = number(None, 0.001, 0.999)

    def __post_init__(self) -> None:
        if parts := GENERAL_SEEDING.fullmatch(self.seeding):
            self._check_general_seeding(parts)
            # Without its key, since settings are shown.
            name = f"ff-{parts['hash'].lower()}_prf-{parts['width']}-{parts['with_token'].title()}"
            self._fill_in(seeding=name)
        usual = self._seeding
        self._fill_in(
            context_width=self.context_width or usual.context_width, gamma=self.gamma or usual.gamma
        )
        super().__post_init__()

    def _check_general_seeding(self, parts: re.Match[str]) -> None:
        width, least = int(parts["width"]), 2 if parts["hash"].lower() == "minskipgram" else 1
        if not least <= width <= MAX_CONTEXT_WIDTH:
            raise WmkError(f"this seeding's width must be from {least} to {MAX_CONTEXT_WIDTH}")
        if self.context_width not in (None, width):
            raise WmkError("the seeding names another width than context_width; drop context_width")
        if parts["key"] and int(parts["key"]) != self.key[0]:
            raise WmkError(
                "the seeding ends in another key; give that key, or drop it from the name"
            )

    @property
    def _seeding(self) -> Seeding:
        if not (parts := GENERAL_SEEDING.fullmatch(self.seeding)):
            return SEEDINGS[self.seeding]
        with_token = parts["with_token"] == "True"
        return general_seeding(parts["hash"], int(parts["width"]), with_token=with_token)

    @property
    def context_tokens(self) -> int:
        return self.context_width - self._seeding.includes_token

    @property
    def may_use_tokenizer_size(self) -> bool:
        return self._seeding.library != "transformers"

    @property
    def most_candidates(self) -> int | None:
        return self._seeding.most_candidates

    @property
    def longest_draw(self) -> int:
        return max(self.vocabulary, HASH_TABLE_SIZE if self.seeding == "selfhash" else 0)

    def _seeds(self, ngrams: NGrams) -> tuple[Array, Bools]:
        """As the generator sees them (the CPU's takes the low 32 bits), and which the key moves."""
        seeder = Seeder(self.key[0], self.vocabulary, self.generator, self.cuda_threads)
        seeds, keyed = self._seeding.seeds(seeder, ngrams)
        return (seeds if self.generator == "cuda" else seeds & np.uint64(MASK)), keyed

    def _green(self, seeds: Array, tokens: Array) -> Bools:
        sizes = (self.vocabulary, self.green_size)
        return are_green(seeds, tokens, *sizes, self.generator, self.cuda_threads)

    def _batch_seeds(self, batch: TokenBatch) -> tuple[Array, Bools]:
        return batch.shared((self, "seeds"), lambda: self._seeds(batch.ngrams(self.context_tokens)))

    def scored(self, batch: TokenBatch) -> Bools:
        """Tokens that share a seed and an id are green together, so each pair counts once.

        A seed that is the same under every key is no evidence: anyone can pick its green tokens.
        """
        seeds, keyed = self._batch_seeds(batch)
        return batch.shared(
            (self, "scored"),
            lambda: first_pairs(batch, seeds, batch.full_context(self.context_tokens) & keyed),
        )

    def values(self, ngrams: NGrams) -> Array:
        seeds, _ = self._seeds(ngrams)
        return self._green(seeds, ngrams.tokens).view(np.uint8)[:, None]

    def batch_values(self, batch: TokenBatch) -> Array:
        scored, (seeds, _) = self.scored(batch), self._batch_seeds(batch)
        values = np.zeros((len(scored), 1), np.uint8)
        values[scored, 0] = self._green(seeds[scored], batch.ids[scored])
        return values
