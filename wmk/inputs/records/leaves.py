"""The rule for records: every string is seen. It knows no maker and no shape.

1. Each string is taken with its path, less list indices. One that holds a literal is opened too.
2. A string of prose is a document.
3. Short strings that share a path are joined in order, and are a document if that makes prose.
   Nothing guesses whether they were one text, since unrelated strings cannot add up to a mark.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import msgspec

from wmk.inputs.records.field_names import is_of_a_turn
from wmk.inputs.records.literals import LIST_STARTS, decoded, holds_literal, quoted_strings
from wmk.inputs.records.prose import SHORTEST_PROSE, is_prose

# In characters. Among much more than this, one marked reply would be drowned.
JOINED_LENGTH = 2048
JOINED_OVERLAP = 512  # so that a reply on the edge of two is mostly in one of them
_LONGEST_PIECE = 256  # prose shorter than this is weak alone, so it is joined as well
_MOST_COMPARED = 1 << 28  # characters searched in one record, for text that a shape has read
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_NESTED = frozenset({dict, list, tuple})
_HOLDS_TEXT = _NESTED | {str}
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


class Leaves(msgspec.Struct, eq=False):
    """The strings of a record, or of a stream's records, by path."""

    columns: dict[str, list[str]] = {}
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

    def add(self, value: Any, path: str = "", skip: Container[Any] = (), least: int = 1) -> None:
        """`skip` has the `id`s of values that a shape has read, or names of lists and objects.

        A string of under `least` characters is left out, unless a list may have more at its path.
        """
        if type(value) is dict:
            names = "".join(value)
            if len(names) >= SHORTEST_PROSE or names.isdecimal():
                least = self._add_names(value, path, least)
            for name, child in value.items():
                kind = type(child)
                if kind is str:
                    if len(child) >= least and id(child) not in skip:
                        self.columns.setdefault(child_path(path, name), []).append(child)
                elif kind in _NESTED and child and name not in skip:
                    self.add(child, child_path(path, name), skip, least)
        elif id(value) in skip:
            return
        elif type(value) is str:
            if value:
                self.columns.setdefault(path, []).append(value)
        elif type(value) in _NESTED:
            if len(value) == 1:
                self.add(value[0], f"{path}[]", skip, least)
            elif not _HOLDS_TEXT.isdisjoint(map(type, value)):
                for child in value:
                    self.add(child, f"{path}[]", skip)

    def _add_names(self, fields: dict[str, Any], path: str, least: int) -> int:
        """Names may be prose, or the indices of a list. Returns `least` for their values."""
        if max(map(len, fields)) >= SHORTEST_PROSE:
            self.add(list(filter(is_prose, fields)), path)
        return 1 if next(iter(fields)).isdecimal() else least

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

    def extend(self, later: "Leaves") -> "Leaves":
        for path, strings in later.columns.items():
            self.columns.setdefault(path, []).extend(strings)
        return self

    def texts(self, read: Sequence[str] = ()) -> list[Text]:
        """The rule's documents, less the texts that a shape has `read`. It leaves literals open."""
        rule = _Rule(read)
        rule.open_literals(self)
        return rule.texts(self)

    def paths_with_text(self, read: Sequence[str]) -> list[str]:
        """Those of `texts`. A path's longest string nearly always tells, and that is quicker."""
        paths, doubtful = [], {}
        for path, strings in self.columns.items():
            text = max(strings, key=len)
            if is_prose(text) and not (text.startswith(LITERAL_STARTS) or _overlaps(text, read)):
                paths.append(path)
            elif len(text) * len(set(strings)) >= SHORTEST_PROSE:
                doubtful[path] = strings
        if doubtful:
            paths += dict.fromkeys(text.path for text in Leaves(doubtful).texts(read))
        return paths


class _Rule:
    def __init__(self, read: Sequence[str]) -> None:
        self._read = list(read)
        self._taken = set(read)  # strings that need no document of their own
        self._syntax: set[str] = set()
        self._compared = 0

    def open_literals(self, leaves: Leaves) -> None:
        for path, strings in list(leaves.columns.items()):
            for text in list(filter(holds_literal, strings)):
                # An answer that only quotes a literal, as code does, is scored as it stands.
                is_unread = leaves.are_log_lines or text not in self._taken
                if is_unread or text.startswith(LITERAL_STARTS):
                    leaves.extend(self._contents(text, path))

    def _contents(self, text: str, path: str) -> Leaves:
        inner = Leaves()
        around = inner.add_contents(text, path)
        self.open_literals(inner)
        strings = [string for column in inner.columns.values() for string in column]
        if text in self._read:
            # Its strings may be drowned in it, unless one is most of it.
            self._read.remove(text)
            self._taken.update(string for string in strings if 2 * len(string) > len(text))
        elif not is_prose(around):
            self._syntax.add(text)
            is_mostly_prose = 2 * sum(map(len, filter(is_prose, strings))) > len(text)
            if is_mostly_prose or not self._taken.isdisjoint(strings):
                self._taken.add(text)
        return inner

    def texts(self, leaves: Leaves) -> list[Text]:
        found: dict[str, Text] = {}
        for path, strings in leaves.columns.items():
            if sum(map(len, strings)) < SHORTEST_PROSE:
                continue
            for text in self._column_texts(path, strings):
                if text.text not in found and is_prose(rest := self._unread_part(text.text)):
                    found.setdefault(rest, Text(text.path, rest, text.is_syntax))
        return list(found.values())

    def _column_texts(self, path: str, strings: list[str]) -> Iterator[Text]:
        prose = [text for text in strings if text not in self._taken and is_prose(text)]
        for text, following in pairwise([*prose, ""]):
            if not following.startswith(text):  # else it is a stream's text so far
                if text in self._syntax:  # its long strings are documents already
                    yield Text(path, _STRING.sub(_unless_prose, text), is_syntax=True)
                else:
                    yield Text(path, text)
        if len(set(strings)) > 1:
            # Joined to its neighbours, a system prompt would be a new text in each record.
            longest = SHORTEST_PROSE if is_of_a_turn(path) else _LONGEST_PIECE
            pieces = [text for text in strings if len(text) < longest and self._is_piece(text)]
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
