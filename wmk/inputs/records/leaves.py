"""The rule for records: every string is seen. It knows no maker and no shape.

1. Each string is taken with its path, less list indices. One that holds a literal is opened too.
2. A string of prose is a document.
3. Short strings that share a path are joined in order, and are a document if that makes prose.
   Nothing guesses whether they were one text, since unrelated strings cannot add up to a mark.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import msgspec

from wmk.inputs.records.literals import LIST_STARTS, decoded, holds_literal, quoted_strings
from wmk.inputs.records.prose import SHORTEST_PROSE, is_prose, joined_pieces

# In characters. Among much more than this, one marked reply would be drowned.
JOINED_LENGTH = 2048
JOINED_OVERLAP = 512  # so that a reply on the edge of two is mostly in one of them
_LONGEST_PIECE = 256  # prose shorter than this is weak alone, so it is joined as well
_MOST_COMPARED = 1 << 28  # characters searched in one record, for text that a shape has read
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_HOLDS_TEXT = frozenset({str, dict, list, tuple})
LITERAL_STARTS = ("{", *LIST_STARTS)


class Text(NamedTuple):
    path: str
    text: str
    is_syntax: bool = False  # a literal as it was written, whose strings are seen by themselves


@lru_cache(maxsize=4096)
def child_path(path: str, name: str) -> str:
    """As JMESPath spells it. A name that is a number or a text tells nothing, like an index."""
    if name.isdecimal() or len(name) >= SHORTEST_PROSE:
        step = "*"
    else:
        step = name if _IDENTIFIER.fullmatch(name) else json.dumps(name)
    return f"{path}.{step}" if path else step


def strings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, in order, after the expression that selects it."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for name, child in value.items():
            step = f'{path}."{name}"'.lstrip(".") if name.isdecimal() else child_path(path, name)
            yield from strings(child, step)
    elif isinstance(value, list) and not _HOLDS_TEXT.isdisjoint(map(type, value)):
        if text := joined_pieces(value):
            yield path, text
            return
        for position, child in enumerate(value):
            yield from strings(child, f"{path}[{position}]")


def joined_strings(value: Any) -> str:
    return "\n".join(text for _, text in strings(value) if text)


class Leaves(msgspec.Struct, eq=False):
    """Strings of a record, or of a stream's records, by path."""

    columns: dict[str, list[str]] = {}
    numbers: dict[str, int] = {}  # which may tell one stream's records from another's
    prompts: set[str] = set()  # the paths of the turns that were given to the model
    are_log_lines: bool = False

    @classmethod
    def of(cls, value: Any, path: str = "") -> "Leaves":
        leaves = cls()
        leaves.add(value, path)
        return leaves

    @classmethod
    def of_log_lines(cls, text: str) -> "Leaves":
        """They are scored as they stand, but may hold a literal anywhere."""
        return cls({"": [text]}, are_log_lines=True)

    def add(self, value: Any, path: str = "") -> None:
        kind = type(value)
        if kind is str:
            if value:
                self.columns.setdefault(path, []).append(value)
        elif kind is int:
            self.numbers[path] = value
        elif kind is dict:
            for name, child in value.items():
                if len(name) >= SHORTEST_PROSE:
                    self.add([name], path)
                self.add(child, child_path(path, name))
        elif kind in _HOLDS_TEXT and not _HOLDS_TEXT.isdisjoint(map(type, value)):
            for child in value:
                self.add(child, f"{path}[]")

    def is_in_a_turn(self, path: str) -> bool:
        return path.startswith(tuple(self.prompts))

    def add_contents(self, text: str, path: str = "") -> str:
        """Adds the strings of the literals in `text`, and returns the text around them."""
        if (value := decoded(text)) is not text:
            with suppress(RecursionError):  # the search below is not recursive
                self.add(value, path)
                return ""
        around = []
        for names, string in quoted_strings(text):
            if names is None:
                around.append(string)
            elif string:
                inner = path
                for name in names:
                    inner = child_path(inner, name)
                self.columns.setdefault(f"{inner}[]", []).append(string)
        return "".join(dict.fromkeys(around))  # a prefix on each line is no prose

    def extend(self, later: "Leaves") -> None:
        for path, column in later.columns.items():
            self.columns.setdefault(path, []).extend(column)
        self.numbers |= later.numbers

    def open_literals(self) -> None:
        _Rule(()).open_literals(self)

    def texts(self, read: Sequence[str] = ()) -> list[Text]:
        """The rule's texts, less those that have been `read`. It leaves literals open."""
        rule = _Rule(read)
        rule.open_literals(self)
        return rule.texts(self)

    def paths_with_text(self, read: Sequence[str]) -> list[str]:
        """Those of `texts`. A path's longest string nearly always tells, and that is quicker."""
        paths, doubtful = [], {}
        for path, column in self.columns.items():
            if len(column) == 1 and len(column[0]) < SHORTEST_PROSE:
                continue
            text = max(column, key=len)
            if is_prose(text) and not (text.startswith(LITERAL_STARTS) or _overlaps(text, read)):
                paths.append(path)
            elif len(text) * len(set(column)) >= SHORTEST_PROSE:
                doubtful[path] = column
        if doubtful:
            texts = Leaves(doubtful, prompts=self.prompts).texts(read)
            paths += dict.fromkeys(text.path for text in texts)
        return paths


class _Rule:
    def __init__(self, read: Sequence[str]) -> None:
        self._read = list(read)
        self._taken = set(read)  # strings that need no document of their own
        self._syntax: set[str] = set()
        self._compared = 0

    def open_literals(self, leaves: Leaves) -> None:
        for path, column in list(leaves.columns.items()):
            for text in list(filter(holds_literal, column)):
                # An answer that only quotes a literal, as code does, is scored as it stands.
                is_unread = leaves.are_log_lines or text not in self._taken
                if is_unread or text.startswith(LITERAL_STARTS):
                    leaves.extend(self._contents(text, path))

    def _contents(self, text: str, path: str) -> Leaves:
        inner = Leaves()
        around = inner.add_contents(text, path)
        self.open_literals(inner)
        opened = [string for column in inner.columns.values() for string in column]
        if text in self._read:
            # Its strings may be drowned in it, unless one is most of it.
            self._read.remove(text)
            self._taken.update(string for string in opened if 2 * len(string) > len(text))
        elif not is_prose(around):
            self._syntax.add(text)
            is_mostly_prose = 2 * sum(map(len, filter(is_prose, opened))) > len(text)
            if is_mostly_prose or not self._taken.isdisjoint(opened):
                self._taken.add(text)
        return inner

    def texts(self, leaves: Leaves) -> list[Text]:
        found: dict[str, Text] = {}
        for path, column in leaves.columns.items():
            if sum(map(len, column)) < SHORTEST_PROSE:
                continue
            # Joined to its neighbours, a system prompt would be a new text in each record.
            longest = SHORTEST_PROSE if leaves.is_in_a_turn(path) else _LONGEST_PIECE
            for text in self._column_texts(path, column, longest):
                if text.text not in found and is_prose(rest := self._unread_part(text.text)):
                    found.setdefault(rest, Text(text.path, rest, text.is_syntax))
        return list(found.values())

    def _column_texts(self, path: str, column: list[str], longest: int) -> Iterator[Text]:
        prose = [text for text in column if text not in self._taken and is_prose(text)]
        for text, following in pairwise([*prose, ""]):
            if not following.startswith(text):  # else it is a stream's text so far
                if text in self._syntax:  # its long strings are documents already
                    yield Text(path, _STRING.sub(_unless_prose, text), is_syntax=True)
                else:
                    yield Text(path, text)
        if len(set(column)) > 1:
            pieces = [text for text in column if len(text) < longest and self._is_piece(text)]
            for _, _, joined in windows(pieces):
                yield from Leaves({path: [joined]}).texts()

    def _is_piece(self, text: str) -> bool:
        if len(text) >= SHORTEST_PROSE and text in self._taken:
            return False
        return not (text in self._syntax and is_closed_literal(text))

    def _unread_part(self, text: str) -> str:
        """Logs keep a reply twice, in part or among other text, and one mark is one result."""
        if self._compared < _MOST_COMPARED:
            for read in self._read:
                self._compared += max(len(read), len(text))
                if text in read:
                    return ""
                if len(read) >= SHORTEST_PROSE:
                    text = text.replace(read, "\n")
        return text


def _unless_prose(quoted: re.Match[str]) -> str:
    return "" if len(quoted[0]) > _LONGEST_PIECE and is_prose(quoted[0]) else quoted[0]


def _overlaps(text: str, read: Sequence[str]) -> bool:
    for other in read:  # noqa: SIM110, since this runs for nearly every record
        if text in other or (len(other) >= SHORTEST_PROSE and other in text):
            return True
    return False


def is_closed_literal(text: str) -> bool:
    """Such as an event, whose strings are pieces where it is none."""
    return text.rstrip().endswith(("}", "]")) and holds_literal(text)


def windows(pieces: list[str]) -> Iterator[tuple[int, int, str]]:
    """Pieces joined up to `JOINED_LENGTH`, each time after the numbers of its first and last."""
    if len(set(pieces)) < 2:  # a label that each record repeats
        return
    ends = list(accumulate(map(len, pieces), initial=0))
    first = 0
    while True:
        stop = max(bisect_right(ends, ends[first] + JOINED_LENGTH) - 1, first + 1)
        if is_prose(text := "".join(pieces[first:stop])):
            yield first, stop - 1, text
        if stop == len(pieces):
            return
        first = max(bisect_left(ends, ends[stop] - JOINED_OVERLAP), first + 1)
