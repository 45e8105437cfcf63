"""Lines of type back to paragraphs, headings and lists, without running heads and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from wmk.inputs.containers import markdown
from wmk.inputs.containers.markdown import BOLD, NEW_PAGE, Block, StyledRun
from wmk.inputs.containers.pages.lines import Line, Page
from wmk.inputs.containers.plain import Piece
from wmk.text.restoring.hyphenation import Hyphenation
from wmk.text.restoring.lost_markup import BULLETS
from wmk.text.restoring.wrapping import ends_sentence

_MARKER = re.compile(rf"[{BULLETS}]|(?:[-*]|\d{{1,3}}[.)]) ")
_PAGE_NUMBER = re.compile(
    r"\W*+(?:\w{1,6}\W)?(?:0|[ivx]{1,5})(?:\W{1,3}0| \w{2,4} 0)?\W*+", re.IGNORECASE
)
_LETTER_AS_BULLET = re.compile("o [A-Z]")  # in Word's nested lists
_DIGITS = re.compile(r"\d+")
_MARGIN = 45  # points, where browsers print the title, the date and the address
_HEADING_SIZES = {1: 1.7, 2: 1.3, 3: 1.08}  # against the body's
_LONGEST_HEADING = 200


@dataclass
class _Placed:
    """A line, with the edges of its column."""

    line: Line
    text: str
    page: int
    starts_column: bool
    left: float = 0
    right: float = 0

    @property
    def indent(self) -> float:
        """In ems."""
        return (self.line.left - self.left) / max(self.line.size, 1)


def paragraphs(pages: Sequence[Page]) -> list[Block]:
    """Each page starts at a `NEW_PAGE`. Comments and forms come last."""
    size = _body_size(pages)
    placed = list(_in_columns(_without_running_heads(pages, size)))
    leading = _leading(placed)
    groups: list[list[_Placed]] = []
    for before, line in zip([None, *placed], placed, strict=False):
        if before is None or _starts_paragraph(before, line, groups[-1], leading):
            groups.append([])
        groups[-1].append(line)
    breaks = [(a.text, b.text) for group in groups for a, b in pairwise(group)]
    hyphenation = Hyphenation(breaks, "\n".join(line.text for line in placed))
    is_spaced = any(_gap(a[-1], b[0]) > 1.2 * leading for a, b in pairwise(groups))
    indents_paragraphs = any(len(g) > 2 and g[0].indent > g[1].indent + 0.8 for g in groups)
    blocks: list[Block] = []
    page, in_numbered_item = -1, False
    for number, group in enumerate(groups):
        first, before = group[0], groups[number - 1][-1]
        text = markdown.styled(_runs(group, hyphenation, size))
        level = _heading_level(group, size)
        block = Block(markdown.heading(level, text) if level else text)
        if not (level or indents_paragraphs) and _has_drawn_bullet(groups, number):
            block.text = f"- {text}"
        if block.text.startswith(("- ", *BULLETS)):
            block.depth = int(in_numbered_item)
        else:
            in_numbered_item = bool(_MARKER.match(first.text))
        block.tight = (
            is_spaced and 0 < _gap(before, first) < 1.1 * leading and not _MARKER.match(first.text)
        )
        block.text = NEW_PAGE * (first.page - page) + block.text
        page = group[-1].page
        blocks.append(block)
    for typed, is_comment in (each for page in pages for each in page.annotations):
        text = markdown.without_controls(typed.replace("\r\n", "\n").replace("\r", "\n"))
        blocks.append(Block(markdown.set_aside(text, "comment" if is_comment else None)))
    blocks = blocks or [Block("")]
    blocks[0].text = NEW_PAGE * (page < 0) + blocks[0].text
    blocks[-1].text += NEW_PAGE * (len(pages) - 1 - max(page, 0))
    return blocks


def every_line(pages: Sequence[Page]) -> list[Piece]:
    """The plain extraction."""
    return [Piece(f"{line.text} ") for page in pages for line in page.lines]


def _body_size(pages: Sequence[Page]) -> float:
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[round(line.size, 1)] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0) or 1


def _without_running_heads(pages: Sequence[Page], size: float) -> list[list[Line]]:
    def pattern(line: Line) -> str:
        return _DIGITS.sub("0", line.text)

    edges = [_at_the_edges(page.lines) for page in pages]
    seen = Counter(each for lines in edges for each in {pattern(line) for line in lines})
    kept = []
    for page, lines in zip(pages, edges, strict=True):
        dropped = {
            id(line)
            for line in lines
            if (seen[pattern(line)] > 1 and not ends_sentence(line.text))
            or _PAGE_NUMBER.fullmatch(pattern(line))
            or (
                line.size < 0.95 * size
                and 0 < min(line.y - page.bottom, page.top - line.y) < _MARGIN
            )
        }
        kept.append([line for line in page.lines if id(line) not in dropped])
    return kept


def _at_the_edges(lines: Sequence[Line]) -> list[Line]:
    """Up to three lines at the top and at the bottom, if a wide space parts them from the rest."""
    found: list[Line] = []
    downwards = sorted(lines, key=lambda line: -line.y)
    for inwards in (downwards[:4], downwards[:-5:-1]):
        for count, (outer, inner) in enumerate(pairwise(inwards), 1):
            if abs(outer.y - inner.y) > 1.9 * outer.size:
                found += inwards[:count]
                break
    if len(lines) <= 1:
        return list(lines)
    # With no body between them, they are the page's text.
    return found if len(lines) == 2 or len(set(map(id, found))) < len(lines) else []


def _in_columns(pages: Sequence[Sequence[Line]]) -> Iterator[_Placed]:
    columns: list[list[_Placed]] = []
    for number, lines in enumerate(pages):
        for before, line in zip([None, *lines], lines, strict=False):
            if (
                _LETTER_AS_BULLET.match(line.text)
                and before
                and line.left > min(before.left, lines[0].left) + 1
            ):
                line.runs[0] = (BULLETS[0] + line.runs[0][0][1:], "")
            starts = before is None or line.y > before.y
            columns += [[] for _ in range(starts)]
            columns[-1].append(_Placed(line, line.text, number, starts))
    for column in columns:
        left = min(each.line.left for each in column)
        # A title or an abstract may span this column and the next, so only near lines count.
        for number, each in enumerate(column):
            near = column[max(number - 4, 0) : number + 5]
            same = [n.line.right for n in near if abs(n.line.size - each.line.size) < 0.5]
            each.left, each.right = left, max(same)
        yield from column


def _gap(before: _Placed, line: _Placed) -> float:
    """From baseline to baseline, in ems; 0 at the top of a column."""
    return 0 if line.starts_column else (before.line.y - line.line.y) / max(line.line.size, 1)


def _leading(placed: Sequence[_Placed]) -> float:
    """The gap between the lines of one paragraph."""
    pairs = [(a, b) for a, b in pairwise(placed) if _gap(a, b) > 0.8]
    gaps = sorted(
        _gap(a, b) for a, b in pairs if not ends_sentence(a.text) and b.text[:1].islower()
    )
    return gaps[len(gaps) // 2] if gaps else min((_gap(a, b) for a, b in pairs), default=1.2)


def _starts_paragraph(
    before: _Placed, line: _Placed, group: Sequence[_Placed], leading: float
) -> bool:
    size = max(line.line.size, 1)
    if _gap(before, line) > 1.2 * leading or abs(before.line.size - size) > 0.07 * size:
        return True
    is_short = before.right - before.line.right > line.line.first_word + size
    has_ended = ends_sentence(before.text)
    if _MARKER.match(line.text):
        return (
            is_short or has_ended or bool(_MARKER.match(group[0].text)) or line.text[0] in BULLETS
        )
    if line.text[:1].islower() and not has_ended:
        return before.right - before.line.right > (before.right - before.left) / 2
    is_hanging = len(group) == 1 and _MARKER.match(before.text)
    is_indented = line.indent > before.indent + 0.8 and not is_hanging
    is_title = _is_bold(before.line) and not _is_bold(line.line) and len(group) == 1
    return is_short or (has_ended and is_indented) or (is_title and line.starts_column)


def _is_bold(line: Line) -> bool:
    return all(BOLD in marks for _, marks in line.runs)


def _heading_level(group: Sequence[_Placed], size: float) -> int:
    if sum(len(each.text) for each in group) > _LONGEST_HEADING:
        return 0
    levels = (
        level for level, least in _HEADING_SIZES.items() if group[0].line.size >= least * size
    )
    return next(levels, 0)


def _has_drawn_bullet(groups: Sequence[Sequence[_Placed]], number: int) -> bool:
    """Browsers draw bullets as shapes, so only the indent of a run of paragraphs shows them."""

    def is_set_in(group: Sequence[_Placed]) -> bool:
        return not _MARKER.match(group[0].text) and all(1.4 < each.indent < 8 for each in group)

    group = groups[number]
    others = [*groups[max(number - 1, 0) : number], *groups[number + 1 : number + 2]]
    alike = [other for other in others if abs(other[0].indent - group[0].indent) < 0.1]
    return is_set_in(group) and any(map(is_set_in, alike))


def _runs(group: Sequence[_Placed], hyphenation: Hyphenation, size: float) -> list[StyledRun]:
    runs = list(group[0].line.runs)
    for before, line in pairwise(group):
        kept, glue = hyphenation.joint(before.text, line.text)
        text, marks = runs.pop()
        runs.append((text[: len(text) - len(before.text) + len(kept)], marks))
        shared = marks if marks == line.line.runs[0][1] else ""
        runs += [(glue + NEW_PAGE * (line.page - before.page), shared), *line.line.runs]
    if _heading_level(group, size):
        return [(text, marks.replace(BOLD, "")) for text, marks in runs]
    return runs
