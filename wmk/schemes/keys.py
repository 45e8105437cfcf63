"""Secret keys, which never show in a message, a repr or a traceback."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from wmk.core.errors import WmkError

_NUMBER = re.compile(r"0x[0-9a-f]{1,64}|[0-9]{1,64}", re.IGNORECASE)
_LARGEST_KEY_FILE = 1 << 16
_HOW_TO_WRITE = (
    "a key is a whole number from 0 to 2^64 - 1, in decimal or 0x hex, with commas between the "
    "keys of a list"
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
    if not numbers or not all(0 <= number < 2**64 for number in numbers):
        raise WmkError(f"the key is out of range: {_HOW_TO_WRITE}")
    return Key(numbers)


def _number(part: object) -> int:
    if isinstance(part, str) and _NUMBER.fullmatch(part.removeprefix("-")):
        return int(part, 16 if "x" in part.lower() else 10)
    if hasattr(part, "__index__") and not isinstance(part, bool):
        return operator.index(part)
    raise WmkError(f"the key is not a number: {_HOW_TO_WRITE}")


def read_key_file(path: Path) -> Key:
    # A key typed where its file's name belongs must not be echoed.
    shown = "that was named" if _NUMBER.fullmatch(path.name.split(",")[0]) else path
    try:
        with path.open(encoding="utf-8-sig") as file:
            return parse_key(file.read(_LARGEST_KEY_FILE))
    except OSError as error:
        cause = f"{error.strerror}; check the path, or make a key with wmk init"
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except WmkError as error:
        cause = str(error)
    raise WmkError(f"cannot read the key file {shown}: {cause}")
