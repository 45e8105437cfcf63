"""Secret keys, which never show in a message, a repr or a traceback."""

import hashlib
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.errors import WmkError

_NUMBER = re.compile(r"0x[0-9a-f]{1,64}|[0-9]{1,64}", re.IGNORECASE)
_HOW_TO_WRITE = (
    "a key is a whole number from 0 to 2^64 - 1, in decimal or 0x hex, with commas between the "
    "keys of a list; a layer's key may also be negative, down to -2^63"
)


@dataclass(frozen=True, slots=True)
class Key:
    """One number, or one for each layer."""

    numbers: tuple[int, ...] = field(repr=False)

    def __getitem__(self, index: int) -> int:
        return self.numbers[index]


KeyLike: TypeAlias = int | str | Sequence[int] | Key


def parse_key(given: KeyLike) -> Key:
    if isinstance(given, Key):
        return given
    if isinstance(given, str):
        parts: Sequence[object] = re.split(r"\s*,\s*|\s+", given.strip().strip("[],").strip())
    else:
        parts = given if isinstance(given, list | tuple) else [given]
    numbers = tuple(map(_number, parts))
    if not numbers or not all(-(2**63) <= number < 2**64 for number in numbers):
        raise WmkError(f"the key is out of range: {_HOW_TO_WRITE}")
    return Key(numbers)


def tagged_key(key: Key, tag: bytes) -> Key:
    """As vLLM derives a key for one purpose: the first 8 bytes of SHA-256(tag, key)."""
    if min(key.numbers) < 0:
        raise WmkError("the key is out of range: vLLM takes no negative key")
    return Key(tuple(tagged_keys(np.array(key.numbers, np.uint64), tag).view(np.uint64).tolist()))


def tagged_keys(keys: Array, tag: bytes) -> Ints:
    """The same for many keys, as the bits of int64s. With no tag, they stay as they are."""
    if not tag:
        return keys
    packed, derived = keys.view(np.uint64).astype(">u8").tobytes(), bytearray()
    for at in range(0, len(packed), 8):
        derived += hashlib.sha256(tag + packed[at : at + 8]).digest()[:8]
    return np.frombuffer(derived, ">i8").astype(np.int64)


def _number(part: object) -> int:
    if isinstance(part, str) and _NUMBER.fullmatch(part.removeprefix("-")):
        return int(part, 16 if "x" in part.lower() else 10)
    if hasattr(part, "__index__") and not isinstance(part, bool):
        return operator.index(part)
    raise WmkError(f"the key is not a number: {_HOW_TO_WRITE}")
