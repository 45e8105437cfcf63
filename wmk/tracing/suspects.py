"""The suspects, indexed so that one pass over a log compares it with them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints, offsets_of
from wmk.tracing.features import RUN_WORDS, joined, pair_weight, stem_weight
from wmk.tracing.kernels import add_shared_runs, add_shared_stems, fill_table
from wmk.tracing.words import Words

# Independent answers to one question have shared 28 words in a row, and a fifth of all their words.
LONG_STRETCH = 40
_SHARE, _SHARE_IF_SHORT = 0.5, 0.8
_FEWEST_OF_A_SUSPECT, _FEWEST_OF_A_RECORD = 8, 30
_SLOTS_FOR_EACH_FEATURE = 4  # most look-ups miss, and should do so at the first slot


class Index(NamedTuple):
    """The feature in a slot of `table` has the entries from `firsts[slot]` up to the next's."""

    table: Ints
    firsts: Ints
    suspects: Ints
    counts: Ints  # how often the suspect has the feature

    @classmethod
    def of(cls, features: Ints, owners: Ints, suspects: int) -> tuple["Index", Ints]:
        """Also gives, for each entry, the position of one of its `features`."""
        table = np.zeros(1 << (_SLOTS_FOR_EACH_FEATURE * len(features)).bit_length(), np.int64)
        slots = np.empty(len(features), np.int64)
        fill_table(features, table, slots)
        entries, places, counts = np.unique(
            slots * suspects + owners, return_index=True, return_counts=True
        )
        firsts = offsets_of(np.bincount(entries // suspects, minlength=len(table)))
        return cls(table, firsts, entries % suspects, counts), places


@dataclass(frozen=True)
class Overlap:
    """Each is [texts, suspects]."""

    runs: Ints
    words: Ints  # those that the shared runs cover
    is_copied: Bools  # whether that is enough for a `copy` or an `edited`


class Suspects:
    def __init__(self, texts: Sequence[str]) -> None:
        words, count = Words.of(texts), len(texts)
        self.lengths, stems = words.lengths, words.stems
        owners = np.repeat(np.arange(count), self.lengths)

        paired = np.flatnonzero(owners[1:] == owners[:-1])
        pairs = stems[paired], stems[paired + 1]
        self._stems, places = Index.of(
            np.append(stems, joined(*pairs)), np.append(owners, owners[paired]), count
        )
        weights = np.append(stem_weight(stems), pair_weight(*pairs))[places]
        self._weights = np.bincount(self._stems.suspects, weights, count)

        runs = words.runs()
        whole = np.flatnonzero(owners[: len(runs)] == owners[RUN_WORDS - 1 :])
        self._runs, _ = Index.of(runs[whole], owners[whole], count)

    def __len__(self) -> int:
        return len(self.lengths)

    def overlap(self, words: Words) -> Overlap:
        runs, covered = np.zeros((2, len(words.lengths), len(self)), np.int64)
        add_shared_runs(words.hashes, words.offsets, self._runs, runs, covered)
        is_copied = covered >= _enough(self.lengths, _FEWEST_OF_A_SUSPECT)
        is_copied |= covered >= _enough(words.lengths, _FEWEST_OF_A_RECORD)[:, None]
        return Overlap(runs, covered, is_copied)

    def similarities(self, words: Words, overlap: Overlap) -> Floats:
        """[texts, suspects], from 0 to 1.

        It is the cosine of the weighted stems and pairs. For a copy, which may be a small part of
        either text, it is a half, and half the share of the suspect's runs that were found.
        """
        shared, own = np.zeros(overlap.runs.shape, np.int64), np.zeros(len(overlap.runs), np.int64)
        add_shared_stems(words.stems, words.offsets, self._stems, shared, own)
        similarities: Floats = shared / np.sqrt(np.maximum(own[:, None] * self._weights, 1))
        texts, suspects = np.nonzero(overlap.is_copied)
        found = overlap.runs[texts, suspects] / (self.lengths[suspects] - RUN_WORDS + 1)
        similarities[texts, suspects] = (1 + found) / 2
        return similarities


def _enough(lengths: Ints, fewest: int) -> Floats:
    """How many of a text's words must be covered: half, and of a short one nearly all."""
    needed: Floats = np.maximum(
        _SHARE * lengths, np.minimum(_SHARE_IF_SHORT * lengths, LONG_STRETCH)
    )
    return np.maximum(needed, fewest)
