"""A PDF: its pages' text, its comments and forms, and as members its attachments."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from wmk.core.notes import Note, caveat, first_few
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member, Picture, Read
from wmk.inputs.containers.pages.layout import every_line, paragraphs
from wmk.inputs.containers.pages.lines import FEWEST_CHARACTERS, Page
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.sandbox import SANDBOX
from wmk.inputs.containers.unreadable import Unreadable, needs_ocr
from wmk.inputs.options import ReadOptions
from wmk.labels.in_file import in_pdf, is_manifest

_SCANNED = "scanned, or mostly not stored as text"
_PAGES_NAMED = 10
_WORTH_OCR = 1  # square inches. A PDF may be drawn with thousands of smaller pictures.
_NO_METADATA = Note("no_metadata", "Its metadata could not be read, so a label could be missed.")


class Contents(msgspec.Struct):
    pages: list[Page] = []
    attachments: list[tuple[str, bytes]] = []
    pictures: list[tuple[int, int, float]] = []  # each one's page, number there and square inches
    aigc: str = ""  # that entry of its Info
    xmp: bytes | None = None  # None if pypdf cannot read it


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    data = file.whole()
    contents = SANDBOX.call("pages.pdfium.contents_of", data, gives=Contents)
    file.labels = in_pdf(data, contents.aigc, contents.xmp or b"", options.trust)
    pictures = [
        Picture(f"page-{page + 1}-picture-{n + 1}", partial(_open, data, page, n), area, False)
        for page, n, area in contents.pictures
        if area >= _WORTH_OCR
    ]
    for _ in range(len(contents.pictures) - len(pictures)):
        file.passed_over.add("pictures")
    pages, plain = contents.pages, every_line(contents.pages)
    unread = [number for number, page in enumerate(pages) if page.is_picture]
    attachments = [(name, own) for name, own in contents.attachments if not is_manifest(own)]
    notes: list[Note] = []
    why = needs_ocr(f"{_pages(unread).lower()} {_SCANNED}")
    if options.ocr:
        from wmk.inputs.containers.pages.ocr import ILLEGIBLE, READ_BY_OCR

        file.budget.check_pictures(len(unread) + len(pictures))
        file.budget.add_pictures(len(unread))
        scanned, unread = unread, [n for n in unread if not _read_by_ocr(data, n, pages[n])]
        recognised = [pages[number] for number in scanned if not pages[number].is_picture]
        plain += every_line(recognised)
        notes, why = [READ_BY_OCR] if recognised else [], ILLEGIBLE
    if contents.xmp is None:
        notes.append(_NO_METADATA)
    if unread:
        sentence = f"{_pages(unread)} {_SCANNED}. Any words in a picture were not read."
        notes.append(caveat("scanned_pages", sentence, "" if options.ocr else "see --ocr"))
    document = None
    if has_text := any(map(_has_text, pages)):
        document = markdown.document("pdf", markdown.written_out(paragraphs(pages)), notes=notes)
    elif options.ocr and pictures:
        document = markdown.document("pdf", "", notes=notes)
    elif not attachments:
        is_scanned = needs_ocr("it is scanned, or has no text that can be copied")
        raise Unreadable(why if options.ocr else is_scanned)
    yield Extracted(document, plain if has_text else [], pictures=pictures)
    if unread:
        yield Member.unreadable("scanned-pages", why, is_part=has_text)
    file.budget.add_members(len(contents.attachments))
    for name, attached in attachments:
        yield Member.of(name, file.budget.unpack(attached))


def _read_by_ocr(data: bytes, number: int, page: Page) -> bool:
    """Gives a scanned page its lines. False if it has words that cannot be made out."""
    from PIL import Image

    from wmk.inputs.containers.pages import ocr

    picture = Image.open(io.BytesIO(_png(data, number, None)), formats=["PNG"])
    try:
        lines = ocr.page_of(picture, height=page.top - page.bottom).lines
    except Unreadable:
        return False
    if lines:
        page.lines, page.is_picture = lines, False
        page.bottom, page.top = page.bottom - page.top, 0
    return True


def _png(data: bytes, page: int, figure: int | None) -> bytes:
    return SANDBOX.call("pages.pdfium.as_png", data, page, figure, gives=bytes)


def _open(data: bytes, page: int, figure: int) -> Read:
    return io.BytesIO(_png(data, page, figure)).read


def _has_text(page: Page) -> bool:
    fewest = FEWEST_CHARACTERS if page.is_picture else 1
    return bool(page.annotations) or sum(len(line.text) for line in page.lines) >= fewest


def _pages(numbers: Sequence[int]) -> str:
    listed = first_few([str(number + 1) for number in numbers], _PAGES_NAMED)
    return f"Pages {listed} are" if len(numbers) > 1 else f"Page {listed} is"
