"""What the green-list schemes share: a part of the vocabulary is green, and gets a bias."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from wmk.core.arrays import Floats
from wmk.core.batch import NGrams
from wmk.core.errors import WmkError
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.parameters import number
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.layer_sum import LayerSum
from wmk.scoring.scores.statistic import Statistic


@cache
def green_fraction(rate: float) -> LayerSum:
    return LayerSum("green-fraction", (1,), rate)


@dataclass(frozen=True, kw_only=True)
class GreenList(Scheme):
    """Values are uint8 [count, 1]: 1 for green."""

    gamma: float = number(0.5, 0.001, 0.999)
    bias: float = number(2.0, 0.001, 100.0)
    vocab_size: int | None = number(None, 2, 2**24)
    second_vocab_size: int | None = None  # tried as well, where the default is not certain

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vocab_size and not self.green_size:
            raise WmkError("gamma times vocab_size is below 1, so no token is green; raise gamma")

    @property
    def vocabulary(self) -> int:
        if self.vocab_size is None:
            raise WmkError(f"{self.name} needs the model's vocabulary size; set vocab_size")
        return self.vocab_size

    @property
    def green_size(self) -> int:
        return int(self.vocabulary * self.gamma)

    @property
    def largest_token(self) -> int:
        return self.vocabulary - 1

    @property
    def may_use_tokenizer_size(self) -> bool:
        """Research libraries count the tokenizer's tokens, unless they are given the model's."""
        return True

    @property
    def most_candidates(self) -> int | None:
        """If set, generation looks up only this many of the likeliest tokens."""
        return None

    def for_vocabulary(
        self, size_of_model: Callable[[], int], size_of_tokenizer: Callable[[], int] | None = None
    ) -> Self:
        if self.vocab_size:
            return self
        if not (size_of_tokenizer and self.may_use_tokenizer_size):
            return replace(self, vocab_size=size_of_model())
        first = second = size_of_tokenizer()
        with suppress(WmkError):  # a lone tokenizer.json has no model
            first = size_of_model()
        return replace(self, vocab_size=first, second_vocab_size=second)

    def variants(self) -> list[Self]:
        sizes = dict.fromkeys([self.vocab_size, self.second_vocab_size or self.vocab_size])
        return [replace(self, vocab_size=size, second_vocab_size=None) for size in sizes]

    def statistic(self, score: str, bayesian: BayesianParams | None) -> LayerSum:
        return green_fraction(self.green_size / self.vocabulary)

    def strength(self, statistic: Statistic) -> float:
        """A very small list is seldom among the likely tokens, and a very large one says little."""
        by_size = min(math.sqrt(self.gamma * (1 - self.gamma) / (0.25 * 0.75)), 1)
        return 0.43 * math.tanh(self.bias / 2) * by_size

    def embed(self, candidates: Candidates) -> Floats:
        starts, sizes = candidates.offsets[:-1], np.diff(candidates.offsets)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        tried = np.arange(len(rows))
        if self.most_candidates:
            likeliest_first = np.lexsort((-candidates.probs, rows))
            tried = likeliest_first[tried - starts[rows] < self.most_candidates]
        ngrams = NGrams.of(candidates.contexts[rows[tried]], candidates.tokens[tried])
        probs = candidates.probs.copy()
        probs[tried] *= np.exp(self.bias * self.values(ngrams)[:, 0].astype(np.float64))
        marked: Floats = probs / np.add.reduceat(probs, starts)[rows]
        return marked
