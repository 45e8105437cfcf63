"""Keys as they are written: in a file, and in hex with no 0x, as SGLang's, where "42" is 66."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from wmk.core.errors import WmkError
from wmk.core.secrets import looks_like_key
from wmk.schemes.keys import Key, KeyLike, parse_key

T = TypeVar("T")

_LONG_NUMBER = re.compile("[0-9a-f]{10}|[0-9]{6}", re.IGNORECASE)
_LARGEST_KEY_FILE = 1 << 16
KEY_FORMATS = ("decimal", "hex")
_HEX_KEY = re.compile(r"(?:0x)?[0-9a-f]{1,16}", re.IGNORECASE)
_START_OF_BARE_DIGITS = re.compile(r"\b(?!0x)(?=[0-9a-f])", re.IGNORECASE)


def is_hex_key(value: object) -> bool:
    return isinstance(value, str) and bool(_HEX_KEY.fullmatch(value))


def key_in_format(given: KeyLike, key_format: str) -> Key:
    """The format says how digits with no 0x are read. A key that is a number already has none."""
    if key_format == "hex" and isinstance(given, str):
        return parse_key(_START_OF_BARE_DIGITS.sub("0x", given))
    return parse_key(given)


def key_readings(given: KeyLike) -> dict[str, Key]:
    """By format, each different key that was perhaps meant."""
    text = given if isinstance(given, str) else ",".join(map(str, parse_key(given).numbers))
    readings: dict[str, Key] = {}
    errors = []
    for key_format in KEY_FORMATS:
        try:
            if (key := key_in_format(text, key_format)) not in readings.values():
                readings[key_format] = key
        except WmkError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return readings


def read_key_file(path: Path, parse: Callable[[str], T]) -> T:
    # A key typed where its file's name belongs must not be echoed.
    suspect = looks_like_key(path.name) or _LONG_NUMBER.search(path.name)
    shown = "that was named" if suspect and not os.path.exists(path) else path
    try:
        with path.open(encoding="utf-8-sig") as file:
            return parse(file.read(_LARGEST_KEY_FILE))
    except OSError as error:
        cause = f"{error.strerror}; check the path, or make a key with wmk init"
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except WmkError as error:
        cause = str(error)
    raise WmkError(f"cannot read the key file {shown}: {cause}")
