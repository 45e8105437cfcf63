"""A page's lines of type, in reading order."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec

_GUTTER = 1.0  # the least space between columns, in ems
_FEWEST_ROWS_OF_COLUMNS = 3
_FEWEST_WORDS_IN_A_COLUMN = 3
_LONGEST_MEAN_PIECE = 3  # characters, in a line of spaced type; words are longer
_FEWEST_SPACED_LETTERS = 8
_NARROWEST_WORD_SPACE, _SAME_SPACING = 0.15, 0.03  # ems
FEWEST_CHARACTERS = 150  # on a page of text; a scanner's stamp or a running head has fewer


class Word(msgspec.Struct):
    """Coordinates are in points, along and across the direction of writing; `y` grows upwards."""

    runs: list[tuple[str, str]]  # text, and the marks of its style
    left: float
    right: float
    y: float
    size: float


class Line(msgspec.Struct):
    runs: list[tuple[str, str]]
    left: float
    right: float
    y: float
    size: float
    first_word: float  # its width

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.runs)


class Page(msgspec.Struct):
    lines: list[Line]
    bottom: float
    top: float
    annotations: list[tuple[str, bool]]  # each with whether it is a comment, or else a form's field
    is_picture: bool  # it shows something that is not stored as text


def lines_of(words: Sequence[Word]) -> list[Line]:
    rows: list[list[Word]] = []
    for word in words:
        last = rows[-1][-1] if rows else None
        size = max(last.size, word.size) if last else 0
        if last and abs(word.y - last.y) < 0.6 * size:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [_line(row) for row in _by_columns(_with_letters_rejoined(rows))]


def _with_letters_rejoined(rows: list[list[Word]]) -> list[list[Word]]:
    """pdfium sees spaces between the letters of spaced type, but the real spaces are wider."""
    in_pieces = {number: _gaps(row) for number, row in enumerate(rows) if _is_in_pieces(row)}
    # A line of one word has only one size of gap, so it goes by the page's other lines.
    spacings = {round(_narrow(gaps), 2) for gaps in in_pieces.values() if _has_two_sizes(gaps)}
    for number, gaps in in_pieces.items():
        narrow = _narrow(gaps)
        if any(abs(narrow - spacing) < _SAME_SPACING for spacing in spacings):
            rows[number] = _rejoined(rows[number], gaps, narrow + _NARROWEST_WORD_SPACE)
    return rows


def _is_in_pieces(row: Sequence[Word]) -> bool:
    text = "".join(text for word in row for text, _ in word.runs)
    is_short = 1 < len(row) > len(text) / _LONGEST_MEAN_PIECE
    return is_short and sum(map(str.isalpha, text)) > 0.7 * len(text)


def _gaps(row: Sequence[Word]) -> list[float]:
    """In ems."""
    return [(after.left - word.right) / max(word.size, 1) for word, after in pairwise(row)]


def _narrow(gaps: Sequence[float]) -> float:
    return sorted(gaps)[len(gaps) // 4]


def _has_two_sizes(gaps: Sequence[float]) -> bool:
    widest = _narrow(gaps) + _NARROWEST_WORD_SPACE
    return _FEWEST_SPACED_LETTERS <= sum(gap < widest for gap in gaps) < len(gaps)


def _rejoined(row: Sequence[Word], gaps: Sequence[float], widest: float) -> list[Word]:
    words = [row[0]]
    for gap, piece in zip(gaps, row[1:], strict=True):
        if -widest < gap < widest:
            words[-1].runs += piece.runs
            words[-1].right = piece.right
        else:
            words.append(piece)
    return words


def _line(words: Sequence[Word]) -> Line:
    runs: list[tuple[str, str]] = []
    for word in words:
        for number, (text, marks) in enumerate(word.runs):
            space = " " if runs and not number else ""
            if runs and runs[-1][1] == marks:
                runs[-1] = (runs[-1][0] + space + text, marks)
            else:
                runs += [(space, "")] * len(space) + [(text, marks)]
    middle = sorted(words, key=lambda word: word.size)[len(words) // 2]
    left, right = min(word.left for word in words), max(word.right for word in words)
    return Line(runs, left, right, middle.y, middle.size, words[0].right - words[0].left)


def _by_columns(rows: list[list[Word]]) -> list[list[Word]]:
    """Most programs draw one column after another. This is for those that draw across them."""
    gutter = _gutter(rows)
    if gutter is None:
        return rows
    ordered: list[list[Word]] = []
    left: list[list[Word]] = []
    right: list[list[Word]] = []
    for row in rows:
        before = [word for word in row if word.left < gutter]
        after = [word for word in row if word.left >= gutter]
        gap = after[0].left - before[-1].right if before and after else None
        if (before and before[-1].right > gutter) or (
            gap is not None and gap < _GUTTER * row[0].size
        ):
            ordered += [*left, *_by_columns(right), row]  # it spans the columns
            left, right = [], []
        else:
            left += [before] * bool(before)
            right += [after] * bool(after)
    return [*ordered, *left, *_by_columns(right)]


def _gutter(rows: Sequence[Sequence[Word]]) -> float | None:
    """Just left of where many rows start again, after a wide space and with prose on both sides."""
    starts: dict[int, int] = {}
    for row in rows:
        for count, (word, following) in enumerate(pairwise(row), 1):
            is_prose = min(count, len(row) - count) >= _FEWEST_WORDS_IN_A_COLUMN
            if is_prose and following.left - word.right > _GUTTER * word.size:
                starts[round(following.left)] = starts.get(round(following.left), 0) + 1
    fewest = max(_FEWEST_ROWS_OF_COLUMNS, len(rows) / 5)
    return min((start - 2.0 for start, count in starts.items() if count >= fewest), default=None)
