"""Adapts a public `TokenScheme` to the private `Scheme`, and checks all that it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from wmk.core.arrays import Array, Bools, Floats
from wmk.core.batch import NGrams, TokenBatch
from wmk.core.errors import WmkError, first_line, whereabouts
from wmk.schemes.base import MAX_CONTEXT_WIDTH, Candidates, Scheme
from wmk.schemes.families.green_list import green_fraction
from wmk.schemes.keys import Key
from wmk.schemes.token_scheme import Bernoulli, TokenScheme, Uniform
from wmk.scoring.contexts import first_occurrences
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.gumbel_sum import exponential_sum
from wmk.scoring.scores.statistic import Statistic

_LARGEST_UNIFORM = 1 - 2.0**-24  # as in the built-in schemes, so that a 1 is no infinite score
_REMEMBERED_CONTEXTS = 8192
_SAMPLE = 4096  # n-grams, on which a plug-in's null is checked before it is relied on
_CUTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999, 0.9999)
_CHANCE = 5e-8  # that one tail of one cut rejects a sound scheme


@dataclass(frozen=True, kw_only=True)
class Plugged(Scheme):
    """Values are [count, 1]: 0 or 1 under a Bernoulli null, and -log(1 - u) under a uniform one."""

    plugin: ClassVar[TokenScheme]

    context_width: int = 0  # not a setting

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fill_in(context_width=self.plugin.context_width)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made at run time, so a worker makes it again."""
        return _keyed, (type(self.plugin), self.key)

    @property
    def can_embed(self) -> bool:
        return type(self.plugin).embed is not TokenScheme.embed

    @property
    def remembered_contexts(self) -> int:
        """A race on uniform values has one winner, so a repeated context would make a loop."""
        races = isinstance(self.plugin.null, Uniform) and self.context_width
        return _REMEMBERED_CONTEXTS if races else 0

    def scored(self, batch: TokenBatch) -> Bools:
        width = self.context_width
        return batch.shared(
            ("distinct n-grams", width),
            lambda: first_occurrences(
                batch, batch.ngrams(width).slots(), batch.full_context(width)
            ),
        )

    def own_values(self, ngrams: NGrams) -> Floats:
        """As the plug-in gives them."""
        if not ngrams.count:
            return np.empty(0)
        slots = np.stack(ngrams.slots(), axis=1).astype(np.int64)
        values = self._called(self.plugin.values, self.key[0], slots[:, :-1], slots[:, -1])
        if isinstance(self.plugin.null, Bernoulli):
            allowed, wanted = (values == 0) | (values == 1), "a 0 or a 1"
        else:
            allowed, wanted = (values >= 0) & (values <= 1), "a number from 0 to 1"
        if values.shape != (ngrams.count,) or not allowed.all():
            raise self._broken(f"its values must be {wanted} for each token")
        return values

    def values(self, ngrams: NGrams) -> Array:
        values = self.own_values(ngrams)[:, None]
        if isinstance(self.plugin.null, Bernoulli):
            return values.astype(np.uint8)
        return -np.log1p(-np.minimum(values, _LARGEST_UNIFORM))

    def batch_values(self, batch: TokenBatch) -> Array:
        if len(batch.ids):
            # Larger ids than the text's may be past the end of a plug-in's table.
            _refuse_high_values(self, 1 << max(int(batch.ids.max()).bit_length() - 1, 0))
        return super().batch_values(batch)

    def bias(self, values: Floats, *, only_high: bool = False) -> str | None:
        """How distinct n-grams' values depart from the null, above all in its upper tail."""
        from scipy.special import bdtr, bdtrc

        null, count = self.plugin.null, len(values)
        shares = {0.5: null.rate} if isinstance(null, Bernoulli) else {c: 1 - c for c in _CUTS}
        for cut, share in shares.items():
            above = int((values > cut).sum())
            too_few = not only_high and bdtr(above, count, share) < _CHANCE
            if too_few or bdtrc(above - 1, count, share) < _CHANCE:
                return f"{above / count:.2%} are above {cut}, where {null} gives {share:.2%}"
        return None

    def statistic(self, score: str, bayesian: BayesianParams | None) -> Statistic:
        if isinstance(null := self.plugin.null, Bernoulli):
            return green_fraction(null.rate)
        return exponential_sum(1.0)

    def embed(self, candidates: Candidates) -> Floats:
        values = self.own_values(candidates.ngrams())
        steps = (slice(*edges) for edges in pairwise(candidates.offsets.tolist()))
        return np.concatenate([self._step(candidates.probs[at], values[at]) for at in steps])

    def _step(self, probs: Floats, values: Floats) -> Floats:
        if self.can_embed:
            marked = self._called(self.plugin.embed, probs.copy(), values)
        else:  # only --model asks, to see whether a text had room for a mark of ordinary strength
            marked = probs * np.exp(2 * values)
        if marked.shape != probs.shape or not ((marked >= 0).all() and 0 < marked.sum() < np.inf):
            raise self._broken("its embed must give a probability for each candidate")
        normalised: Floats = marked / marked.sum()
        return normalised

    def _called(self, method: Callable[..., Array], *arguments: object) -> Floats:
        try:
            return np.asarray(method(*arguments), np.float64)
        except Exception as error:
            raise self._broken(f"it raised {whereabouts(error)}") from None

    def _broken(self, cause: str) -> WmkError:
        return _broken(self.name, cause)


def distinct_ngrams(count: int, width: int, vocabulary: int, random: np.random.Generator) -> NGrams:
    """At most `count`."""
    drawn = np.unique(random.integers(vocabulary, size=(count, width + 1)), axis=0)
    random.shuffle(drawn)
    return NGrams.of(drawn[:, :-1], drawn[:, -1])


@lru_cache(maxsize=256)
def _refuse_high_values(scheme: Plugged, vocabulary: int) -> None:
    """A text's own values may be high because it is marked, but not those of random n-grams."""
    ngrams = distinct_ngrams(_SAMPLE, scheme.context_width, vocabulary, np.random.default_rng(0))
    if bias := scheme.bias(scheme.own_values(ngrams), only_high=True):
        raise _broken(scheme.name, f"its values are biased, since for random tokens {bias}")


def _broken(name: str, cause: str) -> WmkError:
    return WmkError(f"the scheme {name} is broken: {cause}; see wmk.testing.check_scheme")


def _keyed(plugin: type[TokenScheme], key: Key) -> Plugged:
    return plugged(plugin)(key=key)


@cache
def plugged(plugin: type[TokenScheme]) -> type[Plugged]:
    if not (isinstance(plugin, type) and issubclass(plugin, TokenScheme)):
        raise WmkError("a scheme must be a name, or a subclass of wmk.TokenScheme")
    kinds = {"name": str, "version": str, "context_width": int, "null": Bernoulli | Uniform}
    for attribute, kind in kinds.items():
        if not isinstance(getattr(plugin, attribute, None), kind):
            raise _broken(plugin.__name__, f"its {attribute} is missing, or of the wrong type")
    if not 0 <= plugin.context_width <= MAX_CONTEXT_WIDTH:
        raise _broken(plugin.name, f"its context_width must be from 0 to {MAX_CONTEXT_WIDTH}")
    try:
        made = plugin()
    except Exception as error:
        raise _broken(plugin.name, f"it cannot be made ({first_line(error)})") from None
    members = {"name": plugin.name, "version": plugin.version, "plugin": made}
    return type(plugin.__name__, (Plugged,), members)
