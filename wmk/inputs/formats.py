"""Tells a text file's format from its name and its start. A new format is one line in `FORMATS`."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from wmk.inputs.json_formats import read_events, read_json, read_json_lines
from wmk.inputs.record import Record
from wmk.inputs.shapes import TEXT_FIELDS, find_documents
from wmk.inputs.tables import read_csv
from wmk.inputs.text_source import TextSource

FORMATS: dict[str, Callable[[TextSource, str | None], Iterator[Record]]] = {
    "jsonl": lambda source, _: read_json_lines(source),
    "json": lambda source, _: read_json(source),
    "events": lambda source, _: read_events(source),
    "csv": read_csv,
    "tsv": lambda source, field: read_csv(source, field, tabs=True),
}
_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".sse": "events",
    ".csv": "csv",
    ".tsv": "tsv",
}
_SAYS_NOTHING = ("", ".log", ".out")
_EVENT_STREAM = re.compile(
    r"\s*(?:HTTP/[\d.]+ .*\n(?:[\w-]+:.*\n)*)?(?:(?::|event:|id:|retry:).*\n|\r?\n)*data: ?\{"
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_CSV_HEADER = re.compile(
    rf'(?=.*[,\t;])(?:"?+\w*"?[,\t;])*"?(?:{"|".join(TEXT_FIELDS)})"?(?:[,\t;]"?+\w*"?)*\r?\n',
    re.IGNORECASE,
)


def format_of(name: str, head: str, field: str | None) -> str | None:
    """A name in `FORMATS`, or None for plain text."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    named = _BY_SUFFIX.get(suffix)
    if named in ("csv", "tsv", "events"):
        return named
    if _EVENT_STREAM.match(head[:8192]):
        return "events"
    # With a name such as .txt, JSON may be what the model wrote, so it must look like a record.
    nameless = suffix in _SAYS_NOTHING or field is not None
    opening = [line.rstrip() for line in re.split(r"[\r\n]\s*", head.strip(), maxsplit=3)[:3]]
    if named or (_JSON_START.match(head) and (nameless or _is_record(_first(head)))):
        return _json_layout(head, opening[0], named)
    if nameless and len(opening) == 3 and all(_is_record(_parsed(line)) for line in opening[1:]):
        return "jsonl"  # its first line is damaged
    return "csv" if nameless and _CSV_HEADER.match(head[:4096]) else None


def _json_layout(head: str, first_line: str, named: str | None) -> str:
    """Lines are the better guess where both fit, since a bad one then spoils no other."""
    if first_line.startswith("["):
        return "json" if named != "jsonl" or _JSON_START.match(head) else "jsonl"
    if _parsed(first_line) is not None:
        return "jsonl"
    return "json" if _first(head) is not None or first_line == "{" else named or "jsonl"


def _parsed(text: str) -> Any:
    try:
        return json.JSONDecoder().raw_decode(text)[0]
    except (ValueError, RecursionError):
        return None


def _first(head: str) -> Any:
    return _parsed(head.lstrip().removeprefix("[").lstrip())


def _is_record(value: Any) -> bool:
    try:
        return isinstance(value, dict) and bool(find_documents(value))
    except (ValueError, TypeError, AttributeError, KeyError, OverflowError):
        if isinstance(value, dict) and isinstance(value.get("error"), dict):
            return "message" in value["error"]  # what a refused request leaves in its file
        return isinstance(value, dict) and bool(
            value.keys() & {"custom_id", "token_ids", "choices"}
        )
