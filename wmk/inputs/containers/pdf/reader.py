"""A PDF: its pages' text, its comments and forms, and as members its attachments."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member, Read
from wmk.inputs.containers.pages.layout import every_line, paragraphs
from wmk.inputs.containers.pages.lines import FEWEST_CHARACTERS, Page
from wmk.inputs.containers.pdf.messages import Contents, Request
from wmk.inputs.containers.pdf.process import PDFIUM
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import TOO_MANY_PIXELS, Unreadable, needs_ocr
from wmk.inputs.options import ReadOptions
from wmk.labels.in_file import in_pdf, is_manifest

_SCANNED = "scanned, or mostly not stored as text"
_PAGES_NAMED = 10
_NO_METADATA = Note(
    "no_metadata", "Its XMP metadata could not be read, so a label could be missed."
)


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    data = file.whole()
    contents = _ask(Request(data, find_figures=options.ocr))
    pages, plain = contents.pages, every_line(contents.pages)
    unread = [number for number, page in enumerate(pages) if page.is_picture]
    attachments = [(name, own) for name, own in contents.attachments if not is_manifest(own)]
    notes: list[Note] = []
    why = needs_ocr(f"{_pages(unread).lower()} {_SCANNED}")
    if options.ocr:
        from wmk.inputs.containers.pages.ocr import ILLEGIBLE, READ_BY_OCR

        file.budget.check_pictures(len(unread) + len(contents.figures))
        file.budget.add_pictures(len(unread))
        scanned, unread = unread, [n for n in unread if not _read_by_ocr(data, n, pages[n])]
        recognised = [pages[number] for number in scanned if not pages[number].is_picture]
        plain += every_line(recognised)
        notes, why = [READ_BY_OCR] if recognised else [], ILLEGIBLE
    file.labels = in_pdf(data, contents.aigc, contents.xmp or b"", options.trust)
    if contents.xmp is None:
        notes.append(_NO_METADATA)
    if unread:
        sentence = f"{_pages(unread)} {_SCANNED}. Any words in a picture were not read."
        notes.append(caveat("scanned_pages", sentence, "" if options.ocr else "see --ocr"))
    if any(map(_has_text, pages)):
        document = markdown.document("pdf", markdown.written_out(paragraphs(pages)), notes=notes)
        yield Extracted(document, plain)
    elif not (attachments or contents.figures):
        is_scanned = needs_ocr("it is scanned, or has no text that can be copied")
        raise Unreadable(why if options.ocr else is_scanned)
    if unread:
        yield Member.unreadable("scanned-pages", why)
    file.budget.add_members(len(contents.attachments))
    for page, figure in contents.figures:
        request = Request(data, page=page, figure=figure)
        yield Member(f"page-{page + 1}-picture-{figure + 1}", partial(_open_picture, request))
    for name, attached in attachments:
        yield Member.of(name, file.budget.unpack(attached))


def _read_by_ocr(data: bytes, number: int, page: Page) -> bool:
    """Gives a scanned page its lines. False if it has words that cannot be made out."""
    from PIL import Image

    from wmk.inputs.containers.pages import ocr

    picture = Image.open(io.BytesIO(_ask(Request(data, page=number)).picture), formats=["PNG"])
    try:
        lines = ocr.page_of(picture, height=page.top - page.bottom).lines
    except Unreadable:
        return False
    if lines:
        page.lines, page.is_picture = lines, False
        page.bottom, page.top = page.bottom - page.top, 0
    return True


def _open_picture(request: Request) -> Read:
    return io.BytesIO(_ask(request).picture).read


def _has_text(page: Page) -> bool:
    fewest = FEWEST_CHARACTERS if page.is_picture else 1
    return bool(page.annotations) or sum(len(line.text) for line in page.lines) >= fewest


def _ask(request: Request) -> Contents:
    if (contents := PDFIUM.read(request)) is None:
        raise WmkError(
            f"it is damaged, or needs more than the limit of {limits.MAX_PDF_MEMORY >> 20} MiB "
            f"or {limits.MAX_SECONDS_FOR_A_PAGE} seconds a page; print it to a new PDF"
        )
    match contents.refusal:
        case "locked":
            raise Unreadable("it is locked with a password; open it, and save a copy without one")
        case "damaged":
            raise WmkError("it is a damaged PDF; get another copy, or print it to a new one")
        case "too many pages":
            raise WmkError(f"it has more than the limit of {limits.MAX_PAGES:,} pages; split it")
        case "too long":
            raise WmkError(limits.TOO_LONG)
        case "too large":
            raise WmkError(TOO_MANY_PIXELS)
    return contents


def _pages(numbers: Sequence[int]) -> str:
    listed = ", ".join(str(number + 1) for number in numbers[:_PAGES_NAMED])
    more = f" and {len(numbers) - _PAGES_NAMED} more" if len(numbers) > _PAGES_NAMED else ""
    return f"Pages {listed}{more} are" if len(numbers) > 1 else f"Page {listed} is"
