"""Byte-level BPE through `gigatoken`, for the tokenizers and texts on which it is exact."""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np
import tokenizers

from wmk.core.arrays import TokenIds, offsets_of
from wmk.core.batch import TokenBatch
from wmk.text.definition import bpe_vocabulary, keeps_nfc_text, steps_of
from wmk.text.restoring.ascii import code_points_beyond_ascii

Encode = Callable[[Sequence[str]], TokenBatch]

_SEPARATOR = b"<|wmk:next-text|>"  # a token of its own, so that one call encodes a whole batch
_ASCII_DIGIT = re.compile("[0-9]")
_BYTE_LEVEL_SPACES = tuple("\u0120\u0109\u010a\u010b\u010c\u010d")
# `gigatoken` remembers every distinct word, without limit, so it is built anew now and then. New
# words show in the tokens that a text takes beyond what its length in common words would.
_BYTES_IN_A_COMMON_TOKEN = 6
_MOST_EXTRA_TOKENS = 8_000_000  # about 200 MB of words, where every one is new


class ByteLevelEncoder:
    """For a tokenizer that `is_byte_level`. Raises `RuntimeError` if it splits in an unknown way.

    `gigatoken` has no step that isolates digits, with which SmolLM2 and StarCoder begin. Where no
    token joins a digit to anything, that step matters only after two spaces and around numerals
    outside ASCII. So it is dropped, and the few texts with such places are cut there.
    """

    def __init__(self, definition: dict[str, Any], oracle: Encode) -> None:
        vocabulary, steps = bpe_vocabulary(definition), _splitters(definition)
        added = [token["id"] for token in definition["added_tokens"]]
        self._largest_id = max([*vocabulary.values(), *added])
        # `gigatoken` needs a token for every byte. A text that uses one of these is the oracle's.
        missing = set(tokenizers.pre_tokenizers.ByteLevel.alphabet()) - vocabulary.keys()
        stand_ins = {byte: self._largest_id + n for n, byte in enumerate(missing, 1)}
        self._separator_id = self._largest_id + len(stand_ins) + 1
        separator = {"id": self._separator_id, "content": _SEPARATOR.decode(), "special": True}
        definition = definition | {"added_tokens": [*definition["added_tokens"], separator]}
        if stand_ins:
            definition["model"] = definition["model"] | {"vocab": vocabulary | stand_ins}
        self._is_digit = self._ends_in_space = np.zeros(0, np.bool_)
        if steps[0]["type"] == "Digits" and _keeps_digits_apart(definition, vocabulary):
            definition["pre_tokenizer"] = steps[1]
            self._is_digit, self._ends_in_space = np.zeros((2, self._separator_id), np.bool_)
            self._is_digit[[vocabulary[digit] for digit in "0123456789"]] = True
            spaced = [i for token, i in vocabulary.items() if token.endswith(_BYTE_LEVEL_SPACES)]
            self._ends_in_space[spaced] = True
        self._json, self._oracle = msgspec.json.encode(definition), oracle
        self._lock = threading.Lock()
        self._build()

    def _build(self) -> None:
        import gigatoken

        self._native = gigatoken.Tokenizer.from_json(self._json).backend
        self._extra_tokens = 0

    def encode(self, texts: Sequence[str]) -> TokenBatch:
        encoded = list(map(str.encode, texts))
        joined = _SEPARATOR.join([*encoded, b""])
        ids = self._encode_natively(joined)
        is_separator = ids == self._separator_id
        ends = np.flatnonzero(is_separator)
        if len(ends) != len(texts):  # a text spells the separator
            return self._oracle(texts)
        batch = TokenBatch(ids[~is_separator], np.append(0, ends - np.arange(len(ends))))
        rare = _RareCharacters(joined, encoded)
        redone = self._cut_at_digits(texts, batch, rare) if len(self._is_digit) else {}
        _, doubtful = rare.where(_is_recent)
        if numbers := sorted({*doubtful, *batch.sequences_beyond(self._largest_id)}):
            exact = self._oracle([texts[number] for number in numbers])
            redone |= {number: exact[place] for place, number in enumerate(numbers)}
        return _replaced(batch, redone) if redone else batch

    def _encode_natively(self, data: bytes) -> TokenIds:
        with self._lock:
            if self._extra_tokens > _MOST_EXTRA_TOKENS:
                del self._native
                self._build()
            ids = self._native.encode(data)
            self._extra_tokens += max(len(ids) - len(data) // _BYTES_IN_A_COMMON_TOKEN, 0)
        return ids

    def _cut_at_digits(
        self, texts: Sequence[str], batch: TokenBatch, rare: "_RareCharacters"
    ) -> dict[int, TokenIds]:
        """The ids of the texts that isolating digits would change, by their numbers."""
        digits = np.flatnonzero(self._is_digit.take(batch.ids[2:])) + 2
        spaced = self._ends_in_space[batch.ids[digits - 1]]
        spaced &= self._ends_in_space[batch.ids[digits - 2]]
        numerals, with_numerals = rare.where(_is_numeral)
        _, with_spaces = rare.where(str.isspace)
        # Isolate each of those numerals, and each ASCII digit that follows two spaces.
        cut = re.compile(rf"([0-9{numerals}])(?:(?<=\s\s[0-9])|(?<![0-9]))").split
        redone = {}
        for number in {*batch.sequences_at(digits[spaced]), *with_numerals, *with_spaces}:
            ids = self._encode_natively(_SEPARATOR.join(map(str.encode, cut(texts[number]))))
            redone[number] = ids[ids != self._separator_id]
        return redone


class _RareCharacters:
    """Those beyond ASCII, in texts that were `joined`."""

    def __init__(self, joined: bytes, texts: Sequence[bytes]) -> None:
        self._code_points, self._starts = code_points_beyond_ascii(np.frombuffer(joined, np.uint8))
        self._ends = np.cumsum(np.fromiter(map(len, texts), np.int64) + len(_SEPARATOR))
        self._distinct = list(map(chr, np.flatnonzero(np.bincount(self._code_points)).tolist()))

    def where(self, test: Callable[[str], bool]) -> tuple[str, list[int]]:
        """The characters that pass the test, and the numbers of the texts that have one."""
        chosen = "".join(filter(test, self._distinct))
        starts = self._starts[np.isin(self._code_points, list(map(ord, chosen)))]
        return chosen, np.searchsorted(self._ends, starts, "right").tolist()


def _replaced(batch: TokenBatch, sequences: dict[int, TokenIds]) -> TokenBatch:
    lengths, pieces, kept_from = np.diff(batch.offsets), [], 0
    for number, ids in sorted(sequences.items()):
        pieces += [batch.ids[kept_from : batch.offsets[number]], ids]
        lengths[number], kept_from = len(ids), batch.offsets[number + 1]
    return TokenBatch(np.concatenate([*pieces, batch.ids[kept_from:]]), offsets_of(lengths))


@cache
def _is_numeral(character: str) -> bool:
    """Asks `tokenizers`, whose Unicode tables may be newer than Python's."""
    return len(tokenizers.pre_tokenizers.Digits(True).pre_tokenize_str("a" + character)) == 2


@cache
def _is_recent(character: str) -> bool:
    """Whether the two libraries' versions of Unicode may differ on how to split or compose it."""
    kind = unicodedata.category(character)
    return kind == "Cn" or (kind[0] == "M" and unicodedata.ucd_3_2_0.category(character) == "Cn")


def _splitters(definition: dict[str, Any]) -> list[dict[str, Any]]:
    return steps_of(definition["pre_tokenizer"], "pretokenizers")


def is_byte_level(definition: dict[str, Any]) -> bool:
    """Whether the tokenizer has none of the settings that `gigatoken` would ignore."""
    model, steps, added = definition["model"], _splitters(definition), definition["added_tokens"]
    kinds = [step["type"] for step in steps]
    splits = [(step["behavior"], step["invert"]) for step in steps if step["type"] == "Split"]
    return (
        "merges" in model
        and not any(map(model.get, ("dropout", "continuing_subword_prefix", "end_of_word_suffix")))
        and keeps_nfc_text(definition)
        and kinds in (["Split"] * len(splits) + ["ByteLevel"], ["Digits", "ByteLevel"])
        and set(splits) <= {("Isolated", False), ("Removed", True)}
        and steps[-1].get("use_regex", True) != bool(splits)
        and not steps[-1].get("add_prefix_space")
        and not any(token["single_word"] or token["lstrip"] or token["rstrip"] for token in added)
    )


def _keeps_digits_apart(definition: dict[str, Any], vocabulary: dict[str, int]) -> bool:
    return (
        _splitters(definition)[0]["individual_digits"]
        and definition["normalizer"] is None
        and all(re.fullmatch("[!-~]+", token["content"]) for token in definition["added_tokens"])
        and not any(len(token) > 1 for token in filter(_ASCII_DIGIT.search, vocabulary))
    )
