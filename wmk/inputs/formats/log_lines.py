"""Tells what a line of a log holds: records behind a logger's prefix, or text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from wmk.inputs import limits
from wmk.inputs.records.extracted import first_object
from wmk.inputs.records.literals import python_literal
from wmk.inputs.records.logs.registry import KNOWN_FIELDS, is_record
from wmk.inputs.records.record import END_OF_STREAM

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


def entries(
    lines: Iterable[tuple[int, str | None]], field: str | None = None
) -> Iterator[Entry | int]:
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
