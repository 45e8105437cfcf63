"""Finds the few texts that are worth trying to restore: in a whole batch, and then one by one."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.text.restoring import spacing, typography
from wmk.text.restoring.ascii import code_points_beyond_ascii
from wmk.text.restoring.edits import is_worth_a_reading
from wmk.text.restoring.lost_markup import BULLETS

_EVERYDAY_LATIN = "\x00-\x9f\xa1-\xac\xae-\u024f\u2010-\u2027\u20ac\u2122"
_EVERYDAY_CHINESE = "\u3001-\u3011\u4e00-\u9fff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
# Most documents have no other character, and are restored only if they show signs of handling.
MAYBE_A_DISGUISE = re.compile(f"[^{_EVERYDAY_LATIN}{_EVERYDAY_CHINESE}]")
# The start of a line that is not as Markdown has it.
_ODD_LINE = re.compile(
    rf"""\n(?!\n)(?:
        (?P<unmarked>[A-Z\u4e00-\u9fff][^\n.:]{{1,79}}+(?:
            (?<!\d):[ ]  # a label
            | (?<![,!"])(?=\n\n?[^\n]{{60}})  # a heading
        ))
        | (?P<drawn>[ \t]*+(?:[{BULLETS}>]|\d++\.(?:\t|[ ][ ])))  # as a list or a quote is shown
        | (?<!\n\n)[ ]{{0,3}}+(?P<adjacent>[^\s\d*`|#-])  # with no blank line before it
    )""",
    re.VERBOSE,
)
_FEWEST_DASHES = 4
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"
_QUOTE_CODE_POINTS = tuple(map(ord, _CURLY_QUOTES))
# In characters. Fewer do not repay the arrays, and more are mostly one document.
_FEWEST, _MOST = 1 << 13, 1 << 23


def prefiltered(texts: Sequence[str], words: Sequence[str] = ()) -> Sequence[int]:
    """The numbers of all the texts that `normalised` changes or that have `restorations`.

    Those with a character that is `MAYBE_A_DISGUISE`, or one of `words`, are among them too.
    """
    size = sum(map(len, texts))
    if not _FEWEST < size < _MOST:
        return range(len(texts) if size else 0)
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeError:
        return range(len(texts))
    data = np.frombuffer(b"".join(encoded), np.uint8)
    ends = np.cumsum(list(map(len, encoded)))

    def counts(places: Ints) -> Ints:
        return np.diff(np.searchsorted(places, ends), prepend=0)

    code_points, starts = code_points_beyond_ascii(data)
    places = np.flatnonzero(data <= ord("\r"))
    values, spaces = data[places], data == ord(" ")
    pairs = np.flatnonzero(spaces[:-1] & spaces[1:])
    signs = (
        counts(places[values == ord("\r")])
        + counts(starts[_may_be_a_disguise().take(code_points, mode="clip")])
        # `has_signs_of_handling` needs at least so many of each of these.
        + counts(starts[np.isin(code_points, _QUOTE_CODE_POINTS)]) // 2
        + counts(starts[code_points == ord("\u2013")]) // _FEWEST_DASHES
        + counts(pairs[data[pairs - 1] >= ord("A")]) // spacing.FEWEST_ODD_SPACES
        + counts(places[values == ord("\t")]) // spacing.FEWEST_ODD_SPACES
    )
    for word in words:
        signs += counts(_starts_of(word.encode(), data))
    has_lines = counts(places[values == ord("\n")]) > 1
    for number in np.flatnonzero(has_lines & (signs == 0)).tolist():
        signs[number] = _has_odd_lines(texts[number])
    found: list[int] = np.flatnonzero(signs).tolist()
    return found


def _starts_of(word: bytes, data: Array) -> Ints:
    rarest = word.index(min(word))  # digits and capitals come before small letters
    starts: Ints = np.flatnonzero(data == word[rarest]) - rarest
    for offset, byte in enumerate(word):
        starts = starts[data.take(starts + offset, mode="clip") == byte]
    return starts


@cache
def _may_be_a_disguise() -> Bools:
    """By code point. The last stands for all that are higher."""
    every = np.arange(0x10000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    table = np.zeros(len(every), np.bool_)
    for run in re.finditer(f"{MAYBE_A_DISGUISE.pattern}+", every):
        table[run.start() : run.end()] = True
    return table


def has_signs_of_handling(text: str, rare: str) -> bool:
    """`rare` has the text's characters beyond ASCII."""
    return (
        ("\n" in text and _has_odd_lines(text))
        or (len(rare) > 1 and _is_typeset(text, rare))
        or bool(spacing.doubled_spaces(text))
        or bool(spacing.tabs_for_spaces(text))
    )


def has_spaced_dashes(text: str) -> bool:
    return len(typography.spaced_dashes(text)) >= _FEWEST_DASHES


def _has_odd_lines(text: str) -> bool:
    if text.rfind("\n\n", 0, -2) < 0 and text.count("\n") > 1:
        return True
    if len(odd := _ODD_LINE.findall(text)) < 2:
        return False
    unmarked, drawn, adjacent = (list(filter(None, each)) for each in zip(*odd, strict=True))
    if len(drawn) > 1 or sum(map(str.islower, adjacent)) > 2:
        return True
    return "**" not in text and (len(unmarked) > 1 or len(odd) > 2 * text.count("\n\n"))


def _is_typeset(text: str, rare: str) -> bool:
    if "\u2019" in rare or "\u201c" in rare:
        if not is_worth_a_reading(sum(map(rare.count, _CURLY_QUOTES)), len(text)):
            return False
        return is_worth_a_reading(len(typography.curly_quotes(text)), len(text))
    return rare.count("\u2013") >= _FEWEST_DASHES and has_spaced_dashes(text)
