"""Tells a program's log from an essay or source file that quotes a record."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wmk.inputs.formats.log_lines import Entry, entries, may_hold_records
from wmk.text.line_ends import normalised

RECORDS_THAT_TELL = 3  # fewer may be a model's answer in JSON, after a line of its own

# A time, a level, or the name of a container.
_STAMP = re.compile(r"\d\d:\d\d:\d\d|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\b|^[\w.-]++ ++\| ")
_PRINTED_BY_PYTHON = re.compile(r"\[?(?:\w++\(|\{')")


@dataclass(frozen=True)
class Survey:
    records: Sequence[Entry] = ()  # readable or not, other than those quoted as code
    is_stamped: bool = False
    is_log: bool = False


def survey(text: str, field: str | None, *, named_as_log: bool) -> Survey:
    if not may_hold_records(text, field):
        return Survey()
    records: list[Entry] = []
    written: list[str] = []
    fenced = False
    for entry in entries(enumerate(normalised(text).split("\n"), 1), field):
        if isinstance(entry, int) or not entry.text:
            continue
        written.append(entry.text)
        fenced ^= entry.text.lstrip().startswith(("```", "~~~"))
        holds_record = entry.values or entry.is_unreadable
        if holds_record and (named_as_log or not (fenced or _is_in_code_or_a_sentence(entry))):
            records.append(entry)
    is_stamped = any(has_stamp(entry.text) for entry in records) and (
        2 * sum(map(has_stamp, written)) > len(written)
    )
    is_log = named_as_log or is_stamped or _are_most_of(records, len(text))
    return Survey(records, is_stamped, bool(records) and is_log)


def _lead(line: str) -> str:
    return line[:200].partition("{")[0]


def has_stamp(line: str) -> bool:
    return bool(_STAMP.search(_lead(line)))


def _is_in_code_or_a_sentence(entry: Entry) -> bool:
    is_followed = bool(entry.values and entry.rest.removeprefix(entry.prefix).strip())
    return (is_followed or " = " in _lead(entry.text)) and not has_stamp(entry.text)


def _are_most_of(records: list[Entry], size: int) -> bool:
    known = [entry for entry in records if entry.is_known]
    printed = [e for e in records if not e.values and _PRINTED_BY_PYTHON.match(e.text)]
    are_enough = bool(printed) or len(known) >= RECORDS_THAT_TELL
    return are_enough and 2 * sum(len(entry.text) for entry in known + printed) > size
