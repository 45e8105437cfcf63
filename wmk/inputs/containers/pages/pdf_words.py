"""The characters of a PDF's page to its words, with their places and styles."""

import codecs
import ctypes
import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from pypdfium2 import raw

from wmk.inputs.containers.pages.lines import Word

_BOLD, _ITALIC = "\1", "\2"
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_ITALIC_FONT = re.compile(rb"ital|oblique|cmti|sfti", re.IGNORECASE)
# pdfium gives a hyphen that ends a line as U+0002. Odd spaces are kept, to be found as in any text.
_WORD = re.compile("(?:[^\\s\2]|[\u2000-\u200a\u202f\u205f])++\2?|\2")
_NOT_SPACE = re.compile(r"\S")
_LIST_NUMBER = re.compile(r"\d+\.")
UNMAPPED = re.compile("[\0\1\3-\x08\x0e-\x1f\ue000-\uefff\ufffd-\uffff]")
# Microsoft's mark, of which pdfium drops the last character as a repeat in the same place.
_CUT_MARK = re.compile("\u200b\u034f\u2060(?!\u200b)")
_NARROWEST_SPACE = 0.12  # ems


def with_spans(page: Any, text_page: Any, text: str) -> list[str]:
    """Each character, with what pdfium drops beside it: Chromium's emoji and zero-width spans."""
    places: dict[int | None, list[int]] = {}
    for at in range(len(text)):
        if raw.FPDFText_IsGenerated(text_page, at) != 1:
            places.setdefault(_address(raw.FPDFText_GetTextObject(text_page, at)), []).append(at)
    shown, last = list(text), 0
    for (_, actual), drawn in groupby(page.get_objects([raw.FPDF_PAGEOBJ_TEXT]), _span):
        own = sorted(at for each in drawn for at in places.get(_address(each.raw), ()))
        if own and max(actual, default="") > "\uffff":
            for at in own:
                shown[at] = actual if at == own[0] else ""
        elif actual.strip() and not own and (word := _NOT_SPACE.search(text, last)):
            at = word.start()
            shown[at] = shown[at] + actual if at == last else shown[at][:-1] + actual + text[at]
        last = own[-1] if own else last
    return shown


def _span(drawn: Any) -> tuple[int | None, str]:
    """The one that holds a piece of text, and its ActualText."""
    for number in range(raw.FPDFPageObj_CountMarks(drawn.raw)):
        mark, size = raw.FPDFPageObj_GetMark(drawn.raw, number), ctypes.c_ulong()
        if raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", None, 0, size):
            value = (ctypes.c_ubyte * size.value)()
            raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", value, size.value, size)
            if bytes(value).startswith(codecs.BOM_UTF16_BE):
                return _address(mark), bytes(value).decode("utf-16", "replace")
    return None, ""


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value


class Characters:
    """Calls into pdfium are dear, so only each word's first and last characters are asked about."""

    def __init__(self, text_page: Any, text: str, shown: Sequence[str]) -> None:
        self._page, self._text, self._shown = text_page, text, shown
        self._font, self._matrix = ctypes.create_string_buffer(256), raw.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._box = raw.FS_RECTF()
        self._marks_of_font: dict[bytes, str] = {}

    def words(self) -> list[Word]:
        words: list[Word] = []
        for first, word in self._pieces():
            if words and self._goes_on(words[-1], word, first):
                words[-1].runs += word.runs
                words[-1].right = word.right
            else:
                words.append(word)
        return words

    def _goes_on(self, before: Word, word: Word, first: int) -> bool:
        """pdfium also sees a space where letters are only kerned or justified apart."""
        return (
            abs(word.left - before.right) < _NARROWEST_SPACE * word.size
            and abs(word.y - before.y) < 1
            and raw.FPDFText_IsGenerated(self._page, first - 1) == 1
            and not _LIST_NUMBER.fullmatch(before.runs[-1][0])
        )

    def _pieces(self) -> Iterator[tuple[int, Word]]:
        matrix, box = self._matrix, self._box
        for found in _WORD.finditer(self._text):
            first, last = found.start(), found.end() - 1
            raw.FPDFText_GetMatrix(self._page, first, matrix)
            scale = math.hypot(matrix.a, matrix.b) or 1.0
            cos, sin = matrix.a / scale, matrix.b / scale
            size = abs(raw.FPDFText_GetFontSize(self._page, first)) * math.hypot(matrix.c, matrix.d)
            raw.FPDFText_GetCharOrigin(self._page, first, self._x, self._y)
            raw.FPDFText_GetLooseCharBox(self._page, last, box)
            x, y = self._x.value, self._y.value
            right = max(cos * box.left, cos * box.right) + max(sin * box.bottom, sin * box.top)
            place = (cos * x + sin * y, right, cos * y - sin * x, size)
            if all(map(math.isfinite, place)):
                yield first, Word(self._runs(first, last), *place)
            else:
                yield first, Word(self._runs(first, last), 0, 0, 0, 1)

    def _runs(self, first: int, last: int) -> list[tuple[str, str]]:
        marks = self._marks(first)
        if marks == self._marks(last):
            return [(_legible("".join(self._shown[first : last + 1])), marks)]
        return [
            (_legible("".join(self._shown[at] for at in places)), marks)
            for marks, places in groupby(range(first, last + 1), self._marks)
        ]

    def _marks(self, at: int) -> str:
        self._font.value = b""
        raw.FPDFText_GetFontInfo(self._page, at, self._font, len(self._font), None)
        if (font := self._font.value) not in self._marks_of_font:
            bold, italic = _BOLD_FONT.search(font), _ITALIC_FONT.search(font)
            self._marks_of_font[font] = _BOLD * bool(bold) + _ITALIC * bool(italic)
        return self._marks_of_font[font]


def _legible(word: str) -> str:
    if word.isprintable():
        return word
    # pdfium gives an emoji as two halves.
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return UNMAPPED.sub("", _CUT_MARK.sub("\\g<0>\u200b", word).replace("\2", "-"))
