"""Finds, in a whole batch's bytes at once, the few texts that may need restoring."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.text.restoring.spacing import FEWEST_ODD_SPACES
from wmk.text.restoring.text_prefilter import CURLY_QUOTES, FEWEST_DASHES

_EVERYDAY_LATIN = "\x00-\x9f\xa1-\xac\xae-\u024f\u2010-\u2027\u20ac\u2122"
_EVERYDAY_CHINESE = "\u3001-\u3011\u4e00-\u9fff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
# Most documents have nothing unusual, and are restored only if they show signs of handling.
UNUSUAL = re.compile(f"[^{_EVERYDAY_LATIN}]")
MAYBE_A_DISGUISE = re.compile(f"[^{_EVERYDAY_LATIN}{_EVERYDAY_CHINESE}]")
_PAST_THE_USUAL = 0x2123
_QUOTE_CODE_POINTS = tuple(map(ord, CURLY_QUOTES))
# In characters. Fewer do not repay the arrays, and more are mostly one document.
_FEWEST, _MOST = 1 << 13, 1 << 23
_SAMPLED = 16


def prefiltered(texts: Sequence[str], words: Sequence[str] = ()) -> Sequence[int]:
    """The numbers of all the texts that `normalised` changes or that have `restorations`.

    Those with an `UNUSUAL` character or one of `words` are among them too.
    """
    size = sum(map(len, texts))
    if not _FEWEST < size < _MOST:
        return range(len(texts) if size else 0)
    sample = texts[:: len(texts) // _SAMPLED + 1]
    if sum(text.count("\n") > 1 for text in sample) > 0.75 * len(sample):
        return range(len(texts))  # texts of several lines, as chat replies are, all pass anyway
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeError:
        return range(len(texts))
    data = np.frombuffer(b"".join(encoded), np.uint8)
    ends = np.cumsum(list(map(len, encoded)))

    def counts(places: Ints) -> Ints:
        return np.bincount(np.searchsorted(ends, places, "right"), minlength=len(texts))

    # As signed numbers, line ends and the bytes beyond ASCII are all below the rest.
    places = np.flatnonzero(data.view(np.int8) <= ord("\r"))
    values, spaces = data[places], data == ord(" ")
    rare = values[values >= 0x80].tobytes().decode()
    code_points = np.frombuffer(rare.encode("utf-32-le"), "<u4")
    starts = places[values >= 0xC0]
    signs = (
        counts(places[values == ord("\r")])
        + counts(starts[_is_unusual().take(code_points, mode="clip")])
        # `has_signs_of_handling` needs at least so many of each of these.
        + counts(places[values == ord("\n")]) // 2
        + counts(starts[np.isin(code_points, _QUOTE_CODE_POINTS)]) // 2
        + counts(starts[code_points == ord("\u2013")]) // FEWEST_DASHES
        + counts(np.flatnonzero(spaces[:-1] & spaces[1:])) // FEWEST_ODD_SPACES
        + counts(places[values == ord("\t")]) // FEWEST_ODD_SPACES
    )
    for word in words:
        signs += counts(_starts_of(word.encode(), data))
    found: list[int] = np.flatnonzero(signs).tolist()
    return found


def _starts_of(word: bytes, data: Array) -> Ints:
    rarest = word.index(min(word))  # digits and capitals come before small letters
    starts: Ints = np.flatnonzero(data == word[rarest]) - rarest
    for offset, byte in enumerate(word):
        starts = starts[data.take(starts + offset, mode="clip") == byte]
    return starts


@cache
def _is_unusual() -> Bools:
    return np.array([bool(UNUSUAL.match(chr(point))) for point in range(_PAST_THE_USUAL + 1)])
