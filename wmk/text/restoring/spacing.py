"""Spaces that are not the single plain ones that a model wrote."""

import re

from wmk.text.restoring.ascii import beyond_ascii
from wmk.text.restoring.edits import Edits

_ODD_SPACES = "\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
_ODD_SPACE = re.compile(f"[{_ODD_SPACES}]")
_LETTER = "[^\\W\\d_\u2e80-\uffff]"  # of a script that puts plain spaces between words
# Typesetters put no-break spaces after short words and around numbers and punctuation.
_ODD_BETWEEN_WORDS = re.compile(
    f"(?<={_LETTER}{{3}})[ {_ODD_SPACES}]*[{_ODD_SPACES}] *(?={_LETTER})"
)
_RARE_BEFORE_A_WORD = re.compile(f"(?<![«—])[\u2000-\u200a\u202f\u205f](?={_LETTER})")
# Tables and code have wide gaps and tabs too, but seldom between word after word.
_WORD_AFTER_WORD = r"(?:[^\s\d]++(?:\t| {3,}+)){9}"
_DOUBLED_BETWEEN_WORDS = re.compile(f"  (?<={_LETTER}  )(?={_LETTER}| ++{_WORD_AFTER_WORD})")
_TAB_BETWEEN_WORDS = re.compile(f"\t(?<={_LETTER}\t)(?={_WORD_AFTER_WORD})")
_EXTRA_SPACES = re.compile(r" (?<=\S )( +)(?=\S)")
_LONE_TAB = re.compile(r"\t(?<=\S\t)(?=\S)")
FEWEST_ODD_SPACES = 4


def _is_common(pattern: re.Pattern[str], text: str) -> bool:
    """Whether it occurs more often than slips of typing or pasting do, anywhere in the text."""
    places = [found.start() for found in pattern.finditer(text)]
    runs = zip(places, places[FEWEST_ODD_SPACES - 1 :], strict=False)
    return any(last - first < 200 for first, last in runs)


def odd_spaces(text: str) -> Edits:
    if not (_ODD_SPACE.search(beyond_ascii(text)) and _is_common(_ODD_BETWEEN_WORDS, text)):
        return {}
    return {found.start(): " " for found in _ODD_SPACE.finditer(text)}


def rare_spaces(text: str) -> Edits:
    return {found.start(): " " for found in _RARE_BEFORE_A_WORD.finditer(text)}


def doubled_spaces(text: str) -> Edits:
    """Indentation and two spaces after a full stop are no sign, and indentation is kept."""
    # CPython finds a pair of common characters sooner from the right.
    if text.rfind("  ") < 0 or not _is_common(_DOUBLED_BETWEEN_WORDS, text):
        return {}
    return {at: "" for found in _EXTRA_SPACES.finditer(text) for at in range(*found.span(1))}


def tabs_for_spaces(text: str) -> Edits:
    if "\t" not in text or not _is_common(_TAB_BETWEEN_WORDS, text):
        return {}
    return {found.start(): " " for found in _LONE_TAB.finditer(text)}
