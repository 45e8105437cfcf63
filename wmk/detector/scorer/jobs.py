"""What a scorer is asked, and what it answers. All of it can be sent to another process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, offsets_of, places_in_runs
from wmk.core.batch import TokenBatch
from wmk.schemes.base import Scheme

INDEX_BITS = 24  # enough for `MAX_TENANTS`
_SHORTEST_STRETCH = 64  # scored tokens
_UNITS_IN_A_DEVIATION = 1 << 22
# Near the threshold, a standard deviation more makes a sum about this many nats less likely.
_NATS_IN_A_DEVIATION = 5


class Totals(NamedTuple):
    """One hypothesis's, with a row for each reading."""

    sums: Floats
    counts: Ints  # scored tokens
    window_sums: Floats  # these two are as `best_windows` gives them
    window_firsts: Ints

    def only(self, readings: Ints | slice) -> "Totals":
        return Totals._make(column[readings] for column in self)


@dataclass(frozen=True)
class Texts:
    """Readings, one to a sequence. Without `scored`, the tokens with a new context are scored."""

    batch: TokenBatch
    scored: Bools | None

    @classmethod
    def of(cls, batch: TokenBatch, scored: Bools | None) -> "Texts":
        return cls(TokenBatch(batch.ids, batch.reading_offsets), scored)

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        ids = np.concatenate([part.batch.ids for part in parts])
        offsets = offsets_of(np.concatenate([np.diff(part.batch.offsets) for part in parts]))
        masks = [part.scored for part in parts if part.scored is not None]
        return cls(TokenBatch(ids, offsets), np.concatenate(masks) if masks else None)

    def tokens_of(self, readings: Ints) -> Ints:
        rows, steps = places_in_runs(np.diff(self.batch.offsets)[readings])
        tokens: Ints = self.batch.offsets[readings][rows] + steps
        return tokens

    def only(self, readings: Ints) -> "Texts":
        scored = None if self.scored is None else self.scored[self.tokens_of(readings)]
        return Texts(TokenBatch.of([self.batch[reading] for reading in readings]), scored)


@dataclass(frozen=True)
class Sums:
    """Asks for the `Totals` of each mark. All of the marks score the same tokens."""

    marks: tuple[tuple[Scheme, str], ...]  # each with the name of its score
    texts: Texts
    searched_from: float  # a reading with this many scored tokens gets windows too

    @property
    def kind(self) -> object:
        """Jobs of one kind can be scored as one batch."""
        return self.marks, self.texts.scored is None, self.searched_from


class Scored(NamedTuple):
    """The answer to `Sums`."""

    scored: Bools
    totals: list[Totals]


class Stretches(NamedTuple):
    """Ranges of a batch's scored tokens, in the order of their readings.

    A stretch's strength is its sum times its scale, less its bar: a standard score in whole
    numbers, so that every device ranks the keys alike.
    """

    readings: Ints
    starts: Ints
    ends: Ints
    scales: Ints
    bars: Ints


@dataclass(frozen=True)
class KeySearch:
    """Asks which `count` keys fit each reading best, as a whole or in any stretch.

    The answer is [readings, count] ranks. A rank is a key's greatest strength, shifted left by
    `INDEX_BITS`, less the key's index, which gives a tie to the earlier key.
    """

    scheme: Scheme  # its own key is not used
    byte_scores: Array  # [4, 256]: a word's score is the sum of its bytes' entries
    texts: Texts
    owners: Ints  # each reading's document
    searched_from: float
    keys: Ints
    count: int

    def only(self, readings: Ints) -> "KeySearch":
        return replace(self, texts=self.texts.only(readings), owners=self.owners[readings])

    @cached_property
    def places(self) -> Ints:
        """Of the scored tokens."""
        assert self.texts.scored is not None
        return np.flatnonzero(self.texts.scored)

    @cached_property
    def stretches(self) -> Stretches:
        """Each whole reading, and in a searched one, doubling lengths that overlap by half."""
        edges = np.searchsorted(self.places, self.texts.batch.offsets)
        sizes = np.diff(edges)
        lengths = _SHORTEST_STRETCH << np.arange(int(sizes.max()).bit_length())
        inner = -(-2 * sizes[:, None] // lengths) - 1
        inner *= (lengths < sizes[:, None]) & (sizes[:, None] >= self.searched_from)
        cells, steps = places_in_runs(np.column_stack([np.ones_like(sizes), inner]).ravel())
        readings, column = np.divmod(cells, 1 + len(lengths))
        length = np.where(column, lengths[column - 1] if len(lengths) else 0, sizes[readings])
        starts = edges[readings] + steps * length // 2
        ends = np.minimum(starts + length, edges[readings + 1])

        mean, variance = self.byte_scores.mean(1).sum(), self.byte_scores.var(1).sum()
        scales = np.ceil(_UNITS_IN_A_DEVIATION / np.sqrt(variance * np.maximum(ends - starts, 1)))
        # The best of many stretches is high by chance, and its test will pay for that.
        handicaps = np.log1p(inner.sum(1))[readings] * (column > 0) / _NATS_IN_A_DEVIATION
        bars = mean * (ends - starts) * scales + handicaps * _UNITS_IN_A_DEVIATION
        return Stretches(readings, starts, ends, scales.astype(np.int64), bars.astype(np.int64))


def key_indices(ranks: Ints) -> Ints:
    return -ranks % (1 << INDEX_BITS)
