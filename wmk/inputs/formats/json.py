"""Records from JSON Lines, JSON files and captured event streams."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.records.errors import TOO_DEEP, TOO_LONG
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import END_OF_STREAM, Contents, Record
from wmk.inputs.records.repeated_keys import check_repeated_keys

_decode_strictly = msgspec.json.Decoder().decode
_DECODER = json.JSONDecoder()
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_EVENT_FIELD = re.compile(r":.{0,99}$|(?:event|id|retry): ?\S*$")
# A logger may put a time or an indent before an event.
_DATA = re.compile(r'\s*+\{|.{0,64}data: ?(?:\{"|\[DONE\])')
_CURL_TRACE = re.compile(r"[*<>](?: |$)")
# A header's name has a dash or its value is short, which a sentence such as "Note: ..." is not.
_HTTP_HEADER = re.compile(r"HTTP/|\w++-[\w-]++:|\w++:.{0,80}$")
_PARSED_AT_ONCE = 1 << 16
_SPACE, _QUOTE = ord(" "), ord('"')  # JSON's other white space comes before both
_STRAY = caveat("stray_text", "This text stands outside the file's records.", "see --input-format")


def _why(error: Exception) -> Note:
    if isinstance(error, WmkError):
        return error.note
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at")
        return Note("bad_json", f"not valid JSON ({cause}); mend or remove the record")
    return TOO_DEEP if isinstance(error, RecursionError) else Note("bad_json", str(error))


def _decode(source: TextSource, text: str) -> Any:
    try:
        return _decode_strictly(text)
    except ValueError:
        return _DECODER.decode(source.check(text))  # Python's own loggers write -Infinity and NaN


def parse_line(
    source: TextSource, number: int, line: str | None, skip: int = 0, *, is_event: bool = False
) -> Record:
    if line is None:
        return Record(None, number, error=TOO_LONG)
    end = (number, len(line) + 1)
    text = line[skip:].removeprefix("\ufeff")  # files joined with cat keep their BOMs
    try:
        value = _decode(source, text)
        limits.check_nesting(value, text)
        check_repeated_keys(value, text)
    except (ValueError, RecursionError) as error:
        return Record(None, number, end, error=_why(error))
    return Record(value, number, end, is_event=is_event)


def read_json_lines(source: TextSource) -> Iterator[Record]:
    for number, line in source.lines():
        yield parse_line(source, number, line)


def read_json_block(data: bytes, encoding: str, first_line: int) -> Iterator[Record]:
    """What `read_json_lines` gives, parsed straight from UTF-8, which `encoding` must name."""
    is_plain = data.endswith(b"\n") and b"\r" not in data and not data.startswith(codecs.BOM_UTF8)
    if not is_plain or len(data) > limits.MAX_CHARACTERS:
        yield from read_json_lines(TextSource(io.BytesIO(data), encoding, first_line=first_line))
        return
    lines, as_text = io.BytesIO(data).readlines(), TextSource(io.BytesIO(), encoding)
    for number, line, end, keys, lists in zip(count(first_line), lines, *_measured(data, lines)):
        try:
            value = _decode_strictly(line)
            if keys + lists >= limits.MAX_NESTING:
                limits.check_nesting(value, line)
            if type(value) is not dict or len(value) < keys:
                check_repeated_keys(value, line)
        except (ValueError, RecursionError):
            if (text := line[:-1].decode(errors="surrogateescape")).strip():
                yield parse_line(as_text, number, text)
        else:
            yield Record(value, number, (number, end))


def _measured(data: bytes, lines: list[bytes]) -> list[list[int]]:
    """Of each line: its characters, and the most keys and lists that it can have."""
    sizes = np.array(list(map(len, lines)))

    def in_each_line(positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.diff(np.searchsorted(positions, sizes.cumsum()), prepend=0)

    values = np.frombuffer(data, np.int8)
    continuations = np.flatnonzero(values < -0x40)
    colons = np.flatnonzero(values == ord(":"))
    last, earlier = (values.take(colons - back, mode="clip") for back in (1, 2))
    # A key's quote stands before its colon, perhaps with white space between, which "a : b" lacks.
    after_keys = colons[(last == _QUOTE) | ((last <= _SPACE) & (earlier <= _QUOTE))]
    lists = np.flatnonzero(values == ord("["))
    counts = sizes - in_each_line(continuations), in_each_line(after_keys), in_each_line(lists)
    return [each.tolist() for each in counts]


def read_events(source: TextSource) -> Iterator[Record]:
    """The `data:` lines of server-sent events, and any prose that stands between them."""
    stray: list[str] = []
    start = size = 0
    before_events = source.first_line == 1
    for number, line in source.lines(keep_blank=True):
        if line is None or line.startswith("data:") or _DATA.match(line):
            yield from stray_text(source, stray, start)
            stray, size, before_events = [], 0, False
            yield from _event(source, number, line)
        elif not (_EVENT_FIELD.match(line) or (before_events and _CURL_TRACE.match(line))):
            is_header = _HTTP_HEADER.match(line) and (not stray or line.startswith("HTTP/"))
            if (stray or line.strip()) and not is_header and size <= limits.MAX_CHARACTERS:
                start, size = start if stray else number, size + len(line) + 1
                stray.append(line)
    yield from stray_text(source, stray, start)


def _event(source: TextSource, number: int, line: str | None) -> Iterator[Record]:
    if line is None or line.lstrip().startswith("{"):  # a refused request's body is bare
        yield parse_line(source, number, line, is_event=True)
        return
    start = line.index("data:") + len("data:")
    if (data := line[start:].strip()) == "[DONE]":
        yield Record(END_OF_STREAM, number)
    elif data:
        yield parse_line(source, number, line, start, is_event=True)


def stray_text(source: TextSource, lines: list[str], start: int) -> Iterator[Record]:
    if lines and is_prose(text := "\n".join(lines).rstrip()):
        end = (start + text.count("\n"), len(text) - text.rfind("\n"))
        try:
            yield Record(Contents.of_text(source.check(text), "stray", _STRAY), start, end)
        except WmkError as error:
            yield Record(None, start, end, error=error.note)


class _Window:
    """A position in a text of which only the part not yet parsed is held."""

    def __init__(self, source: TextSource) -> None:
        self._source, self._chunks = source, source.chunks()
        self._text, self._at = "", 0
        self.line, self.column = source.first_line, 1

    def _grow(self) -> bool:
        """Double what is held of a long value, so that it is parsed again only a few times."""
        parts = [self._text[self._at :]]
        added = 0
        for chunk in self._chunks:
            parts.append(chunk)
            added += len(chunk)
            if added >= len(parts[0]) or len(parts[0]) < _PARSED_AT_ONCE:
                break
        self._text, self._at = "".join(parts), 0
        return added > 0

    def skip(self, size: int) -> str:
        passed = self._text[self._at : self._at + size]
        self._at += size
        self.line += passed.count("\n")
        self.column = size - passed.rfind("\n") if "\n" in passed else self.column + size
        return passed

    def next_mark(self) -> str:
        """Move to the next character that is not white space; empty at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self.skip(len(self._text) - self._at)
            if not self._grow():
                return ""
        self.skip(found.start() - self._at)
        return found.group()

    def record(self) -> Record:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if len(self._text) - self._at > limits.MAX_CHARACTERS:
                    raise WmkError(limits.TOO_LONG) from None
                if not (cut_short and self._grow()):
                    raise
        line, raw = self.line, self.skip(end - self._at)
        try:
            limits.check_nesting(value, self._source.check(raw))
            check_repeated_keys(value, raw)
        except WmkError as error:
            return Record(None, line, error=error.note)
        return Record(value, line, (self.line, self.column))


def read_json(source: TextSource) -> Iterator[Record]:
    """Values one after another. An array gives its items, without being held whole."""
    window = _Window(source)
    try:
        while mark := window.next_mark():
            if mark != "[":
                yield window.record()
                continue
            window.skip(1)
            while (mark := window.next_mark()) != "]":
                yield window.record()
                if (mark := window.next_mark()) == ",":
                    window.skip(1)
                elif mark != "]":
                    raise json.JSONDecodeError("Expecting ',' or ']'", "", 0)
            window.skip(1)
    except (ValueError, RecursionError) as error:
        cause = Note("bad_json", f"{_why(error)}; the rest of the file was not read")
        yield Record(None, window.line, error=cause)
