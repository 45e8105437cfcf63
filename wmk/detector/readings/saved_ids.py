"""How a record's token ids stand to its text."""

import re
import unicodedata
from itertools import takewhile
from operator import eq
from typing import Literal, TypeAlias

import numpy as np

from wmk.core.arrays import TokenIds
from wmk.text.tokenizer import Tokenizer

Relation: TypeAlias = Literal["same", "label", "cut short", "hold more", "stale", "unrelated"]

# Lengths count characters other than white space.
_LONGEST_LABEL = 32
_SAME_START = 10  # more than another tokenizer's ids would match by chance
_REAL_ENDING = 24  # more than an ellipsis, a stop string or half a character
_PIECE = 16
_PIECES_TRIED = 50
_ELISION = re.compile(r"\.\.\.|[\[(<][^\])>]{0,40}(truncat|omit|more|snip|cut)", re.IGNORECASE)


def relate(tokenizer: Tokenizer, ids: TokenIds, text: str) -> Relation:
    decoded = tokenizer.decode(ids, special=False)
    if decoded == text:
        return "same"
    ours, theirs = _essence(decoded), _essence(text)
    if ours == theirs or _essence(tokenizer.decode(ids)) == theirs:
        return "same"
    if np.array_equal(tokenizer.encode_exactly([text]).ids, ids):  # it drops some characters
        return "same"
    if theirs in ours:
        return "hold more"
    if ours and ours in theirs:
        return "cut short"
    alike = sum(takewhile(bool, map(eq, ours, theirs)))
    if alike < _SAME_START:
        is_label = len(theirs) <= min(_LONGEST_LABEL, len(ids))
        return "label" if is_label else "unrelated"
    ours, theirs = ours[alike:], theirs[alike:]
    if len(ours) < _REAL_ENDING:
        return "cut short"
    if len(theirs) < _REAL_ENDING or _is_preview(theirs, ours):
        return "hold more"
    return "stale"


def _essence(text: str) -> str:
    """Without what tokenizers and loggers change freely: spacing, and compatibility forms."""
    return "".join(unicodedata.normalize("NFKC", text).replace("\ufffd", "").split())


def _is_preview(text_ending: str, ids_ending: str) -> bool:
    """Whether the text leaves the ids only to say that it is shortened, or to skip ahead."""
    if _ELISION.match(text_ending) and len(text_ending) < 4 * _REAL_ENDING:
        return True
    if len(text_ending) > 0.9 * len(ids_ending):
        return False
    starts = np.linspace(0, len(text_ending) - _PIECE, _PIECES_TRIED).astype(int).tolist()
    found = sum(text_ending[start : start + _PIECE] in ids_ending for start in starts)
    return found >= _PIECES_TRIED / 2
