"""SentencePiece-style tokenizers, by encoding each distinct word once.

A text is cut at each space that follows a *closing* character: one that no step of the tokenizer
can join to that space. So a word's ids do not depend on its neighbours, and `tokenizers` itself
gives them.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tokenizers

from wmk.core.arrays import offsets_of
from wmk.core.batch import TokenBatch
from wmk.text.definition import steps_of

_SPACE = "\u2581"  # as these tokenizers write it
_ANCHOR = "a"  # stands for the text before a word
_MOST_WORDS = 400_000
_MOST_CHARACTERS = 8_000_000  # some scripts have no spaces, so that a word is a paragraph
_LAST_SPACED_SCRIPT = "\u206f"
_LOCAL_NORMALIZERS = {"Precompiled", "NFC", "NFKC", "Prepend", "Strip"}
_LOCAL_PATTERNS = ({"String": " "}, {"Regex": " {2,}"})
_BEFORE_SPACE = re.compile(f"(.)(?=[ {_SPACE}])", re.DOTALL)


class _Words:
    """Each word's ids, as bytes: at a text's start, and after a space."""

    def __init__(self) -> None:
        self.first: dict[str, bytes] = {}
        self.later: dict[str, bytes] = {}
        self.characters = 0

    def ids(self, words: list[str]) -> bytes:
        return self.first[words[0]] + b"".join(map(self.later.__getitem__, words[1:]))


class WordCacheEncoder:
    def __init__(self, exact: tokenizers.Tokenizer, closing: Iterable[str]) -> None:
        self._exact, self._words = exact, _Words()
        self._split = re.compile(f" (?<=[{re.escape(''.join(closing))}] )").split
        self._anchor_bytes = len(self._encoded([_ANCHOR])[0])

    def encode(self, texts: Sequence[str]) -> TokenBatch:
        if len(self._words.later) > _MOST_WORDS or self._words.characters > _MOST_CHARACTERS:
            self._words = _Words()  # replaced and not cleared, since another thread may hold it
        known, encoded, waiting = self._words, [], {}
        for number, words in enumerate(map(self._split, texts)):
            try:
                encoded.append(known.ids(words))
            except KeyError:
                encoded.append(b"")
                waiting[number] = words
        self._learn(known, list(waiting.values()))
        for number, words in waiting.items():
            encoded[number] = known.ids(words)
        ids = np.frombuffer(bytearray().join(encoded), np.uint32)
        return TokenBatch(ids, offsets_of([len(own) // ids.itemsize for own in encoded]))

    def _learn(self, known: _Words, texts: list[list[str]]) -> None:
        first = list({words[0] for words in texts}.difference(known.first))
        later = list(set().union(*(words[1:] for words in texts)).difference(known.later))
        known.first.update(zip(first, self._encoded(first), strict=True))
        anchored = self._encoded([f"{_ANCHOR} {word}" for word in later])
        known.later.update(zip(later, (ids[self._anchor_bytes :] for ids in anchored), strict=True))
        known.characters += sum(map(len, first)) + sum(map(len, later))

    def _encoded(self, texts: list[str]) -> list[bytes]:
        encodings = self._exact.encode_batch_fast(texts, add_special_tokens=False)
        return [np.array(encoding.ids, np.uint32).tobytes() for encoding in encodings]


def word_cache_encoder(
    definition: dict[str, Any], exact: tokenizers.Tokenizer
) -> WordCacheEncoder | None:
    """None unless every step of the tokenizer is known to work on words apart."""
    model = definition["model"]
    normalizers = steps_of(definition["normalizer"], "normalizers")
    splitters = steps_of(definition["pre_tokenizer"], "pretokenizers")
    splits = any(step["type"] == "Metaspace" and step.get("split", True) for step in splitters)
    whole_word_rules = ("ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    # Unsplit, a unigram model would break ties by sums that run over the whole text.
    merges_locally = "merges" in model and not any(map(model.get, whole_word_rules))
    if model.get("dropout") or not (splits or merges_locally):
        return None
    if not (all(map(_is_local_normalizer, normalizers)) and all(map(_is_local_split, splitters))):
        return None
    vocabulary = exact.get_vocab()
    added = [token["content"] for token in definition["added_tokens"]]
    # The space after an added token may be stripped, or taken for a new text's start.
    joining = {token[-1] for token in added}
    for token in added if splits else vocabulary:
        if " " in token[1:] or _SPACE in token[1:]:
            joining.update(_BEFORE_SPACE.findall(token))
    closing = sorted(
        token for token in vocabulary.keys() - joining if len(token) == 1 and _closes(token, exact)
    )
    return WordCacheEncoder(exact, closing) if _SPACE in vocabulary and _ANCHOR in closing else None


def _is_local_normalizer(step: dict[str, Any]) -> bool:
    if step["type"] == "Replace":
        return step["pattern"] in _LOCAL_PATTERNS and step["content"] in (" ", _SPACE)
    return step["type"] in _LOCAL_NORMALIZERS


def _is_local_split(step: dict[str, Any]) -> bool:
    if step["type"] == "Split":
        return step["pattern"] == {"String": " "} and not step["invert"]
    if step["type"] == "Metaspace":
        return bool(step["replacement"] == _SPACE)
    return bool(step["type"] == "WhitespaceSplit")


def _closes(character: str, exact: tokenizers.Tokenizer) -> bool:
    """A visible character that stands by itself, and that the normalizer leaves as it is."""
    if character > _LAST_SPACED_SCRIPT or unicodedata.category(character)[0] not in "LNPS":
        return False
    probe = f"{_ANCHOR}{character} {_ANCHOR}"
    normalized = exact.normalizer.normalize_str(probe) if exact.normalizer else probe
    return bool(normalized.replace(_SPACE, " ").endswith(probe))
