"""Byte-level BPE through `fastokens`, for the tokenizers on which it gives `tokenizers`' ids."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import tokenizers

from wmk.core.arrays import Bools, offsets_of
from wmk.core.batch import TokenBatch
from wmk.text.definition import bpe_vocabulary, keeps_nfc_text, steps_of
from wmk.text.restoring.ascii import beyond_ascii

Encode = Callable[[Sequence[str]], TokenBatch]

_ASCII_DIGIT = re.compile("[0-9]")
_MAYBE_NUMERAL_OR_SPACE = re.compile("[^\x00-\x84\xc0-\u024f\u2010-\u2027]")
# The first byte of such a character in UTF-8, as a byte-level vocabulary spells it. The dashes
# and quotes from U+2010 to U+2027 are let off where the token holds all three of their bytes.
_ITS_FIRST_BYTE = re.compile("[\xc2\xca-\xf4](?!(?<=\xe2)\u0122[\u0132-\u0142\xa1-\xa7])")
_BYTE_LEVEL_SPACES = tuple("\u0120\u0109\u010a\u010b\u010c\u010d")


class ByteLevelEncoder:
    def __init__(self, definition: dict[str, Any], oracle: Encode) -> None:
        import fastokens

        self._oracle = oracle
        plain = {"truncation": None, "padding": None, "post_processor": None}
        self._native = fastokens.Tokenizer.from_json_str(
            msgspec.json.encode(definition | plain).decode()
        )

    def encode(self, texts: Sequence[str]) -> TokenBatch:
        try:
            ids, offsets = self._native.encode_batch_flat(list(texts))
        except ValueError:  # such as a byte that the vocabulary lacks, which `tokenizers` drops
            return self._oracle(texts)
        return TokenBatch(
            np.frombuffer(bytearray(ids), "<u4"), np.frombuffer(offsets, "<u8").astype(np.int64)
        )


class _DigitSplittingEncoder(ByteLevelEncoder):
    """For tokenizers that isolate each digit first, such as SmolLM2's and StarCoder's.

    That step would cost `fastokens` its quick scanner, and most of its speed. As no token joins a
    digit to anything, the step matters only after two spaces and around numerals outside ASCII.
    So texts are encoded without it, and the few with such places are cut there and done again.
    """

    def __init__(
        self, definition: dict[str, Any], vocabulary: dict[str, int], oracle: Encode
    ) -> None:
        super().__init__(definition, oracle)
        size = max(*vocabulary.values(), *(t["id"] for t in definition["added_tokens"])) + 1
        self._is_digit, self._ends_in_space, self._needs_a_look = np.zeros((3, size), np.bool_)
        self._is_digit[[vocabulary[digit] for digit in "0123456789"]] = True
        rare = [i for token, i in vocabulary.items() if _ITS_FIRST_BYTE.search(token)]
        self._needs_a_look[rare] = True
        self._needs_a_look |= self._is_digit
        spaced = [i for token, i in vocabulary.items() if token.endswith(_BYTE_LEVEL_SPACES)]
        self._ends_in_space[spaced] = True

    def encode(self, texts: Sequence[str]) -> TokenBatch:
        batch = super().encode(texts)
        places = np.flatnonzero(self._needs_a_look.take(batch.ids))
        is_digit = self._is_digit[batch.ids[places]]
        digits = places[is_digit & (places >= 2)]
        spaced: Bools = self._ends_in_space[batch.ids[digits - 1]]
        spaced &= self._ends_in_space[batch.ids[digits - 2]]
        redo = dict.fromkeys(batch.sequences_at(digits[spaced]), "")
        for index in batch.sequences_at(places[~is_digit]):
            if rare := set(_MAYBE_NUMERAL_OR_SPACE.findall(beyond_ascii(texts[index]))):
                numerals = "".join(sorted(filter(_is_numeral, rare)))
                if numerals or any(map(str.isspace, rare)):
                    redo[index] = numerals
        if not redo:
            return batch
        cut = {index: _cut(texts[index], numerals) for index, numerals in sorted(redo.items())}
        pieces = super().encode([piece for parts in cut.values() for piece in parts])
        redone = pieces.offsets[offsets_of([len(parts) for parts in cut.values()])]
        lengths, spliced, kept_from = np.diff(batch.offsets), [], 0
        lengths[list(cut)] = np.diff(redone)
        for index, (start, end) in zip(cut, pairwise(redone), strict=True):
            spliced += [batch.ids[kept_from : batch.offsets[index]], pieces.ids[start:end]]
            kept_from = batch.offsets[index + 1]
        return TokenBatch(np.concatenate([*spliced, batch.ids[kept_from:]]), offsets_of(lengths))


def _cut(text: str, numerals: str) -> list[str]:
    """Isolate each of `numerals`, and each ASCII digit that follows two spaces."""
    return re.split(rf"([0-9{numerals}])(?:(?<=\s\s[0-9])|(?<![0-9]))", text)


@cache
def _is_numeral(character: str) -> bool:
    """Asks `tokenizers`, whose Unicode tables may be newer than Python's."""
    return len(tokenizers.pre_tokenizers.Digits(True).pre_tokenize_str("a" + character)) == 2


def is_byte_level(definition: dict[str, Any]) -> bool:
    """Whether the tokenizer is of a kind that is known to match."""
    model, steps = definition["model"], steps_of(definition["pre_tokenizer"], "pretokenizers")
    added = definition["added_tokens"]
    return (
        "merges" in model
        and not model.get("dropout")
        and keeps_nfc_text(definition)
        and [step.get("type") for step in steps[-1:]] == ["ByteLevel"]
        and not steps[-1].get("add_prefix_space")
        and not any(token["single_word"] or token["lstrip"] or token["rstrip"] for token in added)
    )


def byte_level_encoder(definition: dict[str, Any], oracle: Encode) -> ByteLevelEncoder:
    """For a tokenizer that `is_byte_level`."""
    steps = steps_of(definition["pre_tokenizer"], "pretokenizers")
    if (
        [step.get("type") for step in steps] == ["Digits", "ByteLevel"]
        and steps[0]["individual_digits"]
        and steps[1].get("use_regex", True)
        and definition["normalizer"] is None
        and all(re.fullmatch("[!-~]+", token["content"]) for token in definition["added_tokens"])
    ):
        vocabulary = bpe_vocabulary(definition)
        if not any(len(token) > 1 for token in filter(_ASCII_DIGIT.search, vocabulary)):
            unsplit = definition | {"pre_tokenizer": steps[1]}
            return _DigitSplittingEncoder(unsplit, vocabulary, oracle)
    return ByteLevelEncoder(definition, oracle)
