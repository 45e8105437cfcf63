"""Records from JSON Lines, JSON files and captured event streams."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.record import END_OF_STREAM, Record
from wmk.inputs.text_source import TextSource

_decode_strictly = msgspec.json.Decoder().decode
_DECODER = json.JSONDecoder()
_NOT_SPACE = re.compile(r"[^ \t\r\n]")


def _why(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')}); mend or remove the record"
    return limits.TOO_DEEP if isinstance(error, RecursionError) else str(error)


def _decode(source: TextSource, text: str) -> Any:
    try:
        return _decode_strictly(text)
    except ValueError:
        # Python's own loggers write -Infinity and NaN, and files joined with cat keep their BOMs.
        return _DECODER.decode(source.check(text).removeprefix("\ufeff"))


def _parse_line(source: TextSource, number: int, line: str | None, skip: int = 0) -> Record:
    if line is None:
        return Record(None, number, error=limits.TOO_LONG)
    end = (number, len(line) + 1)
    try:
        value = _decode(source, line[skip:])
        limits.check_nesting(value, line)
    except (ValueError, RecursionError) as error:
        return Record(None, number, end, error=_why(error))
    return Record(value, number, end)


def read_json_lines(source: TextSource) -> Iterator[Record]:
    for number, line in source.lines():
        yield _parse_line(source, number, line)


def read_events(source: TextSource) -> Iterator[Record]:
    """The `data:` lines of server-sent events. Other lines are comments, names or HTTP headers."""
    for number, line in source.lines():
        if line is None or line.lstrip().startswith("{"):  # a refused request's body is bare
            yield _parse_line(source, number, line)
        elif line.startswith("data:") and (data := line[5:].strip()):
            done = data == "[DONE]"
            yield Record(END_OF_STREAM, number) if done else _parse_line(source, number, line, 5)


class _Window:
    """A position in a text of which only the part not yet parsed is held."""

    def __init__(self, source: TextSource) -> None:
        self._source, self._chunks = source, source.chunks()
        self._text, self._at = "", 0
        self.line = self.column = 1

    def _grow(self) -> bool:
        """Double what is held, so that a long value is parsed again only a few times."""
        parts = [self._text[self._at :]]
        added = 0
        for chunk in self._chunks:
            parts.append(chunk)
            added += len(chunk)
            if added >= len(parts[0]):
                break
        self._text, self._at = "".join(parts), 0
        return added > 0

    def skip(self, count: int) -> str:
        passed = self._text[self._at : self._at + count]
        self._at += count
        self.line += passed.count("\n")
        self.column = count - passed.rfind("\n") if "\n" in passed else self.column + count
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
        except WmkError as error:
            return Record(None, line, error=str(error))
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
        yield Record(None, window.line, error=f"{_why(error)}; the rest of the file was not read")
