"""The interface of a scheme. A new scheme is one subclass, and one line in `registry.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, TokenIds
from wmk.core.batch import NGrams, TokenBatch
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.schemes.keys import Key
from wmk.schemes.parameters import number
from wmk.scoring.contexts import fresh_contexts
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.statistic import Statistic

MAX_CONTEXT_WIDTH = 4096
MAX_LAYERS = 1024


@dataclass(frozen=True, slots=True)
class Candidates:
    """What several rows may sample next: row r has `tokens[offsets[r]:offsets[r + 1]]`."""

    contexts: TokenIds  # [rows, width]
    tokens: Ints
    probs: Floats  # each row's add up to 1
    offsets: Ints
    randoms: Sequence[Callable[[], np.random.Generator]] = ()  # each row's own, made if needed

    def fresh_normals(self) -> Floats:
        """Noise that no key decides: a standard normal for each candidate."""
        sizes = np.diff(self.offsets).tolist()
        randoms = self.randoms or [np.random.default_rng] * len(sizes)
        return np.concatenate(
            [random().standard_normal(size) for random, size in zip(randoms, sizes, strict=True)]
        )

    def ngrams(self) -> NGrams:
        return NGrams.of(np.repeat(self.contexts, np.diff(self.offsets), axis=0), self.tokens)


@dataclass(frozen=True, slots=True)
class Sums:
    """Totals of a statistic over ranges of a batch's tokens."""

    batch: TokenBatch
    weights: Array  # [tokens]: 0 where a token is not scored, else a small whole number
    starts: Ints
    ends: Ints
    totals: Floats
    counts: Floats  # [ranges, levels]: how many tokens have each weight
    levels: Floats | None = None  # those weights, where they are not 1, 2, ...


@dataclass(frozen=True, kw_only=True)
class Scheme(ABC):
    """A key, settings, and the map from (context, token) to a pseudo-random value."""

    name: ClassVar[str]
    version: ClassVar[str | None] = None  # a plug-in's; the others go by wmk's own
    new_keys: ClassVar[int] = 1  # how many `wmk init` makes; if 1, a list is refused
    takes_second_key: ClassVar[bool] = False  # though `wmk init` makes one
    key_bits: ClassVar[int] = 64
    signed_keys: ClassVar[bool] = False
    marks_from_start: ClassVar[bool] = False  # against a context of zeros

    key: Key
    context_width: int = number(4, 1, MAX_CONTEXT_WIDTH)

    def __post_init__(self) -> None:
        if self.new_keys == 1 and len(self.key.numbers) > 1 + self.takes_second_key:
            taken = "one key or two, not more" if self.takes_second_key else "one key, not a list"
            raise WmkError(f"{self.name} takes {taken}; check --scheme")
        if len(self.key.numbers) > MAX_LAYERS or max(self.key.numbers) >= 2**self.key_bits:
            raise WmkError(
                f"the key is out of range: {self.name} takes up to {MAX_LAYERS} keys, each below "
                f"2^{self.key_bits}"
            )
        if min(self.key.numbers) < 0 and not self.signed_keys:
            raise WmkError(
                f"the key is out of range: {self.name} takes no negative key; check --scheme"
            )

    def _fill_in(self, **settings: object) -> None:
        """For `__post_init__`: give settings the defaults that depend on other settings."""
        for name, value in settings.items():
            object.__setattr__(self, name, value)

    @property
    def context_tokens(self) -> int:
        """How many tokens must precede one that is marked or scored."""
        return self.context_width

    @property
    def remembered_contexts(self) -> int:
        """How far back generation looks for a repeated context, which it leaves unmarked."""
        return 0

    @property
    def generator(self) -> str | None:
        """Which of torch's random generators the values come from, if any."""
        return None

    @property
    def largest_token(self) -> int:
        return 2**32 - 1

    def variants(self) -> list[Self]:
        """What detection must try, and pay for. Generation uses the first."""
        return [self]

    def for_vocabulary(
        self, size_of_model: Callable[[], int], size_of_tokenizer: Callable[[], int] | None = None
    ) -> Self:
        """Fill in any setting that defaults to the vocabulary's size."""
        return self

    def assumptions(self) -> list[Note]:
        """The defaults that would hide a mark if wrong. Ask after `for_vocabulary`."""
        return []

    def scored(self, batch: TokenBatch) -> Bools:
        """The tokens whose values are independent in unmarked text."""
        return fresh_contexts(batch, self.context_tokens)

    @abstractmethod
    def values(self, ngrams: NGrams) -> Array:
        """The keyed values [count, ...], in the form that `statistic` reads."""

    def batch_values(self, batch: TokenBatch) -> Array:
        """The values of a batch. Only those of `scored` tokens need be right."""
        return self.values(batch.ngrams(self.context_tokens))

    @abstractmethod
    def statistic(self, score: str, bayesian: BayesianParams | None) -> Statistic:
        """The score to use. A scheme that has only one ignores the arguments."""

    def strength(self, statistic: Statistic) -> float:
        """How far a mark lifts a token's score in ordinary prose, in standard deviations.

        It is a cautious figure, for `power`. docs/accuracy.md sets it beside what is really found.
        """
        return 0.25

    def log_tails(self, statistic: Statistic, sums: Sums) -> Floats:
        """The natural log of each sum's p-value."""
        if sums.counts.shape[1] == 1:
            return statistic.log_tail(sums.totals, sums.counts[:, 0])
        return statistic.weighted_log_tail(sums.totals, sums.counts, sums.levels)

    def least_log_tails(self, statistic: Statistic, totals: Floats, counts: Floats) -> Floats:
        """What `log_tails` gives at the least for such totals of unweighted tokens, in any text."""
        return statistic.log_tail(totals, counts)

    def takes_negative_weights(self, statistic: Statistic) -> bool:
        """Whether `log_tails` holds for such sums, in which n-grams may share a context."""
        return False

    @property
    def replay_limit(self) -> float:
        """The most scored tokens that `log_ratios` may be trusted for; below 0 if it has none."""
        return -1

    def replay_dispersion(
        self, batch: TokenBatch, scored: Bools, starts: Ints, ends: Ints
    ) -> Floats:
        """What each range's replayed log p-value is divided by, for positions that are related."""
        return np.ones(len(starts))

    def log_ratios(self, contexts: Ints, tokens: Array, probs: Array) -> Floats:
        """How much likelier the mark makes `tokens[:, 0]`, as logs [positions, contexts].

        `tokens` and `probs` [positions, candidates] are a model's guess at each sampling step, and
        `contexts` [positions, contexts, width] are the contexts to replay it under.
        """
        raise NotImplementedError

    @property
    def can_embed(self) -> bool:
        return True

    @abstractmethod
    def embed(self, candidates: Candidates) -> Floats:
        """The candidates' probabilities under the mark."""
