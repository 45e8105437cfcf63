"""Texts as words, without what copying changes: case, punctuation, markup and spacing."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex

from wmk.core.arrays import Array, Ints, offsets_of
from wmk.text.restoring.unicode_disguises import latin_twin
from wmk.tracing.kernels import BETWEEN_WORDS, IGNORED, RUN_WORDS, WHOLE_WORD, run_hash, split_words

_NOT_YET_FOLDED = 2
_INSIDE_WORDS = regex.compile(r"['\u2019\u02bc\u0300-\u036f\p{Default_Ignorable_Code_Point}]")
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD_BY_ITSELF = regex.compile(rf"[{UNSPACED_SCRIPTS}\p{{Sc}}%]")
_LETTER = regex.compile(r"[\p{L}\p{N}\p{M}]")


@dataclass(frozen=True)
class Words:
    """Of several texts. Text i has the words from `offsets[i]` up to `offsets[i + 1]`."""

    hashes: Ints
    stems: Ints
    spans: Array  # [words, 2], in characters from the start of the first text
    offsets: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        encoded = "\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass")
        characters = np.frombuffer(encoded, "<u4")
        # Room for a word a character costs nothing until it is written to.
        hashes, stems = np.empty((2, len(characters)), np.int64)
        spans = np.empty((len(characters), 2), np.int32)
        count = split_words(characters, _folding(characters), hashes, stems, spans)
        starts = offsets_of([len(text) + 1 for text in texts]).astype(np.int32)
        offsets = np.searchsorted(spans[:count, 0], starts)
        return cls(hashes[:count], stems[:count], spans[:count], offsets)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def runs(self) -> Ints:
        """The run that starts at each word but the last few, even where it crosses two texts."""
        count = max(len(self.hashes) - RUN_WORDS + 1, 0)
        runs: Ints = run_hash(*(self.hashes[first:][:count] for first in range(RUN_WORDS)))
        return runs


def _folding(characters: Array) -> Array:
    """The table, which is filled in as characters are met."""
    table, rare = _table(), characters[characters > 127]
    for code in np.unique(rare[table[rare] == _NOT_YET_FOLDED]).tolist():
        table[code] = _folded(chr(code))
    return table


@cache
def _table() -> Array:
    table = np.full(0x110000, _NOT_YET_FOLDED, np.int32)
    table[:128] = [_folded(chr(code)) for code in range(128)]
    return table


def _folded(character: str) -> int:
    """Accents go, since they may be written apart, and look-alikes become their Latin twins."""
    if _INSIDE_WORDS.match(character):
        return IGNORED
    if _WORD_BY_ITSELF.match(character):
        return WHOLE_WORD + ord(character)
    if not _LETTER.match(character):
        return BETWEEN_WORDS
    plain = _INSIDE_WORDS.sub("", unicodedata.normalize("NFKD", character)).casefold()
    if len(plain) != 1:  # as a Hangul syllable is not
        return ord(character)
    return ord((latin_twin(plain) or plain).lower())
