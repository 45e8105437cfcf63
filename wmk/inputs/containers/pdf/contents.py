"""What pdfium's process finds in a PDF."""

import msgspec

from wmk.inputs.containers.pages.lines import Page


class Contents(msgspec.Struct):
    pages: list[Page] = []
    attachments: list[tuple[str, bytes]] = []
    # Each different picture's page, its number there, and its square inches.
    pictures: list[tuple[int, int, float]] = []
    aigc: str = ""  # that entry of its Info
    xmp: bytes | None = b""  # None if it has some that cannot be read
