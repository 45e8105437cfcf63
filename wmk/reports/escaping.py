"""Keeps scanned text as text, wherever it is shown."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

# Controls, direction overrides, line separators, and what XML and UTF-8 cannot hold.
_ACTIVE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_ACTIVE_IN_LINE = re.compile(f"[{_ACTIVE}\t\n]")
_ACTIVE_IN_TEXT = re.compile(f"[{_ACTIVE}]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_ENCODER = msgspec.json.Encoder()


def _spelled(found: re.Match[str]) -> str:
    return found.group().encode("unicode_escape").decode()


def inert_line(text: object) -> str:
    """One line that can neither steer a terminal nor break an XML file."""
    return _ACTIVE_IN_LINE.sub(_spelled, str(text))


def inert_text(text: str) -> str:
    """The same, but with its lines and tabs."""
    return _ACTIVE_IN_TEXT.sub(_spelled, text.replace("\r\n", "\n").replace("\r", "\n"))


def to_json(value: Any) -> str:
    """JSON on one line, in ASCII, so that it is as inert as the rest."""
    try:
        encoded = _ENCODER.encode(value)
    except UnicodeError:  # a lone surrogate
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
    return (
        encoded.decode()
        if encoded.isascii()
        else json.dumps(json.loads(encoded), separators=(",", ":"))
    )


def to_json_lines(values: Sequence[Any]) -> str:
    """The same for each, in one call where all is ASCII."""
    with suppress(UnicodeError):
        return _ENCODER.encode_lines(values).decode("ascii")
    return "".join(to_json(value) + "\n" for value in values)


def spreadsheet_text(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    guard = "'" if text.lstrip().startswith(_FORMULA_STARTS) else ""
    return guard + inert_line(text)
