"""Tells a text file's format from its name and its start. A new format is one line in `FORMATS`."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from wmk.inputs.formats.csv import read_csv
from wmk.inputs.formats.json import read_events, read_json, read_json_lines
from wmk.inputs.formats.log import RECORDS_THAT_TELL, Survey, read_log, survey
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.contents import is_record
from wmk.inputs.records.record import Record
from wmk.inputs.records.table import TEXT_FIELDS

FORMATS: dict[str, Callable[[TextSource, ReadOptions], Iterator[Record]]] = {
    "jsonl": lambda source, _: read_json_lines(source),
    "json": lambda source, _: read_json(source),
    "events": lambda source, _: read_events(source),
    "log": lambda source, options: read_log(source, options.field),
    "csv": read_csv,
    "tsv": lambda source, options: read_csv(source, options, tabs=True),
}
_COMPRESSED = re.compile(r"\.(?:gz|xz|bz2|zst)$")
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
    r"\s*+(?:HTTP/[\d.]+ .*\n(?:[\w-]+:.*\n)*)?(?:(?::|event:|id:|retry:).*\n|\r?\n)*data: ?\{"
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_CSV_HEADER = re.compile(
    rf'(?=.*[,\t;])(?:"?+\w*"?[,\t;])*"?(?:{"|".join(TEXT_FIELDS)}|content)"?(?:[,\t;]"?+\w*"?)*\r?\n',
    re.IGNORECASE,
)


def _suffix(name: str) -> str:
    """A rotated log, such as `calls.log.1`, is named as it was before."""
    path = PurePath(_COMPRESSED.sub("", name.lower()))
    rotated = path.suffix[1:].isdecimal() and PurePath(path.stem).suffix in (*_BY_SUFFIX, ".log")
    return PurePath(path.stem).suffix if rotated else path.suffix


def is_named_as_prose(name: str) -> bool:
    """Whether JSON in a file of this name, such as `.txt`, may be what a model wrote."""
    return _suffix(name) not in (*_BY_SUFFIX, *_SAYS_NOTHING)


def format_of(name: str, head: str, field: str | None) -> str | None:
    """A name in `FORMATS`, or None for plain text."""
    suffix = _suffix(name)
    named = _BY_SUFFIX.get(suffix)
    if named in ("csv", "tsv", "events"):
        return named
    if _EVENT_STREAM.match(head[:8192]):
        return "events"
    # With a name such as .txt, JSON may be what the model wrote, so it must look like a record.
    nameless = suffix in _SAYS_NOTHING or field is not None
    opening = [line.rstrip() for line in re.split(r"[\r\n]\s*", head.strip(), maxsplit=3)[:3]]
    if named or (_JSON_START.match(head) and (nameless or is_record(_first(head)))):
        return _json_layout(head, opening[0], named)
    may_be_cut = nameless and len(opening) == 3 and opening[0].endswith("}")
    if may_be_cut and all(is_record(_parsed(line)) for line in opening[1:]):
        return "jsonl"  # its first line is damaged
    if nameless and _CSV_HEADER.match(head[:4096]):
        return "csv"
    return "log" if nameless and survey_of(name, head, field).is_log else None


def survey_of(name: str, text: str, field: str | None) -> Survey:
    return survey(text, field, named_as_log=_suffix(name) == ".log")


def is_settled(name: str, lines: str, field: str | None) -> bool:
    """Whether the first lines of a pipe show its format, whatever follows them."""
    kind, text = format_of(name, lines, field), lines.lstrip()
    if kind == "jsonl":
        # Pretty-printed JSON that has not all arrived can look like a damaged line.
        whole_line = _parsed(text.partition("\n")[0]) is not None
        return whole_line or (text.count("\n") >= 3 and not text.startswith(("{", "[")))
    if kind in ("csv", "tsv"):
        return bool(_CSV_HEADER.match(lines[:4096]))
    if kind == "log":
        seen = survey_of(name, lines, field)
        return seen.is_stamped or len(seen.records) >= RECORDS_THAT_TELL
    return kind == "events" or (kind == "json" and _first(lines) is not None)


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
