"""A PDF's bytes to its `Contents`, by pdfium. This runs in the sandbox."""

import codecs
import ctypes
import io
import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

import pypdfium2
from pypdf import PdfReader
from pypdfium2 import raw

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers.pages.lines import FEWEST_CHARACTERS, Page, Word, lines_of
from wmk.inputs.containers.pages.pdf import Contents
from wmk.inputs.containers.sandbox import allow
from wmk.inputs.containers.unreadable import TOO_MANY_PIXELS, Unreadable

_BOLD, _ITALIC = "\1", "\2"
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_ITALIC_FONT = re.compile(rb"ital|oblique|cmti|sfti", re.IGNORECASE)
# pdfium gives a hyphen that ends a line as U+0002. Odd spaces are kept, to be found as in any text.
_WORD = re.compile("(?:[^\\s\2]|[\u2000-\u200a\u202f\u205f])++\2?|\2")
_NOT_SPACE = re.compile(r"\S")
_LIST_NUMBER = re.compile(r"\d+\.")
_UNMAPPED = re.compile("[\0\1\3-\x08\x0e-\x1f\ue000-\uefff\ufffd-\uffff]")
_ACTUAL_TEXT = re.compile(rb"/ActualText\s*+<FEFF", re.IGNORECASE)
# Microsoft's mark, of which pdfium drops the last character as a repeat in the same place.
_CUT_MARK = re.compile("\u200b\u034f\u2060(?!\u200b)")
_NARROWEST_SPACE = 0.12  # ems
_MOSTLY_PICTURE = 0.4  # of a page, margins included
_LITTLE_TEXT = 1000  # characters, beside a picture of the whole page; fewer beside a smaller one
_POINTS_IN_AN_INCH = 72
_SCANNING_SCALE = 300 / _POINTS_IN_AN_INCH  # pixels in a point
_FEWEST_OUTLINES = 300  # shapes on a page whose letters are drawn as shapes


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            yield pdf
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            why = "it is locked with a password; open it, and save a copy without one"
            raise Unreadable(why) from None
        raise WmkError("it is a damaged PDF; get another copy, or print it to a new one") from None


def contents_of(data: bytes) -> Contents:
    with _opened(data) as pdf:
        if len(pdf) > limits.MAX_PAGES:
            raise WmkError(f"it has more than the limit of {limits.MAX_PAGES:,} pages; split it")
        contents, with_spans = Contents(aigc=_info(pdf, b"AIGC")), set()
        with suppress(Exception):  # pypdf raises errors of many kinds
            parsed = PdfReader(io.BytesIO(data))
            contents.xmp = _xmp(parsed)
            with_spans = _pages_with_spans(parsed)
        _read(pdf, contents, with_spans)
        return contents


def _read(pdf: Any, contents: Contents, with_spans: set[int]) -> None:
    characters = 0
    seen: set[int] = set()  # a logo comes on every page
    for number, page in enumerate(pdf):
        allow(limits.MAX_SECONDS_FOR_A_PAGE)
        text_page = page.get_textpage()
        characters += text_page.count_chars()
        if characters > limits.MAX_CHARACTERS:
            raise WmkError(limits.TOO_LONG)
        contents.pages.append(_page(page, text_page.raw, has_spans=number in with_spans))
        for figure, image in enumerate([] if contents.pages[-1].is_picture else _figures(page)):
            if (digest := hash(bytes(image.get_data()))) not in seen:
                seen.add(digest)
                contents.pictures.append((number, figure, _area(image) / _POINTS_IN_AN_INCH**2))
        page.close()
    for number in range(pdf.count_attachments()):
        attachment = pdf.get_attachment(number)
        contents.attachments.append((attachment.get_name(), bytes(attachment.get_data())))


def _info(pdf: Any, key: bytes) -> str:
    size = raw.FPDF_GetMetaText(pdf.raw, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDF_GetMetaText(pdf.raw, key, buffer, size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _xmp(pdf: Any) -> bytes:
    """The catalog's, which pdfium has no call for."""
    stream = pdf.root_object.get("/Metadata")
    return b"" if stream is None else bytes(stream.get_object().get_data())


def _pages_with_spans(pdf: Any) -> set[int]:
    """Those that say what some glyphs stand for. Asking pdfium that of every page is slow."""
    streams = (page.get_contents() for page in pdf.pages)
    return {
        n
        for n, own in enumerate(streams)
        if own is not None and _ACTUAL_TEXT.search(own.get_data())
    }


def _with_spans(page: Any, text_page: Any, text: str) -> list[str]:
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


def _figures(page: Any) -> list[Any]:
    """Its pictures, unless it has been through OCR."""
    drawn = (
        raw.FPDFPage_GetObject(page.raw, n) for n in range(raw.FPDFPage_CountObjects(page.raw))
    )
    if set(map(raw.FPDFPageObj_GetType, drawn)) <= {raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH}:
        return []  # far sooner than by `get_objects`, which wraps each word
    images = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    has_text_layer = images and _is_ocr_layer(list(page.get_objects([raw.FPDF_PAGEOBJ_TEXT])))
    return [] if has_text_layer else images


def as_png(data: bytes, number: int, figure: int | None) -> bytes:
    """A page, or one of its figures."""
    with _opened(data) as pdf:
        page = pdf[number]
        if figure is None:
            area = max(page.get_width() * page.get_height(), 1)
            scale = min(_SCANNING_SCALE, math.sqrt(limits.MAX_PIXELS / 2 / area))
            bitmap = page.render(scale=scale, grayscale=True)
        elif math.prod((image := _figures(page)[figure]).get_px_size()) > limits.MAX_PIXELS:
            raise WmkError(TOO_MANY_PIXELS)
        else:
            bitmap = image.get_bitmap(render=True)  # upright, and with its mask
        bitmap.to_pil().save(saved := io.BytesIO(), "PNG", compress_level=1)
        return saved.getvalue()


def _is_ocr_layer(texts: list[Any]) -> bool:
    modes = [raw.FPDFTextObj_GetTextRenderMode(drawn.raw) for drawn in texts]
    return modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes) / 2


def _page(page: Any, text_page: Any, *, has_spans: bool) -> Page:
    codes = (
        raw.FPDFText_GetUnicode(text_page, at) for at in range(raw.FPDFText_CountChars(text_page))
    )
    text = "".join(chr(min(code, sys.maxunicode)) for code in codes)
    is_garbled = len(_UNMAPPED.findall(text)) > max(10, len(text) / 12)
    is_picture = is_garbled or (len(text) < _LITTLE_TEXT and _is_scanned(page, len(text)))
    shown = _with_spans(page, text_page, text) if has_spans else text
    words = [] if is_garbled else _Characters(text_page, text, shown).words()
    _, bottom, _, top = page.get_bbox()
    return Page(lines_of(words), bottom, top, list(_annotations(page.raw)), is_picture)


def _is_scanned(page: Any, characters: int) -> bool:
    """Whether it is mostly a picture, with too little text for that to be what the page says."""
    area, shapes, texts = 0.0, 0, []
    for drawn in page.get_objects():
        if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            area += _area(drawn)
        elif drawn.type == raw.FPDF_PAGEOBJ_TEXT:
            texts.append(drawn)
        shapes += drawn.type == raw.FPDF_PAGEOBJ_PATH
    if _is_ocr_layer(texts):
        return False
    covered = min(area / max(page.get_width() * page.get_height(), 1), 1)
    if characters < FEWEST_CHARACTERS:
        return bool(covered > 0.1 or shapes >= _FEWEST_OUTLINES)
    return bool(covered > _MOSTLY_PICTURE and characters < covered * _LITTLE_TEXT)


def _area(drawn: Any) -> float:
    """An image is a unit square, scaled by its own matrix and those of the forms that hold it."""
    area = 1.0
    while drawn is not None:
        a, b, c, d, _, _ = drawn.get_matrix().get()
        area, drawn = area * abs(a * d - b * c), drawn.container
    return area


def _annotations(page: Any) -> Iterator[tuple[str, bool]]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        if raw.FPDFAnnot_GetSubtype(annotation) not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            for key in (b"Contents", b"V"):
                size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
                buffer = (ctypes.c_ushort * (size // 2))()
                raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
                value = bytes(buffer)[:-2].decode("utf-16-le", "replace").strip()
                if " " in value or not value.isascii():  # and so no checkbox's state
                    yield value, key == b"Contents"
        raw.FPDFPage_CloseAnnot(annotation)


class _Characters:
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
    return _UNMAPPED.sub("", _CUT_MARK.sub("\\g<0>\u200b", word).replace("\2", "-"))
