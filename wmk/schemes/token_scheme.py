"""The public face of a scheme from outside wmk. docs/plugins.md shows how to write one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.errors import WmkError


@dataclass(frozen=True)
class Bernoulli:
    """In unmarked text, each value is 1 with the chance `rate`, and otherwise 0."""

    rate: float

    def __post_init__(self) -> None:
        if not 0 < self.rate < 1:
            raise WmkError("a Bernoulli null's rate must be between 0 and 1, such as 0.5")


@dataclass(frozen=True)
class Uniform:
    """In unmarked text, each value is uniform between 0 and 1."""


class TokenScheme(ABC):
    """A mark that gives each token a keyed value, from the `context_width` tokens before it.

    In unmarked text, the values of distinct n-grams must be independent draws from `null`, or the
    p-values are not valid. `wmk.testing.check_scheme` tests that.
    """

    name: ClassVar[str]
    version: ClassVar[str]  # a signed report records it; change it whenever `values` changes
    context_width: ClassVar[int]
    null: ClassVar[Bernoulli | Uniform]

    @abstractmethod
    def values(self, key: int, contexts: Ints, tokens: Ints) -> Array:
        """[n], from a key below 2^64, contexts [n, context_width] and tokens [n].

        A mark makes them high. Each context has its oldest token first.
        """

    def embed(self, probs: Floats, values: Array) -> Floats:
        """One step's candidates' new probabilities. Without it, the scheme can only detect."""
        raise NotImplementedError
