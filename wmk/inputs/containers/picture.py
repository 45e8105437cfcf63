"""A screenshot, a photograph or a scan, which is read only under --ocr."""

import io
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import Budget, File
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import (
    TOO_MANY_PIXELS,
    NotText,
    Unreadable,
    damaged,
    needs_ocr,
)
from wmk.inputs.options import ReadOptions
from wmk.labels.in_file import in_picture

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")
_NO_WORDS = Note("no_words", "OCR found no words in it; if it has some, get a sharper picture")


def read(file: File, options: ReadOptions) -> Iterator[Extracted]:
    if not options.ocr:
        raise NotText(needs_ocr("it is a picture"))
    if file.head[4:8] == b"ftyp" and file.head[8:11] != b"avi":
        raise Unreadable("it is a HEIC picture, which wmk cannot open; export it as JPEG")
    from wmk.inputs.containers.pages import layout, ocr

    data = file.whole()
    pages = [ocr.page_of(frame, frame.height) for frame in _frames(data, file.budget)]
    file.labels = in_picture(data, options.trust)
    if not any(page.lines for page in pages):
        raise NotText(_NO_WORDS)
    written = markdown.written_out(layout.paragraphs(pages))
    document = markdown.document("picture", written, notes=[ocr.READ_BY_OCR])
    if len(pages) == 1:
        document.page_starts = ()
    yield Extracted(document, layout.every_line(pages))


def _frames(data: bytes, budget: Budget) -> Iterator["Image"]:
    """Each page of a TIFF, as scanners write them; the first frame of anything else."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):  # of sizes that are refused below
            picture = Image.open(io.BytesIO(data), formats=_FORMATS)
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
