"""The whole difference between a stretch of a logged text and of a suspect, sign by sign."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec
import regex

from wmk.core.secrets import concealed
from wmk.text.restoring.copies import as_it_reads
from wmk.tracing.alignment import Side, Stretch, common_start, same_words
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
    | ^(?P<m>[ \t]*+(?:>++(?!\S)[ \t]*+)*+(?:(?:[-*\u2022]|\#{1,6})[ \t])?)(?<=\S\s*)
    | (?P<m>\|)(?<=^[ ]*\|.*|^[ ]*\|)  # a table's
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
_WORD, _SPACE = regex.compile(r"[\p{L}\p{N}]"), regex.compile(r"\s+")
_NOT_LISTED = _SPACING, _MARKS, _STYLE, _DISGUISES = (
    "spacing",
    "markup",
    "the style of quotes, dashes or dots",
    "hidden or look-alike characters",
)


class Change(msgspec.Struct, frozen=True):
    """`start` and `end` are in the suspect's text, and the other two in the record's."""

    kind: Literal["inserted", "deleted", "replaced"]
    logged: str
    suspect: str
    start: int
    end: int
    logged_start: int
    logged_end: int
    moved: bool  # most of these words stand elsewhere in the other text


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    span: tuple[int, int]  # the characters of the suspect that were compared
    logged_span: tuple[int, int]
    not_listed: list[str]  # which of `_NOT_LISTED` differ too
    cuts_a_word: bool  # the suspect starts or ends inside a word of the record


class _Token(NamedTuple):
    """A word, a number or a sign."""

    start: int
    end: int
    key: str  # what is compared
    spelling: str  # with disguises undone
    saved: str  # as it stands, with what is between it and the token before
    is_markup: bool


def compare(a: Side, b: Side, same: Sequence[Stretch], whole: Stretch) -> Comparison:
    """Of the words in `whole` and the signs around them. `same` has its anchors."""
    before, after = _edge(a, b, whole.a0, whole.b0, -1), _edge(a, b, whole.a1, whole.b1, 1)
    xs = _tokens_in(a.text, a.starts[whole.a0] - before[0], a.ends[whole.a1 - 1] + after[0])
    ys = _tokens_in(b.text, b.starts[whole.b0] - before[1], b.ends[whole.b1 - 1] + after[1])
    pairs = [(-1, -1)]
    for a0, a1, b0, b1 in same_words(a, b, same, whole):
        for i, j in zip(_holding(xs, a.starts[a0:a1]), _holding(ys, b.starts[b0:b1]), strict=True):
            if i > pairs[-1][0] and j > pairs[-1][1] and xs[i].key == ys[j].key:
                pairs.append((i, j))

    changes, not_listed = [], set[str]()
    for (i0, j0), (i1, j1) in pairwise([*pairs, (len(xs), len(ys))]):
        gap, differing = Stretch(i0 + 1, i1, j0 + 1, j1), []
        if gap.a0 < gap.a1 or gap.b0 < gap.b1:
            rest, passed = _trimmed(xs, ys, gap, past_markup=True)
            differing = xs[rest.a0 : rest.a1] + ys[rest.b0 : rest.b1]
            if differing and not any(_WORD.search(token.key) for token in differing):
                rest, passed = _trimmed(xs, ys, gap, past_markup=False)  # a > may be no quote mark
            if differing:
                changes.append(_change(a, b, _range(xs, *rest[:2]), _range(ys, *rest[2:])))
            not_listed |= passed
        if i1 < len(xs):
            not_listed |= _differences(
                xs[i1], ys[j1], is_spaced_alike=bool(differing) or not (i1 and j1)
            )

    # Text that is selected with a mouse, or cut to a length, need not keep to whole words.
    a0, a1, b0, b1, listed = xs[0].start, xs[-1].end, ys[0].start, ys[-1].end, len(changes)
    if changes and whole.a0 and not whole.b0 and _is_part(cut := changes[0], cut.start == b0, -1):
        a0 = changes.pop(0).logged_end - len(cut.suspect)
    is_cut_short = whole.a1 < len(a.words) and whole.b1 == len(b.words)
    if changes and is_cut_short and _is_part(cut := changes[-1], cut.end == b1, 1):
        a1 = changes.pop().logged_start + len(cut.suspect)
    in_order = [name for name in _NOT_LISTED if name in not_listed]
    return Comparison(changes, (b0, b1), (a0, a1), in_order, len(changes) < listed)


def _is_part(change: Change, is_at_edge: bool, step: int) -> bool:
    is_a_word = change.suspect.isalpha() and change.logged.isalpha()
    return is_at_edge and is_a_word and change.logged[::step].startswith(change.suspect[::step])


def _edge(a: Side, b: Side, i: int, j: int, step: int) -> list[int]:
    """How many characters to compare beyond the outermost words, in each text.

    Up to a text's end, they all are. A text that goes on adds the signs that touch those that
    agree, if the other has any to set against them.
    """
    beyond = a.between(i)[::step], b.between(j)[::step]
    ends = i in (0, len(a.words)), j in (0, len(b.words))
    apart = r"\s" if step > 0 else r"[\s\p{Terminal_Punctuation}]"
    same = beyond[0][: common_start(*beyond)]
    agreed = len(same.rstrip() if any(ends) else regex.split(apart, same)[0])
    more = [
        len(own[agreed:].rstrip() if is_end else regex.split(apart, own[agreed:])[0])
        for own, is_end in zip(beyond, ends, strict=True)
    ]
    return [agreed + own * (is_end or all(more)) for own, is_end in zip(more, ends, strict=True)]


@lru_cache(maxsize=16)
def _tokens(text: str) -> list[_Token]:
    plain = as_it_reads(text)
    origin, is_markup = plain.origin.tolist(), bytearray(len(plain.text))
    for found in _MARKUP.finditer(plain.text):
        for start, end in found.spans("m"):
            is_markup[start:end] = b"\1" * (end - start)
    tokens, done = [], 0
    for found in _TOKEN.finditer(plain.text):
        start, end = origin[found.start()], origin[found.end()]
        key = "-" if not (key := found[0].translate(_PLAIN)).strip("-") else key
        tokens.append(
            _Token(start, end, key, found[0], text[done:end], is_markup[found.start()] > 0)
        )
        done = end
    return tokens


def _tokens_in(text: str, start: int, end: int) -> list[_Token]:
    tokens = _tokens(text)
    first = bisect_right(tokens, start, key=attrgetter("end"))
    return tokens[first : bisect_left(tokens, end, key=attrgetter("start"))]


def _holding(tokens: list[_Token], characters: list[int]) -> list[int]:
    return [bisect_right(tokens, at, key=attrgetter("start")) - 1 for at in characters]


def _trimmed(
    xs: list[_Token], ys: list[_Token], gap: Stretch, *, past_markup: bool
) -> tuple[Stretch, set[str]]:
    """The tokens of a gap but for those that agree at its ends, and how those differ."""
    x, y, passed = range(gap.a0, gap.a1), range(gap.b0, gap.b1), set[str]()
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while x or y:
            if x and y and xs[x[end]].key == ys[y[end]].key:
                passed |= _differences(
                    xs[x[end]], ys[y[end]], is_spaced_alike=not (x[end] and y[end])
                )
                x, y = x[rest], y[rest]
            elif past_markup and x and xs[x[end]].is_markup:
                x, passed = x[rest], passed | {_MARKS}
            elif past_markup and y and ys[y[end]].is_markup:
                y, passed = y[rest], passed | {_MARKS}
            else:
                break
    return Stretch(x.start, x.stop, y.start, y.stop), passed


def _differences(x: _Token, y: _Token, *, is_spaced_alike: bool) -> set[str]:
    """Between two that count as the same."""
    if x.saved == y.saved:
        return set()
    found = (
        set()
        if is_spaced_alike or _SPACE.findall(x.saved) == _SPACE.findall(y.saved)
        else {_SPACING}
    )
    if _SPACE.sub("", x.spelling) != _SPACE.sub("", y.spelling):
        return found | {_STYLE}
    return found | ({_DISGUISES} if _SPACE.sub("", x.saved) != _SPACE.sub("", y.saved) else set())


def _range(tokens: list[_Token], first: int, last: int) -> tuple[int, int]:
    """In characters. An empty one is where the next token starts, or else the last one ends."""
    start = tokens[first].start if first < len(tokens) else tokens[-1].end
    return start, tokens[last - 1].end if last > first else start


def _change(a: Side, b: Side, logged_span: tuple[int, int], span: tuple[int, int]) -> Change:
    logged, suspect = a.text[slice(*logged_span)], b.text[slice(*span)]
    moved = b.is_also_in(a, *span) if suspect else a.is_also_in(b, *logged_span)
    kind: Literal["inserted", "deleted", "replaced"] = "replaced"
    if not (logged and suspect):
        kind = "inserted" if suspect else "deleted"
    return Change(kind, concealed(logged), concealed(suspect), *span, *logged_span, moved)
