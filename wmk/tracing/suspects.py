"""The suspects, indexed so that one pass over a log compares it with them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints, offsets_of
from wmk.tracing.kernels import (
    RUN_WORDS,
    add_shared_stems,
    fill_table,
    joined,
    pair_weight,
    shared_stretches,
    stem_weight,
)
from wmk.tracing.tokens import without_form
from wmk.tracing.words import Words

# Independent answers to one question have shared 28 words in a row, and a fifth of all their words.
LONG_STRETCH = 40
_SHARE, _SHARE_IF_SHORT = 0.5, 0.8
FEWEST_OF_A_SUSPECT, _FEWEST_OF_A_RECORD = 8, 30
_LEAST_WORTH_OF_A_COPY = 7
_BITS_OF_A_WORD, _LEAST_BITS, _UNSEEN_PAIRS = 5, 0.1, 8
_SLOTS_FOR_EACH_FEATURE = 4  # most look-ups miss, and should do so at the first slot


class Index(NamedTuple):
    """The feature in a slot of `table` has the entries from `firsts[slot]` up to the next's."""

    table: Ints
    firsts: Ints
    suspects: Ints
    starts: Ints  # an entry's places are those from `starts[entry]` up to the next's
    places: Ints

    @classmethod
    def of(cls, features: Ints, owners: Ints, places: Ints, suspects: int) -> "Index":
        table = np.zeros(1 << (_SLOTS_FOR_EACH_FEATURE * len(features)).bit_length(), np.int64)
        slots = np.empty(len(features), np.int64)
        fill_table(features, table, slots)
        keys = slots * suspects + owners
        entries, counts = np.unique(keys, return_counts=True)
        firsts = offsets_of(np.bincount(entries // suspects, minlength=len(table)))
        in_order = places[np.argsort(keys, kind="stable")]
        return cls(table, firsts, entries % suspects, offsets_of(counts), in_order)


@dataclass(frozen=True)
class Overlap:
    """All but `stretches` are [texts, suspects]."""

    runs: Ints
    words: Ints  # those that the shared runs cover
    is_copied: Bools  # whether that is enough for a `copy` or an `edited`
    stretches: Ints  # as `shared_stretches` gives them


class Suspects:
    def __init__(self, texts: Sequence[str]) -> None:
        words, count = Words.of(texts), len(texts)
        self.lengths, self.offsets, stems = words.lengths, words.offsets, words.stems
        self._bare = list(map(without_form, texts))
        owners = np.repeat(np.arange(count), self.lengths)

        paired = np.flatnonzero(owners[1:] == owners[:-1])
        pairs = stems[paired], stems[paired + 1]
        features = np.append(stems, joined(*pairs))
        self._stems = index = Index.of(
            features, np.append(owners, owners[paired]), np.arange(len(features)), count
        )
        weights = np.append(stem_weight(stems), pair_weight(*pairs))
        self._weights = np.bincount(index.suspects, weights[index.places[index.starts[:-1]]], count)

        runs = words.runs()
        whole = np.flatnonzero(owners[: len(runs)] == owners[RUN_WORDS - 1 :])
        self._runs = Index.of(runs[whole], owners[whole], whole, count)

        worths = _worths(words.hashes, owners)
        self._wanted = words.hashes, words.offsets, worths
        mean_worths = np.bincount(owners, worths, count).clip(1e-9) / self.lengths.clip(1)
        self._fewest = _LEAST_WORTH_OF_A_COPY / mean_worths

    def __len__(self) -> int:
        return len(self.lengths)

    def overlap(self, words: Words) -> Overlap:
        runs, in_runs, held = counts = np.zeros((3, len(words.lengths), len(self)), np.int64)
        stretches = shared_stretches(words.hashes, words.offsets, self._runs, self._wanted, counts)
        covered = np.minimum(held, in_runs + RUN_WORDS)  # a changed word can spoil a whole run
        is_copied = covered >= enough(self.lengths)
        is_copied |= covered >= enough(words.lengths, _FEWEST_OF_A_RECORD)[:, None]
        is_copied &= covered >= self._fewest
        return Overlap(runs, np.minimum(held, in_runs), is_copied, stretches)

    def exactness(self, texts: Sequence[str], overlap: Overlap) -> Ints:
        """[texts, suspects]: 2 if they agree sign for sign, and 1 if one holds the other so."""
        exactness = np.zeros_like(overlap.words)
        for row in np.flatnonzero(overlap.is_copied.any(1)).tolist():
            logged = without_form(texts[row])
            for suspect in np.flatnonzero(overlap.is_copied[row]):
                own = self._bare[suspect]
                exactness[row, suspect] = (own in logged) + (logged in own)
        return exactness

    def similarities(self, words: Words, overlap: Overlap) -> Floats:
        """[texts, suspects], from 0 to 1, and 1 more for a copy, so that those rank first.

        It is the cosine of the weighted stems and pairs. For a copy, which may be a small part of
        either text, it is a half, and half the share of the suspect's runs that were found.
        """
        shared, own = np.zeros(overlap.runs.shape, np.int64), np.zeros(len(overlap.runs), np.int64)
        add_shared_stems(words.stems, words.offsets, self._stems, shared, own)
        similarities: Floats = shared / np.sqrt(np.maximum(own[:, None] * self._weights, 1))
        texts, suspects = np.nonzero(overlap.is_copied)
        found = overlap.runs[texts, suspects] / (self.lengths[suspects] - RUN_WORDS + 1)
        similarities[texts, suspects] = 1 + (1 + found) / 2
        return similarities


def _worths(hashes: Ints, owners: Ints) -> Floats:
    """A word is worth 1 as evidence, or less if the rest of its suspect makes it no surprise.

    Any two tables of noughts and ones share most of their runs, but little that is worth much.
    """

    def others(features: Ints) -> Ints:
        _, which, counts = np.unique(features, return_inverse=True, return_counts=True)
        return counts[which] - 1

    words = joined(hashes, owners)
    before = np.roll(words, 1)
    chance = np.maximum(
        others(words) / (others(owners) + 1),
        others(joined(before, words)) / (others(before) + _UNSEEN_PAIRS),
    )
    bits: Floats = -np.log2(chance.clip(2.0**-_BITS_OF_A_WORD, 2**-_LEAST_BITS))
    return bits / _BITS_OF_A_WORD


def enough(lengths: Ints | int, fewest: int = FEWEST_OF_A_SUSPECT) -> Floats:
    """How many of a text's words must be covered: half, and of a short one nearly all."""
    needed: Floats = np.maximum(
        _SHARE * lengths, np.minimum(_SHARE_IF_SHORT * lengths, LONG_STRETCH)
    )
    return np.maximum(needed, fewest)
