"""How much of a text is running prose, in which a model has many words to choose from."""

import re
from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Floats

_LEAST_WORDS = 8  # in a line, which may be a list's item
_TEXTS_AT_ONCE = 128  # so that their bytes stay in the cache
# A code fence or a displayed formula, to its end or the text's; or a table's row.
_SET_APART = re.compile(
    rb"\n[ \t]*+(?:(```|~~~|\$\$)(?s:.*?)(?:\1|\Z)|\\\[(?s:.*?)(?:\\\]|\Z)|\|.*)"
)


def prose_shares(texts: Sequence[str]) -> Floats:
    """Of each text's bytes. This runs on every text, so the lines of many are measured at once."""
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    return np.concatenate([_shares(texts[start : start + _TEXTS_AT_ONCE]) for start in starts])


def _shares(texts: Sequence[str]) -> Floats:
    whole = [b"\n" + text.encode(errors="replace") for text in texts]
    kept = [_SET_APART.sub(b"\n", text) for text in whole]
    data = np.frombuffer(b"".join([*kept, b" "]), np.uint8)
    before, byte = data[:-1], data[1:]
    is_letter = ((byte | 32) - np.uint8(ord("a")) < 26) | (byte >= 0xC3)
    # In UTF-8, these start the letters of the scripts that leave out spaces, such as Chinese.
    needs_no_space = (byte >= 0xE3) | (byte == 0xE0)
    starts_word = is_letter & ((before <= ord(" ")) | needs_no_space)
    lines = np.flatnonzero(before == ord("\n"))
    words = np.add.reduceat(starts_word.view(np.uint8), lines, dtype=np.uint32)
    prose = np.diff(lines, append=len(before)) * (words >= _LEAST_WORDS)
    first_lines = np.searchsorted(lines, np.cumsum([0, *map(len, kept[:-1])]))
    shares: Floats = np.add.reduceat(prose, first_lines) / list(map(len, whole))
    return shares
