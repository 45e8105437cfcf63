"""The blank lines and list marks that go missing when rendered Markdown is copied as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from wmk.text.restoring.edits import Edits

BULLETS = "\u2022\u25cf\u25e6\u25cb\u25aa\u25a0\u2023\uf0b7\uf0a7"  # the last two are Word's
_DRAWN_MARKER = re.compile(rf"\n[ \t]*+(?:[{BULLETS}]|(\d{{1,3}}\.)(?=\t| [ \t]))[ \t]++(?=\S)")
_MARKER = re.compile(r" *+(?:[-*]|\d{1,3}[.)]) ")
_LABEL = re.compile(r"([^\W\d_][^.:!?*\n]{1,69}?)(?::| [-\u2013]) (?=\S)")
_CODE = re.compile(r"[{}<>=|\\_\t`]|^  ")
_TEXT = r" *+\S"  # how a line starts that is not blank
_LINE = re.compile(rf"(?m)^{_TEXT}.*+")
_LINE_BEFORE_BLANK = re.compile(rf"{_LINE.pattern}\n(?:(?!{_TEXT}).*+\n)++(?={_TEXT})")
_LONGEST_HEADING = 80
_LONGEST_TIGHT_ITEM = 100

_Role = Literal["labelled", "heading", "short", "paragraph", "other"]


@dataclass
class _Line:
    start: int
    text: str
    marker: int  # the length of the list mark that it still has
    label: int  # where its label ends, or 0
    role: _Role

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def is_loose(item_lengths: Sequence[int]) -> bool:
    """Whether a model would put blank lines between such items: it does if they are long."""
    return sum(item_lengths) > _LONGEST_TIGHT_ITEM * len(item_lengths)


def drawn_markers(text: str) -> Edits:
    """Bullets, and numbers before a tab, as Markdown has them."""
    edits: Edits = {}
    for found in _DRAWN_MARKER.finditer("\n" + text):  # far sooner found than a line's start
        edits |= dict.fromkeys(range(found.start(), found.end() - 1), "")
        edits[found.start()] = f"{found.group(1) or '-'} "
    return edits


def lost_blank_lines(text: str) -> Edits:
    """Paragraphs that follow each other with no blank line, where that is the text's rule."""
    # A model that leaves blank lines elsewhere may well have left none in a list.
    if "**" in text and _LINE_BEFORE_BLANK.search(text):
        return {}
    blank = len(_LINE_BEFORE_BLANK.findall(text))
    if len(_LINE.findall(text)) - 1 - blank <= 2 * blank:
        return {}
    lines = _lines(text)
    breaks: Edits = {}
    for is_item, group in groupby(lines, _is_item):
        run = list(group)
        if not is_item or is_loose([len(line.text) for line in run]):
            breaks |= {line.end: "\n\n" for line in run}
        breaks[run[-1].end] = "\n\n"
    adjacent = [(a, b) for a, b in pairwise(lines) if b.start == a.end + 1]
    edits = {
        a.end: "\n\n" for a, b in adjacent if a.end in breaks and "other" not in (a.role, b.role)
    }
    outside_lists = sum(a.end in edits and not (a.marker and b.marker) for a, b in adjacent)
    is_prose = any(line.role in ("paragraph", "labelled") for line in lines)
    return edits if is_prose and outside_lists > 2 * blank else {}


def lost_list_marks(text: str, *, copied: bool, bold: bool, with_colon: bool = False) -> Edits:
    """Numbers for what look like items, with their labels in `bold` or not. Several labels
    or headings are a sign alone; the rest only in a text that is known to be `copied`."""
    if "**" in text:
        return {}
    edits: Edits = {}

    def before(position: int, mark: str) -> None:
        edits[position] = mark + edits.get(position, text[position])

    lines = _lines(text)
    for items in _lists(lines, copied):
        for number, line in enumerate(items, 1):
            if bold and line.label:
                before(line.start + line.marker, "**")
                before(
                    line.start + line.label + (with_colon and line.text[line.label] == ":"), "**"
                )
            if not line.marker:
                before(line.start, "- " if bold and not line.label else f"{number}. ")
    headings = [line for line in lines if line.role == "heading"]
    if not copied and (len(headings) < 2 or any(line.marker for line in headings)):
        return edits
    for number, line in enumerate(headings, 1):
        if bold and not line.text.startswith(("*", "#")):
            before(line.start + line.marker, "**")
            edits[line.end - 1] = edits.get(line.end - 1, line.text[-1]) + "**"
        elif not bold and not line.marker and len(headings) > 1:
            before(line.start, f"{number}. ")
    return edits


def _lists(lines: Sequence[_Line], copied: bool) -> Iterator[list[_Line]]:
    introduced = False
    for role, group in groupby(lines, lambda line: line.role):
        run = list(group)
        if role == "labelled" and (copied or not any(line.marker for line in run)):
            # The speakers of a dialogue, and steps or days, are not a list's labels.
            labels = {line.text[line.marker : line.label].rstrip("0123456789") for line in run}
            fewest = (2 if copied else 3) - introduced
            if len(labels) == len(run) >= fewest:
                yield run
        elif role == "short" and copied and len(run) > (1 if introduced else 4):
            yield run
        introduced = run[-1].text.rstrip().endswith(":")


def _is_item(line: _Line) -> bool:
    return line.role in ("labelled", "short") or bool(line.marker)


def _lines(text: str) -> list[_Line]:
    lines = [_line(found.start(), found.group()) for found in _LINE.finditer(text)]
    for before, line, after in zip([None, *lines], lines, lines[1:], strict=False):
        stands_alone = before is None or before.role != "short"
        is_title = line.role == "short" and not line.text.endswith((".", ",", "!", '"'))
        if stands_alone and is_title and after.role in ("paragraph", "labelled"):
            line.role = "heading"
    return lines


def _line(start: int, text: str) -> _Line:
    marker = found.end() if (found := _MARKER.match(text)) else 0
    words = text[marker:]
    role: _Role
    if not words or words[0].islower() or _CODE.search(words):
        role = "other"
    elif label := _LABEL.match(text, marker):
        return _Line(start, text, marker, label.end(1), "labelled")
    elif len(words) > _LONGEST_HEADING or words.rstrip().endswith(":"):
        role = "paragraph"
    else:
        role = "short"
    return _Line(start, text, marker, 0, role)
