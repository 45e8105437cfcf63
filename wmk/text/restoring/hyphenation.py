"""Whether a hyphen at the end of a line is the writer's or the typesetter's."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[^\W\d_]++(?:-[^\W\d_]++)*+")
_HYPHENS = ("-", "\u2010")
_LONGEST_WORD = 40
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uff00-\uffef]")  # Thai, Chinese, Japanese
_NEVER_A_WORD = re.compile(r"(?:[a-z]?(?:ing|ion|ment|ity|ous|ive|ical|[ae]nce|ure)s?|ly|ed|ers?)")
_COMPOUND_STARTS = {"self", "well", "non", "high", "low", "long", "short", "cross", "full", "half"}


class Hyphenation:
    """There is no dictionary, so the text's own words are one."""

    def __init__(self, breaks: Sequence[tuple[str, str]], text: str) -> None:
        """`breaks` has the two lines around each break inside a paragraph of `text`."""
        splits = [halves for pair in breaks if (halves := _halves(*pair))]
        self._words = set(_WORD.findall(text.lower())) if splits else set()
        # Without hyphenation, about one line in fifty ends in the middle of a compound.
        self._is_used = len(splits) >= max(2, 0.08 * len(breaks)) or any(
            first + second in self._words for first, second in splits
        )

    def joint(self, line: str, following: str) -> tuple[str, str]:
        """What is kept of `line`, and what stands between it and `following`."""
        if line.endswith("\xad"):
            return line[:-1], ""
        if (halves := _halves(line, following)) and self._is_one_word(*halves):
            return line[:-1], ""
        at_dash = line.endswith((*_HYPHENS, "\u2013", "\u2014")) and line[-2:-1].isalnum()
        unspaced = UNSPACED.match(line[-1:]) and UNSPACED.match(following[:1])
        return line, "" if at_dash or unspaced else " "

    def _is_one_word(self, first: str, second: str) -> bool:
        if first + second in self._words or _NEVER_A_WORD.fullmatch(second):
            return True
        if f"{first}-{second}" in self._words or "-" in first + second:
            return False
        return self._is_used and first not in _COMPOUND_STARTS


def _halves(line: str, following: str) -> tuple[str, str] | None:
    if not (line.endswith(_HYPHENS) and line[-2:-1].isalpha() and following[:1].islower()):
        return None
    before, after = _WORD.findall(line[-_LONGEST_WORD:]), _WORD.match(following[:_LONGEST_WORD])
    return (before[-1].lower(), after.group().lower()) if before and after else None
