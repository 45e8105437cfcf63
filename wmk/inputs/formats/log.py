"""A program's log, in which records stand behind prefixes and among other lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.formats.json import stray_text
from wmk.inputs.formats.log_lines import Entry, entries
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.errors import TOO_LONG
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.literals import holds_literal
from wmk.inputs.records.prose import bring_spaces, is_prose, joined_pieces
from wmk.inputs.records.record import Record
from wmk.inputs.records.repeated_keys import check_repeated_keys

_EVENT_NAME = re.compile(r"\bevent: ?[\w.]++$")
_SENTENCE = re.compile(r"(?<!\S)(?:[^\W\d_]++[,;.'\u2019-]?+[^\W\d_]*+ ){10}|[^\x00-\x7f\W]{10}")
_LONGEST_PREFIX = 400
_CANNOT_READ = "a record that is cut short, or is not JSON or a plain Python literal"


def read_log(source: TextSource, options: ReadOptions) -> Iterator[Record]:
    """The records, and each stretch of other text."""
    stray: list[str] = []
    start = size = 0
    for entry in entries(source.lines(keep_blank=True), options.field):
        if isinstance(entry, Entry) and not (entry.values or entry.is_unreadable):
            if (stray or entry.text.strip()) and not _EVENT_NAME.search(entry.text):
                start, size = start if stray else entry.line, size + len(entry.text) + 1
                stray.append(entry.text)
            if size < limits.MAX_CHARACTERS // 2:
                continue
            entry = Entry(entry.line, "")
        yield from _other_text(source, stray, start, options)
        stray, size = [], 0
        if isinstance(entry, int):
            yield Record(None, entry, error=TOO_LONG)
            continue
        yield from entry_records(source, entry)
        if entry.is_unreadable:
            yield unreadable_record(source, entry, options)
        elif len(entry.rest) > _LONGEST_PREFIX or may_be_an_answer(entry.rest):
            yield from _other_text(source, [entry.rest], entry.line, options)
        elif options.scan_other_text and is_prose(entry.rest):
            yield Record(entry.rest, entry.line, entry.end, is_aside=True)
    yield from _other_text(source, stray, start, options)


def may_be_an_answer(text: str) -> bool:
    if _SENTENCE.search(text):
        return True
    leaves = Leaves()
    if holds_literal(text):
        leaves.add_contents(text)
    return any(bring_spaces(each) and joined_pieces(each) for each in leaves.columns.values())


def entry_records(source: TextSource, entry: Entry) -> Iterator[Record]:
    is_event, end = entry.prefix.rstrip().endswith("data:"), entry.end
    try:
        limits.check_nesting(entry.values, source.check(entry.text) if entry.values else "")
        for value, text in zip(entry.values, entry.sources, strict=False):  # [DONE] has no text
            with suppress(json.JSONDecodeError):  # Python's own dicts cannot repeat a key
                check_repeated_keys(value, text)
    except WmkError as error:
        yield Record(None, entry.line, end, error=error.note)
        return
    for value in entry.values:
        yield Record(value, entry.line, end, is_event=is_event)


def unreadable_record(source: TextSource, entry: Entry, options: ReadOptions) -> Record:
    """Escapes and field names can hide a mark, so a gate cannot rely on a scan of the line."""
    try:
        if options.unreadable_is_error:
            cause = f"this line holds {_CANNOT_READ}; log it with json.dumps, or remove it"
            raise WmkError(Note("unreadable_record", cause))
        said = f"This line holds {_CANNOT_READ}. It was read as plain text."
        note = caveat("unreadable_record", said)
        return Record(source.check(entry.rest), entry.line, entry.end, stray=True, note=note)
    except WmkError as error:
        return Record(None, entry.line, entry.end, error=error.note)


def _other_text(
    source: TextSource, lines: list[str], start: int, options: ReadOptions
) -> Iterator[Record]:
    """A program's own messages are no answers, and must not fail a gate for want of a mark."""
    for record in stray_text(source, lines, start):
        if not (record.stray and options.needs_answers):
            yield record
        elif options.where:
            yield Record(passed_over="filtered_records")
        else:
            yield record if may_be_an_answer(record.value) else Record(passed_over="other_records")
