"""An office document's pictures, which may be pictures of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wmk.core.notes import caveat
from wmk.inputs.containers.file import Member
from wmk.inputs.containers.office.package import Package
from wmk.inputs.containers.plain import Extracted, checked
from wmk.inputs.containers.unreadable import Unreadable, needs_ocr
from wmk.inputs.options import ReadOptions

_WORD_BODY = re.compile(r"word/document\d*\.xml")
_SIZE_OR_PICTURE = re.compile(rb'<wp:extent cx="(\d{1,12})" cy="(\d{1,12})"|<a:blip[ >]')
_UNITS_IN_AN_INCH = 914_400
_LARGE_BYTES = 20_000  # a logo has fewer
_CHARACTERS_IN_A_SQUARE_INCH = 50
_LARGE, _FILLS_A_PAGE = 10, 40  # square inches
_NOT_READ = caveat(
    "pictures", "The file has pictures. Any words in them were not read.", "see --ocr"
)


def areas_in_word(parts: Package) -> list[float]:
    """In square inches."""
    areas, area = [], 0.0
    for xml in (xml for name, xml in parts.xml.items() if _WORD_BODY.fullmatch(name)):
        for found in _SIZE_OR_PICTURE.finditer(xml):
            if found.group(1):
                area = int(found.group(1)) * int(found.group(2)) / _UNITS_IN_AN_INCH**2
            else:
                areas.append(area)
    return areas if any(areas) else guessed_areas(parts.pictures)


def guessed_areas(pictures: Sequence[Member]) -> list[float]:
    """A large file is taken for half a page."""
    sizes = (len(each.open()(_LARGE_BYTES)) for each in pictures)
    return [_FILLS_A_PAGE / 2 for size in sizes if size == _LARGE_BYTES]


def with_pictures(
    extracted: Extracted,
    parts: Package,
    areas: Sequence[float],
    options: ReadOptions,
    *,
    note_any: bool = False,
) -> Iterator[Extracted | Member]:
    """The text, the embedded files, and the pictures: read by OCR, or else named as unread."""
    document, members = extracted.document, parts.embedded
    characters = len(extracted.in_members) + len(document.text or "" if document else "")
    is_mostly_pictures = sum(areas) > max(_LARGE, 3 * characters / _CHARACTERS_IN_A_SQUARE_INCH)
    if options.ocr and parts.pictures:
        members = [*parts.pictures, *members]
    elif (parts.pictures or areas) and not (characters or members or _has_other_text(extracted)):
        raise Unreadable(needs_ocr("it holds only pictures"))
    else:
        is_large = is_mostly_pictures or any(area >= _FILLS_A_PAGE for area in areas)
        if document and (is_large or (note_any and parts.pictures)):
            document.notes += (_NOT_READ,)
        if is_mostly_pictures:
            why = needs_ocr("most of the file is pictures")
            members = [Member.unreadable("pictures", why), *members]
    yield extracted if characters or not members else replace(extracted, document=None)
    yield from members


def _has_other_text(extracted: Extracted) -> bool:
    return checked(replace(extracted, document=None)) is not None
