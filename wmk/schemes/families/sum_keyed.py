"""For TextSeal's schemes, which hash a weighted sum of the n-gram under two keys."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Bools, Ints
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.prf.textseal.dispatch import weighted_sums
from wmk.schemes.families.gumbel_max import GumbelMax
from wmk.schemes.parameters import number
from wmk.scoring.contexts import first_seeds


@dataclass(frozen=True, kw_only=True)
class SumKeyed(GumbelMax):
    takes_second_key = True
    key_bits = 63

    history: int = number(0, 0, 2**31)  # TextSeal marks repeated contexts too

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.keys)) == 1:
            raise WmkError(f"the two keys of {self.name} are equal; give one, or two that differ")

    @property
    def keys(self) -> tuple[int, int]:
        first, *second = self.key.numbers
        return first, second[0] if second else first + 12345

    @property
    @abstractmethod
    def slot_weights(self) -> tuple[int, ...]:
        """What each of the context's tokens, and then the token itself, is multiplied by."""

    def batch_sums(self, batch: TokenBatch) -> Ints:
        weights = self.slot_weights
        return batch.shared(
            ("sums", weights), lambda: weighted_sums(batch.ngrams(self.context_width), weights)
        )

    def scored(self, batch: TokenBatch) -> Bools:
        """Each n-gram counts once. So do distinct ones with the same sum, whose values agree."""
        sums = self.batch_sums(batch).view(np.uint64)
        return batch.shared(
            ("first sums", self.slot_weights),
            lambda: first_seeds(batch, sums, batch.full_context(self.context_width)),
        )
