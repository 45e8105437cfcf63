"""What pdfium's process is asked, and what it answers."""

from typing import Literal, NamedTuple

import msgspec

from wmk.inputs.containers.pages.lines import Page


class Request(NamedTuple):
    """For a PDF's contents; or, given `page`, for a picture of it or of one of its figures."""

    data: bytes
    find_figures: bool = False
    page: int | None = None
    figure: int | None = None


class Contents(msgspec.Struct):
    pages: list[Page] = []
    attachments: list[tuple[str, bytes]] = []
    figures: list[tuple[int, int]] = []  # each different one's page, and its number there
    aigc: str = ""  # that entry of its Info
    xmp: bytes | None = b""  # None if it has some that cannot be read
    picture: bytes = b""  # as PNG
    refusal: Literal["locked", "damaged", "too many pages", "too long", "too large"] | None = None
