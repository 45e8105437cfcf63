"""A PDF's bytes to its `Contents`, by pdfium. This runs in the sandbox."""

import ctypes
import io
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pypdfium2
from pypdf import PdfReader
from pypdfium2 import raw

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers.pages.lines import FEWEST_CHARACTERS, Page, lines_of
from wmk.inputs.containers.pages.pdf import Contents
from wmk.inputs.containers.pages.pdf_words import UNMAPPED, Characters, with_spans
from wmk.inputs.containers.sandbox import allow
from wmk.inputs.containers.unreadable import TOO_MANY_PIXELS, Unreadable

_ACTUAL_TEXT = re.compile(rb"/ActualText\s*+<FEFF", re.IGNORECASE)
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
        contents, spanned = Contents(aigc=_info(pdf, b"AIGC")), set()
        with suppress(Exception):  # pypdf raises errors of many kinds
            parsed = PdfReader(io.BytesIO(data))
            contents.xmp = _xmp(parsed)
            spanned = _pages_with_spans(parsed)
        _read(pdf, contents, spanned)
        return contents


def _read(pdf: Any, contents: Contents, spanned: set[int]) -> None:
    characters = 0
    seen: set[int] = set()  # a logo comes on every page
    for number, page in enumerate(pdf):
        allow(limits.MAX_SECONDS_FOR_A_PAGE)
        text_page = page.get_textpage()
        characters += text_page.count_chars()
        if characters > limits.MAX_CHARACTERS:
            raise WmkError(limits.TOO_LONG)
        contents.pages.append(_page(page, text_page.raw, has_spans=number in spanned))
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
    is_garbled = len(UNMAPPED.findall(text)) > max(10, len(text) / 12)
    is_picture = is_garbled or (len(text) < _LITTLE_TEXT and _is_scanned(page, len(text)))
    shown = with_spans(page, text_page, text) if has_spans else text
    words = [] if is_garbled else Characters(text_page, text, shown).words()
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
