"""A program's log, in which records stand behind prefixes and among other lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.formats.json import stray_text
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.records.contents import KNOWN_FIELDS, is_record
from wmk.inputs.records.errors import TOO_LONG
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.literals import holds_literal, python_literal
from wmk.inputs.records.prose import bring_spaces, is_prose, joined_pieces
from wmk.inputs.records.record import END_OF_STREAM, Contents, Record, first_object
from wmk.inputs.records.repeated_keys import check_repeated_keys
from wmk.text.line_ends import normalised

_OBJECT_START = re.compile(r"""(?:\[\s*+)?\{\s*+["']""")
# What is left of a record that was cut, quoted, or printed as an SDK's objects.
_TRACE_OF_A_RECORD = re.compile(
    r"""["'](?:choices|candidates|messages)\\*+["']: ?\[(?!\])"""
    r"|\b(?:choices|candidates|content|outputs?)=\[[A-Z]\w*+\("
)
_ANY_OBJECT = re.compile(r"""\{\s*+\\?["']""")
_KNOWN_FIELD = re.compile(rf"""["'](?:{"|".join(sorted(KNOWN_FIELDS))})\\*+["'] ?:""")
_SDK_OBJECTS = re.compile(r"=\[[A-Z]\w*+\(")
_DONE = re.compile(r"data: ?\[DONE\]\s*+$")
_DECODER = json.JSONDecoder()
# A time, a level, or the name of a container.
_STAMP = re.compile(r"\d\d:\d\d:\d\d|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\b|^[\w.-]++ ++\| ")
_PRINTED_BY_PYTHON = re.compile(r"\[?(?:\w++\(|\{')")
RECORDS_THAT_TELL = 3  # fewer may be a model's answer in JSON, after a line of its own
_EVENT_NAME = re.compile(r"\bevent: ?[\w.]++$")
_SENTENCE = re.compile(r"(?<!\S)(?:[^\W\d_]++[,;.'\u2019-]?+[^\W\d_]*+ ){10}|[^\x00-\x7f\W]{10}")
_LONGEST_PREFIX = 400
_CANNOT_READ = "holds a record that is cut short, or is not JSON or a plain Python literal"
_READ_AS_TEXT = caveat("unreadable_record", f"This line {_CANNOT_READ}. It was read as plain text.")
_REFUSAL = Note(
    "unreadable_record", f"this line {_CANNOT_READ}; log it with json.dumps, or remove it"
)


class Entry(msgspec.Struct):
    """A line; or several, where an object was printed with indents."""

    line: int
    text: str
    values: list[Any] = []
    prefix: str = ""  # before the first value
    rest: str = ""  # all that is in no value
    is_known: bool = False  # a value is of a known shape, and does not only resemble one
    sources: list[str] = []  # the text of each value

    @property
    def is_unreadable(self) -> bool:
        return "[" in self.rest and bool(_TRACE_OF_A_RECORD.search(self.rest))

    @property
    def end(self) -> tuple[int, int]:
        return self.line + self.text.count("\n"), len(self.text) - self.text.rfind("\n")


def may_hold_records(text: str, field: str | None) -> bool:
    """Quick to deny, for prose and for most code."""
    has_objects = "{" in text and _ANY_OBJECT.search(text) and (field or _KNOWN_FIELD.search(text))
    return bool(has_objects or ("=" in text and _SDK_OBJECTS.search(text)))


def _entries(lines: Iterable[tuple[int, str | None]], field: str | None) -> Iterator[Entry | int]:
    """A number is that of a line past the limit. With a `field`, every object is a record."""
    held: list[str] = []
    start = size = 0
    for number, line in lines:
        if held:
            size += len(line or "")
            is_inside = line is not None and line.startswith((" ", "\t"))
            is_last = line is not None and line.startswith(("}", "]"))
            held += [line] if line and (is_inside or is_last) else []
            if not is_inside or size > limits.MAX_CHARACTERS:
                yield _entry(start, "\n".join(held), field)
                held = []
            if is_inside or is_last:
                continue
        if line is None:
            yield number
        elif line.endswith("{"):
            held, start, size = [line], number, len(line)
        else:
            yield _entry(number, line, field)
    if held:
        yield _entry(start, "\n".join(held), field)


def _entry(number: int, text: str, field: str | None) -> Entry:
    if "[DONE]" in text and (done := _DONE.search(text)):
        prefix = text[: done.start()]
        return Entry(number, text, [END_OF_STREAM], f"{prefix}data:", prefix, is_known=True)
    if "{" not in text or not (field or _KNOWN_FIELD.search(text)):
        return Entry(number, text, rest=text)
    values, sources, between = [], [], []
    at, taken, has_known = 0, 0, False
    while found := _OBJECT_START.search(text, at):
        value, at = _value_at(text, found.start())
        if value is None:
            break
        is_known = bool(field) or is_record(first_object(value) or value)
        has_known |= is_known
        if is_known or _TRACE_OF_A_RECORD.search(text, found.start(), at):
            values.append(value)
            sources.append(text[found.start() : at])
            between.append(text[taken : found.start()])
            taken = at
    rest = "".join(between) + text[taken:]
    return Entry(number, text, values, "".join(between[:1]), rest, has_known, sources)


def object_ending(line: str) -> tuple[Any, str]:
    """The line's first object, if it runs to the line's end, and the prefix before it."""
    if found := _OBJECT_START.search(line):
        value, end = _value_at(line, found.start())
        if end == len(line):
            return value, line[: found.start()]
    return None, line


def _value_at(text: str, start: int) -> tuple[Any, int]:
    """JSON or else a Python literal, and where it ends; or None."""
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        end = text.rfind("]" if text[start] == "[" else "}") + 1
    value = python_literal(text[start:end])
    return value, start if value is None else end


def read_log(source: TextSource, field: str | None) -> Iterator[Record]:
    """The records, and each stretch of other text."""
    stray: list[str] = []
    start = size = 0
    for entry in _entries(source.lines(keep_blank=True), field):
        if isinstance(entry, Entry) and not (entry.values or entry.is_unreadable):
            if (stray or entry.text.strip()) and not _EVENT_NAME.search(entry.text):
                start, size = start if stray else entry.line, size + len(entry.text) + 1
                stray.append(entry.text)
            if size < limits.MAX_CHARACTERS // 2:
                continue
            entry = Entry(entry.line, "")
        yield from _other_text(source, stray, start)
        stray, size = [], 0
        if isinstance(entry, int):
            yield Record(None, entry, error=TOO_LONG)
            continue
        yield from entry_records(source, entry)
        if entry.is_unreadable:
            yield unreadable_record(entry)
        elif len(entry.rest) > _LONGEST_PREFIX or may_be_an_answer(entry.rest):
            yield from _other_text(source, [entry.rest], entry.line)
        elif is_prose(entry.rest):
            yield Record(Contents([], Leaves.of(entry.rest), "aside"), entry.line, entry.end)
    yield from _other_text(source, stray, start)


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
        limits.check_nesting(
            entry.values, source.check(entry.text) if entry.values or entry.is_unreadable else ""
        )
        for value, text in zip(entry.values, entry.sources, strict=False):  # [DONE] has no text
            with suppress(json.JSONDecodeError):  # Python's own dicts cannot repeat a key
                check_repeated_keys(value, text)
    except WmkError as error:
        yield Record(None, entry.line, end, error=error.note)
        return
    for value in entry.values:
        yield Record(value, entry.line, end, is_event=is_event)


def unreadable_record(entry: Entry) -> Record:
    contents = Contents.of_text(entry.rest, "unreadable", _READ_AS_TEXT, _REFUSAL)
    return Record(contents, entry.line, entry.end)


def _other_text(source: TextSource, lines: list[str], start: int) -> Iterator[Record]:
    for record in stray_text(source, lines, start):
        if record.value and not may_be_an_answer(record.value.documents[0].text):
            record.value.kind = "chatter"
        yield record


class Survey(NamedTuple):
    """What tells a program's log from an essay or source file that quotes a record."""

    records: Sequence[Entry] = ()  # readable or not, other than those quoted as code
    is_stamped: bool = False
    is_log: bool = False


def survey(text: str, field: str | None, *, named_as_log: bool) -> Survey:
    if not may_hold_records(text, field):
        return Survey()
    records: list[Entry] = []
    written: list[str] = []
    fenced = False
    for entry in _entries(enumerate(normalised(text).split("\n"), 1), field):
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
