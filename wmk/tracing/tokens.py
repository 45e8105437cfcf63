"""A text as the words, numbers and signs that are compared, and what about them is only form."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import regex

from wmk.text.restoring.copies import as_it_reads
from wmk.tracing.words import UNSPACED_SCRIPTS

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
_DASH = r"[\-\u2010-\u2015\u2212]"
_TOKEN = regex.compile(
    rf"""(?:(?<![\w%)]|{_DASH})[+\-\u2013\u2212\xb1])?  # a number, with its sign
      (?:(?<![\w.])\.)?\d++(?:[.,]\d++)*+(?:[^\S\n]?%|(?!{_LETTER}))
    | {_LETTER}++(?:['\u2019]{_LETTER}++)*+ | {_DASH}++ | \*++ | \.\.\. | \S""",
    regex.VERBOSE | regex.V1,
)
# Markdown's marks and a mail's, as the group m. Inside code they are signs like any other.
_MARKUP = regex.compile(
    r"""^[ ]*+(?P<m>```\w*)(?s:.*?)(?:(?P<m>```)|\Z) | (?P<m>`)[^`\n]++(?P<m>`)
    | ^(?P<m>[-=*_|:][-=*_|: ]{2,}+)\r?$  # a rule
    | ^(?P<m>[ \t]*+(?:>++(?!\S)[ \t]*+)*+(?:(?:[-*\u2022]|\#{1,6})[ \t])?)
    | (?P<m>\|)(?<=^[ ]{0,8}\|.{0,500})  # a table's
    | (?P<m>(?<![\w*])\*{2,}+(?=\S)|(?<=\S)\*{2,}+(?![A-Za-z0-9])|(?<=[^\0-\x7f])\*{2,})
    | (?<![\w*])(?P<m>[*_]{1,2})(?=\S)[^*_\n]++(?<=\S)(?P<m>[*_]{1,2})(?!\w)""",
    regex.VERBOSE | regex.MULTILINE,
)
_PLAIN = str.maketrans(
    dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2018\u2019\u201a", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | {"\u2026": "...", " ": "", "\xa0": "", "\u202f": ""}
)
_SPACE, _FORM = regex.compile(r"\s+"), regex.compile(r"[\s*_#`]+")
FORMS = SPACING, MARKUP, _STYLE, _DISGUISES = (
    "spacing",
    "markup",
    "the style of quotes, dashes or dots",
    "hidden or look-alike characters",
)


class Token(NamedTuple):
    """A word, a number or a sign."""

    start: int
    end: int
    key: str  # what is compared
    spelling: str  # with disguises undone
    saved: str  # as it stands, with what is between it and the token before
    is_markup: bool

    def differences(self, other: "Token") -> set[str]:
        """The `FORMS` in which it differs from one with the same key."""
        if self.saved == other.saved:
            return set()
        found = set() if _SPACE.findall(self.saved) == _SPACE.findall(other.saved) else {SPACING}
        if _SPACE.sub("", self.spelling) != _SPACE.sub("", other.spelling):
            found.add(_STYLE)
        elif _SPACE.sub("", self.saved) != _SPACE.sub("", other.saved):
            found.add(_DISGUISES)
        return found


@lru_cache(maxsize=16)
def _tokens(text: str) -> list[Token]:
    plain = as_it_reads(text)
    origin, marks = plain.origin.tolist(), bytearray(len(plain.text))
    for found in _MARKUP.finditer(plain.text):
        for start, end in found.spans("m"):
            marks[start:end] = b"\1" * (end - start)
    tokens, done = [], 0
    for found in _TOKEN.finditer(plain.text):
        start, end = origin[found.start()], origin[found.end()]
        key = "-" if not (key := found[0].translate(_PLAIN)).strip("-") else key
        tokens.append(Token(start, end, key, found[0], text[done:end], marks[found.start()] > 0))
        done = end
    return tokens


def without_form(text: str) -> str:
    """A quick stand-in for its tokens, which is only fit to rank records by."""
    return _FORM.sub("", text).translate(_PLAIN)


def tokens_in(text: str, start: int, end: int) -> list[Token]:
    tokens = _tokens(text)
    first = bisect_right(tokens, start, key=attrgetter("end"))
    return tokens[first : bisect_left(tokens, end, key=attrgetter("start"))]
