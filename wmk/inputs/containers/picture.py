"""Screenshots, photographs and scans, whose words are read only under --ocr.

A picture inside a document is part of it: its words are one more reading of that document, and
one that was not read goes in the ledger.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import structs

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.containers import is_picture, markdown, plain
from wmk.inputs.containers.file import CHUNK, Budget, File, Member, PastLimit, Picture
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import (
    TOO_MANY_PIXELS,
    NotText,
    Unreadable,
    damaged,
    needs_ocr,
)
from wmk.inputs.document import Document, Rendering
from wmk.inputs.options import ReadOptions
from wmk.labels.c2pa_verifier import MAX_SIGNED_BYTES
from wmk.labels.in_file import in_picture

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")
_NO_WORDS = Note("no_words", "no words could be read in it; if it has some, get a sharper picture")
_HOLDS_A_PARAGRAPH, _HALF_A_PAGE = 3, 20  # square inches
_PIXELS_IN_AN_INCH = 144  # at which small type is still legible
_LARGE_BYTES = 20_000  # a logo has fewer
_PICTURES_NAMED = 3
_CHECKED_TOO = caveat(
    "pictures_read_by_ocr",
    "The words in its pictures were checked too. They were read by OCR, which misreads some "
    "words and so weakens a mark.",
)


def read(file: File, options: ReadOptions) -> Iterator[Extracted]:
    data = file.whole() if options.ocr else file.stream().read(MAX_SIGNED_BYTES + 1)
    file.labels = in_picture(data, options.trust)
    if not options.ocr:
        raise NotText(needs_ocr("it is a picture"))
    if file.head[4:8] == b"ftyp" and file.head[8:11] != b"avi":
        raise Unreadable("it is a HEIC picture, which wmk cannot open; export it as JPEG")
    from wmk.inputs.containers.pages import layout, ocr

    pages = [ocr.page_of(frame, frame.height) for frame in _frames(data, file.budget)]
    if not any(page.lines for page in pages):
        raise NotText(_NO_WORDS)
    written = markdown.written_out(layout.paragraphs(pages))
    document = markdown.document("picture", written, notes=[ocr.READ_BY_OCR])
    if len(pages) == 1:
        document.page_starts = ()
    yield Extracted(document, layout.every_line(pages))


def of_unknown_size(member: Member) -> Picture:
    """Where a file does not say how large it shows a picture, that goes by its pixels or bytes."""
    area: float = _HALF_A_PAGE
    with suppress(Exception):  # of many kinds. Reading it for OCR reports them.
        start = member.open()(CHUNK)
        area *= len(start) >= _LARGE_BYTES
        width, height = _opened(start).size
        area = min(width * height / _PIXELS_IN_AN_INCH**2, _HALF_A_PAGE)
    return Picture(member.name, member.open, area)


def with_pictures(
    document: Document | None, pictures: Sequence[Picture], file: File, options: ReadOptions
) -> Iterator[Document | Member]:
    """The document with its pictures' words, and as members those that OCR failed on."""
    legible: dict[str, Document] = {}
    failures: dict[str, WmkError] = {}
    unread = []
    for picture in pictures:
        try:
            if words := _read_inside(picture, file, options):
                legible[picture.name] = words
            elif picture.square_inches >= _HOLDS_A_PARAGRAPH:
                file.passed_over.add("pictures", f"{file.source}/{picture.name}")
                unread.append(picture.name)
            else:
                file.passed_over.add("pictures")
        except PastLimit:
            raise
        except WmkError as error:
            failures[picture.name] = error
    document = _with_words(document, legible)
    has_text = bool(document and document.text)
    if has_text or not document:  # else a picture with no words is why there is no text
        failures = {name: why for name, why in failures.items() if not isinstance(why, NotText)}
    if document:
        document.notes += (_not_read([*unread, *failures], options),) if unread or failures else ()
        yield document
    yield from (Member.failing(name, why, is_part=has_text) for name, why in failures.items())


def _read_inside(picture: Picture, file: File, options: ReadOptions) -> Document | None:
    """Gives `file` its labels. None without OCR, or for a kind that OCR does not take."""
    inner = file.part(picture) if options.ocr or picture.has_metadata else None
    if inner is None or not is_picture(inner.head):
        return None
    try:
        return plain.checked(next(read(inner, options)))
    except NotText:
        if options.ocr:
            raise
        return None
    finally:
        where = f"picture {picture.name}"
        file.labels = [*file.labels, *(structs.replace(own, where=where) for own in inner.labels)]


def _with_words(document: Document | None, pictured: dict[str, Document]) -> Document | None:
    """Each picture is read alone, since others would drown a mark in it, and all are joined."""
    texts = {f"the picture {name}": own for name, own in pictured.items()}
    if len(texts) > 1:
        joined = "\n\n".join(own.text or "" for own in pictured.values())
        notes = next(iter(texts.values())).notes
        texts = {"the pictures": Document(joined, container="picture", notes=notes)} | texts
    prose = {name: own for name, own in texts.items() if plain.is_prose(own.text or "")}
    if document and document.text:
        document.notes += (_CHECKED_TOO,) if prose else ()
    elif texts and (document or prose):  # a workbook's logo is no further document
        document = prose.pop(name := next(iter(texts)), texts[name])
    else:
        return document
    for name, own in prose.items():
        said = f"The match is strongest in {name}, and the passages are quoted as OCR read them."
        whole = Rendering(name, own.text or "", own_characters=own.own_characters)
        for each in (whole, *(each for each in own.renderings if each.is_overlooked)):
            omitted = len(document.text or "") - len(each.text) * (document.container == "picture")
            changes = {"name": name, "caveat": said, "omitted": omitted, "is_overlooked": True}
            document.renderings += (structs.replace(each, page_starts=(), **changes),)
    return document


def _not_read(names: Sequence[str], options: ReadOptions) -> Note:
    more = f" and {len(names) - _PICTURES_NAMED:,} more" if len(names) > _PICTURES_NAMED else ""
    listed = ", ".join(names[:_PICTURES_NAMED]) + more
    sentence = f"Any words in {'these pictures' if names[1:] else 'this picture'} were not read"
    return caveat("pictures", f"{sentence}: {listed}.", "" if options.ocr else "see --ocr")


def _opened(data: bytes) -> "Image":
    from PIL import Image

    with warnings.catch_warnings(action="ignore"):  # of sizes that `_frames` refuses
        return Image.open(io.BytesIO(data), formats=_FORMATS)


def _frames(data: bytes, budget: Budget) -> Iterator["Image"]:
    """Each page of a TIFF, as scanners write them; the first frame of anything else."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        picture = _opened(data)
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        budget.add_pictures(count)
        for number in range(count):
            picture.seek(number)
            width, height = picture.size
            if width * height > limits.MAX_PIXELS or max(width, height) > limits.MAX_PICTURE_SIDE:
                raise WmkError(TOO_MANY_PIXELS)
            yield ImageOps.exif_transpose(picture)
    except Image.DecompressionBombError:
        raise WmkError(TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise WmkError("it is a damaged picture; save it again") from None
    except (WmkError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise damaged(error) from None
