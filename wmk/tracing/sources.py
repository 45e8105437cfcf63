"""Which record holds each word of the suspects. It takes the same room however long the log is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wmk.core.arrays import Array, Ints
from wmk.inputs.document import Document
from wmk.tracing.alignment import Stretch
from wmk.tracing.kernels import RUN_WORDS, WORTH_A_SOURCE, rank_holders
from wmk.tracing.suspects import Overlap, Suspects

_MANY = 3  # records, of which none is then named
# A reply is often logged again, as a later request's history or in another field.
REPEATS = ("history", "other")
_REPLY, _REPEAT, _PROMPT = range(3)
_KINDS = dict.fromkeys(REPEATS, _REPEAT)


@dataclass(frozen=True, eq=False)
class _Holder:
    document: Document
    stretch: Stretch
    worth: float


class Held(NamedTuple):
    """A stretch of one suspect that stands in the logs."""

    document: Document | None  # None if many records have it
    stretch: Stretch
    worth: float
    records: int  # that have all of it
    is_in_prompt: bool


@dataclass
class Holders:
    """Each array has an element for each of `words`, which are counted through all the suspects."""

    words: Ints
    ranks: Ints
    best: Array  # of `_Holder`
    counts: Ints  # [kinds, words]

    @classmethod
    def none(cls, words: int = 0) -> "Holders":
        ranks, counts = np.zeros(words, np.int64), np.zeros((3, words), np.int64)
        return cls(np.arange(words), ranks, np.full(words, None), counts)

    @classmethod
    def of(
        cls,
        documents: Sequence[Document],
        overlap: Overlap,
        exactness: Ints,
        prompts: Overlap,
        suspects: Suspects,
    ) -> "Holders":
        """The longer stretch wins a word; then a reply; then the closer record as a whole."""
        rows, size = overlap.stretches, suspects.offsets[-1]
        kinds = np.array([_KINDS.get(document.part, _REPLY) for document in documents])
        texts, owners, worths = rows.T[:3]
        closeness = 3 * overlap.words[texts, owners] + exactness[texts, owners]
        ranks = (2 * worths + (kinds[texts] == _REPLY) << 32) + closeness
        best, counts = np.full(size, -1), np.zeros((3, size), np.int64)
        rank_holders(rows, ranks, kinds, best, counts)
        supplied, of_prompts = prompts.stretches, np.full(len(prompts.runs), _PROMPT)
        rank_holders(supplied, supplied[:, 2].copy(), of_prompts, np.full(size, -1), counts)

        words = np.flatnonzero(counts.any(0))
        holders = np.full(len(rows) + 1, None)  # the last is for words that only prompts have
        for row in np.unique(best[best >= 0]):
            text, suspect, tenths, b0, b1, a0, a1 = rows[row].tolist()
            first = int(suspects.offsets[suspect])
            stretch = Stretch(a0, a1, b0 - first, b1 - first)
            holders[row] = _Holder(without_bulk(documents[text]), stretch, tenths / 10)
        return cls(words, np.append(ranks, 0)[best[words]], holders[best[words]], counts[:, words])

    def merge(self, later: "Holders") -> None:
        """This one has every word."""
        wins = later.ranks > self.ranks[later.words]
        self.ranks[later.words[wins]] = later.ranks[wins]
        self.best[later.words[wins]] = later.best[wins]
        self.counts[:, later.words] += later.counts

    def among(self, first: int, last: int) -> Iterator[Held]:
        """In order, for the suspect that has those words."""
        b1 = 0
        for holder, words in groupby(self.best[first:last]):
            b0, b1 = b1, b1 + len(list(words))
            if not holder or b1 - b0 <= WORTH_A_SOURCE:  # a better one may have left little of it
                continue
            counts, whole = self.counts[:, first + b0 : first + b1], holder.stretch
            stretch = Stretch(whole.a0 + b0 - whole.b0, whole.a1 + b1 - whole.b1, b0, b1)
            # One of many records may also have a word or two beside their phrase, by chance.
            records = np.sort(counts[_KINDS.get(holder.document.part, _REPLY)])[RUN_WORDS - 1]
            document = holder.document if records < _MANY else None
            worth = holder.worth * (b1 - b0) / (whole.b1 - whole.b0)
            yield Held(document, stretch, worth, int(records), np.median(counts[_PROMPT]) > 0)


def without_bulk(document: Document) -> Document:
    return replace(document, token_ids=None, prompt=None, logprobs=None, renderings=())
