"""How much scored text a run's documents share, from a sample that batching cannot change."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Bools
from wmk.core.batch import TokenBatch
from wmk.core.notes import Note
from wmk.detector.notes import shared_text
from wmk.detector.readings.phrases import phrase_hashes
from wmk.inputs.document import Document

_SAMPLED = 48
_FEWEST = 10  # a few drafts of one text are no template
_LONGEST = 4096  # tokens
_ODD = np.uint64(0x9E3779B97F4A7C15)
# From here on, one key in a hundred flags over three times an alpha of 0.001.
_TEMPLATED = 0.03


class Excerpt(NamedTuple):
    """Its arrays are held as bytes, which cost a worker and its parent little to send."""

    rank: int  # the sample is the documents of the lowest rank
    ids: bytes
    scored: bytes
    width: int


def excerpts(
    documents: Iterable[Document], batch: TokenBatch, scored: Bools, width: int, eligible: Bools
) -> Iterator[tuple[int, Excerpt]]:
    """Of the documents that could be in the run's sample, by number."""
    places = [d.line or d.row or zlib.crc32(ascii(d.source).encode()) for d in documents]
    sizes = np.diff(batch.offsets[: len(places) + 1])
    ranks = (np.array(places) + (sizes << 32)).astype(np.uint64) * _ODD
    ranks = (ranks ^ ranks >> np.uint64(32)) * _ODD
    numbers = np.flatnonzero(eligible)
    for number in numbers[np.argsort(ranks[numbers], kind="stable")[:_SAMPLED]].tolist():
        part = slice(batch.offsets[number], batch.offsets[number] + min(sizes[number], _LONGEST))
        ids, own = batch.ids[part].tobytes(), scored[part].tobytes()
        yield number, Excerpt(int(ranks[number]), ids, own, width)


@dataclass
class Overlap:
    sample: list[Excerpt] = field(default_factory=list)

    def add(self, later: Iterable[Excerpt]) -> None:
        self.sample = sorted([*self.sample, *later], key=attrgetter("rank"))[:_SAMPLED]

    def share(self) -> float:
        """Of scored n-grams, that two documents have in common on average.

        It is also how closely their scores move together from one key to another.
        """
        if (count := len(self.sample)) < _FEWEST:
            return 0.0
        batch = TokenBatch.of([np.frombuffer(excerpt.ids, np.uint32) for excerpt in self.sample])
        scored = np.frombuffer(b"".join(excerpt.scored for excerpt in self.sample), np.bool_)
        owners = np.repeat(np.arange(count), np.diff(batch.offsets))[scored]
        _, phrases = np.unique(
            phrase_hashes(batch, self.sample[0].width)[scored], return_inverse=True
        )
        weights = np.bincount(owners)[owners] ** -0.5
        in_pairs = (np.bincount(phrases, weights) ** 2).sum() - (weights**2).sum()
        return float(in_pairs / (count * (count - 1)))

    def warnings(self) -> list[Note]:
        return [shared_text(share)] if (share := self.share()) > _TEMPLATED else []
