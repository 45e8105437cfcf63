"""Refuses JSON in which a repeated key would hide text, since parsers keep only the last value."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.records.leaves import strings
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import Fields
from wmk.inputs.records.table import names_bookkeeping

_ID_FIELDS = ("token_ids", "output_ids", "tokens")
_FEWEST_UNNAMED_IDS = 16  # a shorter list of numbers under another name is taken for a label
# A stream's pieces are short, and a role decides whether a turn is read at all.
_MESSAGE_FIELDS = ("text", "content", "response", "delta", "parts", "role")
_encode = msgspec.json.Encoder().encode


def check_repeated_keys(value: Any, source: str | bytes) -> None:
    """`source` is the JSON that `value` came from. Loggers may repeat labels such as the time."""
    colons = source.count(":") if isinstance(source, str) else source.count(b":")
    if type(value) is dict and len(value) == colons:
        return
    with suppress(UnicodeEncodeError):  # half of a surrogate pair
        if _encode(value).count(b":") == colons:  # a member that was dropped takes its colon along
            return
    json.loads(source, object_pairs_hook=checked_object)


def checked_object(members: list[tuple[str, Any]]) -> Fields:
    kept = dict(members)
    for name, value in members if len(kept) < len(members) else ():
        if value != kept[name] and (remedy := _remedy(name, value, kept[name])):
            key = json.dumps(name[:40])
            cause = f"the key {key} is repeated with another value, which hides the earlier one"
            raise WmkError(Note("repeated_key", cause, remedy))
    return kept


def _remedy(name: str, hidden: Any, kept: Any) -> str | None:
    """None if nothing that could be marked is lost."""
    if isinstance(hidden, str) and names_bookkeeping(name):
        return None
    kept_texts = {text for _, text in strings(kept)}
    lost = [(path, text) for path, text in strings(hidden, name) if text and text not in kept_texts]
    if any(is_prose(text) for _, text in lost):
        return "keep one of them, or scan both with --input-format text --locate"
    is_piece = not any(map(is_prose, kept_texts)) and any(_is_of_a_message(p) for p, _ in lost)
    return "keep one of them" if is_piece or holds_ids(name, hidden) else None


def _is_of_a_message(path: str) -> bool:
    return path.rpartition(".")[2].partition("[")[0] in _MESSAGE_FIELDS


def holds_ids(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(holds_ids(*member) for member in value.items())
    if not isinstance(value, list):
        return False
    if set(map(type, value)) == {int}:
        return name in _ID_FIELDS or len(value) >= _FEWEST_UNNAMED_IDS
    return any(holds_ids(name, item) for item in value)
