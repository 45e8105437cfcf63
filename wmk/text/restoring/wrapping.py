"""Lines that a mail program or a typesetter broke, and the marks that quote them."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median

import numpy as np

from wmk.text.restoring.edits import Edits
from wmk.text.restoring.hyphenation import Hyphenation

_PROSE_LINE = re.compile(r"[^{}<>=|\\_\t]*")
_LIST_ITEM = re.compile(r"(?:[-*#\u2022]+|\d{1,3}[.)]) ")
_WRAP_WIDTHS = np.arange(20, 201)
# From U+3000 to U+9FFF are Chinese and Japanese, which have no case.
_MAYBE_LOWER_CASE_LINE = re.compile("\n[^\\S\n]*+[a-z\x80-\u2fff\ua000-\U0010ffff]")
_QUOTE_MARKS = re.compile(r"^ ?>(?: ?>)*+(?: |$|(?=\w))", re.MULTILINE)
_PYTHON_PROMPT = re.compile(r"^>>> (?:import |[\w.]++(?:\(| = ))", re.MULTILINE)
_PAGE_BREAK = re.compile(r"\n(?<!\n\n)\n*+(?: *+\d{1,4}\n++)?\f")
_SENTENCE_END = re.compile(r"""[.!?:]["')*\u2019\u201d]{0,3}$""")
_NARROWEST_COLUMN, _WIDEST_PAGE = 28, 200  # in characters


def mail_quoting(text: str) -> Edits:
    """A model's own block quote is a line or two, and a Python session's prompt stands in code."""
    if ">" not in text:
        return {}
    marks = list(_QUOTE_MARKS.finditer(text))
    is_session = all(mark.group() == ">>> " for mark in marks) and _PYTHON_PROMPT.search(text)
    if len(marks) < 3 or is_session:
        return {}
    return {at: "" for mark in marks for at in range(*mark.span())}


def page_breaks(text: str) -> Edits:
    """The form feeds that pdftotext leaves, each with the page number before it."""
    edits: Edits = {}
    if "\f" not in text:
        return edits
    for found in _PAGE_BREAK.finditer(text):
        edits |= dict.fromkeys(range(found.start() + 1, found.end()), "")
    return edits


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line.rstrip()[-4:]))


def hard_wrapping(text: str) -> Edits:
    """Joins the lines that were broken only because the next word did not fit."""
    if len(_MAYBE_LOWER_CASE_LINE.findall(text)) < 3:
        return {}
    lines = text.split("\n")
    # Lines that stop in mid-sentence show the width, also where only part of a text is wrapped.
    broken = [
        (len(line), len(line.rstrip()) + 1 + len(following.partition(" ")[0]))
        for line, following in pairwise(lines)
        if following[:1].islower() and _is_prose(line) and not line.endswith((".", ":", ";"))
    ]
    if len(broken) < 3:
        return {}
    lengths, needed = np.array(broken).T
    # The lines no longer than each width, less those whose next word would have fitted too.
    fitting = np.searchsorted(np.sort(lengths), _WRAP_WIDTHS, "right") - np.searchsorted(
        np.sort(np.maximum(lengths, needed)), _WRAP_WIDTHS, "right"
    )
    if fitting.max() < max(3, 0.8 * len(broken)):
        return {}
    width = int(_WRAP_WIDTHS[np.argmax(fitting)])
    edits, end = {}, -1
    for line, following in pairwise(lines):
        end += len(line) + 1
        word = following.partition(" ")[0]
        full = word and len(line.rstrip()) <= width < len(line.rstrip()) + 1 + len(word)
        if full and line.strip() and not _LIST_ITEM.match(following):
            split_word = line.endswith("-") and line[-2:-1].isalpha()
            edits[end] = "" if split_word or line.endswith(" ") else " "
    return edits


def _is_prose(line: str) -> bool:
    return line.count(" ") >= 2 and not line.startswith(" ") and bool(_PROSE_LINE.fullmatch(line))


def wrapping(text: str) -> Edits:
    """As `hard_wrapping`, but also for proportional type, indented lines and hyphenation."""
    if len(_MAYBE_LOWER_CASE_LINE.findall(text)) < 3:
        return {}
    lines = text.split("\n")
    broken = [n for n, pair in enumerate(pairwise(lines)) if _stops_in_mid_sentence(*pair)]
    if len(broken) < 3:
        return {}
    ends = [end - 1 for end in accumulate(len(line) + 1 for line in lines)]
    exact = hard_wrapping(text)
    if exact and all(ends[n] in exact for n in broken):
        joined = [n for n, end in enumerate(ends) if end in exact]
    else:
        joined = _full_lines(lines, broken) or [n for n, end in enumerate(ends) if end in exact]
    if not joined:
        return {}
    hyphenation = Hyphenation([(lines[n].rstrip(), lines[n + 1].lstrip()) for n in joined], text)
    edits: Edits = {}
    for n in joined:
        line, following = lines[n].rstrip(), lines[n + 1].lstrip()
        kept, glue = hyphenation.joint(line, following)
        start, end = ends[n] - len(lines[n]) + len(kept), ends[n + 1] - len(following)
        edits |= dict.fromkeys(range(start, end), "") | {ends[n]: glue}
    return edits


def _stops_in_mid_sentence(line: str, following: str) -> bool:
    return (
        following.lstrip()[:1].islower()
        and not line.startswith(("    ", "\t"))  # code, and its comments
        and not line.endswith((".", ":", ";"))
        and _is_prose(line.lstrip())
    )


def _full_lines(lines: Sequence[str], broken: Sequence[int]) -> list[int]:
    """In proportional type, full lines are only about as long as each other."""
    lengths = [len(lines[n].strip()) for n in broken]
    if not _NARROWEST_COLUMN <= (width := median(lengths)) <= _WIDEST_PAGE:
        return []
    # Verse has even lines too, but not sentences that run on.
    even = sum(0.75 * width <= length <= 1.25 * width for length in lengths)
    runs_on = any(". " in lines[n] or ", " in lines[n] for n in broken)
    if even < 0.75 * len(lengths) or not runs_on:
        return []
    has_blank_lines = sum(not line.strip() for line in lines[1:-2]) > len(lines) / 25
    full = []
    for n, (line, following) in enumerate(pairwise(map(str.strip, lines))):
        if not line or not following or _LIST_ITEM.match(following) or len(line) > 1.5 * width:
            continue
        needed = len(line) + 1 + len(following.partition(" ")[0])
        may_end_paragraph = ends_sentence(line) and not has_blank_lines
        if (
            needed
            >= (1.02 if may_end_paragraph else 0.6 if following[0].islower() else 0.85) * width
        ):
            full.append(n)
    return full
