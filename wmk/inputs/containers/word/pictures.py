"""How much of a Word file is pictures, which may be pictures of text."""

import re
from collections.abc import Sequence

from wmk.inputs.containers.file import Member

_BODY = re.compile(r"word/document\d*\.xml")
_SIZE_OR_PICTURE = re.compile(rb'<wp:extent cx="(\d{1,12})" cy="(\d{1,12})"|<a:blip[ >]')
_UNITS_IN_AN_INCH = 914_400
_LARGE_BYTES = 20_000  # a logo has fewer
_CHARACTERS_IN_A_SQUARE_INCH = 50
_LARGE, _FILLS_A_PAGE = 10, 40  # square inches


def picture_areas(parts: dict[str, bytes], members: Sequence[Member]) -> list[float]:
    """In square inches. Where the body gives no sizes, a large file is taken for half a page."""
    areas, area = [], 0.0
    for xml in (xml for name, xml in parts.items() if _BODY.fullmatch(name)):
        for found in _SIZE_OR_PICTURE.finditer(xml):
            if found.group(1):
                area = int(found.group(1)) * int(found.group(2)) / _UNITS_IN_AN_INCH**2
            else:
                areas.append(area)
    if any(areas):
        return areas
    media = (member for member in members if "/media/" in member.name)
    return [_FILLS_A_PAGE / 2 for each in media if len(each.open()(_LARGE_BYTES)) == _LARGE_BYTES]


def is_mostly_pictures(areas: Sequence[float], characters: int) -> bool:
    return sum(areas) > max(_LARGE, 3 * characters / _CHARACTERS_IN_A_SQUARE_INCH)


def has_page_sized_picture(areas: Sequence[float]) -> bool:
    return any(area >= _FILLS_A_PAGE for area in areas)
