"""Where a text's sentences start and end."""

import re
from itertools import pairwise

# sentencex takes a list's item, a quotation or a bracket for one sentence, however many it holds.
# One that was put in would then pass with its neighbours, so their marks are blanked out first.
_ITEM_MARK = re.compile(r"(?<![^\r\n])[ \t>]*+(?:[-*+\u2022]|#{1,6}|\d{1,3}[.)])[ \t]")
_ENCLOSING = re.compile(
    "[*_`\"\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d()[\\]]|\\B['\u2018\u2019]|['\u2019]\\B"
)
_OPENING = "*_`\"'\u2018\u201c\u201e\u00ab\u300c(["


def sentence_ranges(text: str) -> list[tuple[int, int]]:
    """In order, and without the white space around them."""
    import sentencex

    items = {mark.start() for mark in _ITEM_MARK.finditer(text)}
    bare = _ENCLOSING.sub(" ", _ITEM_MARK.sub(lambda mark: " " * len(mark[0]), text))
    bare = bare.encode(errors="replace").decode()  # it takes no half of a surrogate pair
    starts = {0, len(text), *items}
    for found in sentencex.get_sentence_boundaries("en", bare):
        start = found["end_index"] - len(found["text"].lstrip())
        while start and text[start - 1] in _OPENING and text[start : start + 1].strip():
            start -= 1
        starts.add(start)

    ranges, opened = [], 0
    for start, end in pairwise(sorted(starts)):
        if bare[start:end].strip():  # else it is only an item's mark, which the next one takes
            sentence = text[opened:end]
            ranges.append((end - len(sentence.lstrip()), opened + len(sentence.rstrip())))
            opened = end
    return ranges
