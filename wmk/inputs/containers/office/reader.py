"""Older Word files, OpenDocument, RTF, EPUB, and slides through anydoc; and spreadsheets.

Only `to_document` is called, which has no hosted mode.
"""

import mimetypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import unescape

import anydoc

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import is_picture, markdown, picture, plain
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.office import package, rtf, sheets, stand_ins
from wmk.inputs.containers.office.as_html import as_html
from wmk.inputs.containers.office.package import Package
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import (
    CUT_SHORT,
    LOCKED,
    OFFICE,
    OLE,
    TOO_MANY_CELLS,
    TOO_MANY_PARAGRAPHS,
    Unreadable,
    damaged,
)
from wmk.inputs.options import ReadOptions

_SPREADSHEETS = ("xlsx", "ods")  # anydoc's names, the first of which covers .xls
_SUFFIXES = (".doc", ".ppt", ".xls")
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")  # a locked .docx, .pptx or .xlsx
_ROW_OR_CELL = re.compile(rb"<table:table-(row|cell)(?=[ />])([^<>]*+)")
_REPEAT = re.compile(rb"-repeated=.(\d{1,12})")
# OpenDocument's comments and hidden sections, which anydoc would read as the body.
_NOT_THE_BODY = re.compile(
    rb"<(office:annotation(?=[ >])|text:section(?=[^<>]*?text:display=.none))"
    rb"(?:[^<]++|<(?!/?\1[ >]))*+</\1>"
)


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    """A .doc, .ppt, .xls or .rtf file."""
    data = file.whole()
    if len(data) > limits.MAX_OFFICE_BYTES:
        raise WmkError(
            f"it is larger than the limit of {limits.MAX_OFFICE_BYTES >> 20} MiB; split it"
        )
    if (kind := anydoc.format_from_bytes(data)) is None:
        if _ENCRYPTED_PACKAGE in data:
            raise Unreadable(LOCKED)
        if file.suffix in _SUFFIXES:
            raise WmkError(CUT_SHORT)
        raise Unreadable(f"{OFFICE} (an Outlook message as .eml)")
    parts = Package(others=plain.prose_in_bytes(data) if data[:4] == OLE else rtf.plain(data))
    converted = _converted(data, kind)
    for number, asset in enumerate(converted.assets, 1):
        suffix = mimetypes.guess_extension(asset.media_type) or ""
        if is_picture(asset.data[:32]) or asset.media_type.startswith("image/"):
            shown = Member.of(f"picture-{number}{suffix}", asset.data)
            parts.pictures.append(picture.of_unknown_size(shown))
        else:
            parts.embedded.append(Member.of(f"embedded-{number}{suffix}", asset.data))
    file.budget.add_members(len(converted.assets))
    if kind in _SPREADSHEETS:
        parts.pictures += sheets.pictures_in_xls(file, data)
        yield from _workbook(file, data, parts, options)
        return
    if kind == "rtf":
        copy = stand_ins.in_rtf(data)
    else:
        copy = stand_ins.in_binary(data, unescape(re.sub("<[^>]*+>", "", as_html(converted))))
    yield from _document(
        converted if copy == data else _converted(copy, kind), kind, parts, options
    )


def read_zipped(
    file: File, data: bytes, members: Sequence[Member], options: ReadOptions
) -> Iterator[Extracted | Member]:
    if _is_locked(file, members):
        raise Unreadable(LOCKED)
    if (kind := anydoc.format_from_bytes(data)) is None:
        raise Unreadable(OFFICE)
    most_tags = limits.MAX_SHEET_TAGS if kind in _SPREADSHEETS else limits.MAX_TAGS
    parts = package.opened(file, members, most_tags, is_book=kind == "epub")
    if kind in _SPREADSHEETS:
        yield from _workbook(file, data, parts, options)
        return
    _check_cells(_filled_cells(parts.xml.get("content.xml", b"")))
    copy = {
        name: stand_ins.in_xml(_NOT_THE_BODY.sub(b"", xml))  # the plain extraction has those
        for name, xml in (parts.xml | parts.chapters).items()
    }
    yield from _document(_converted(package.zipped(copy), kind), kind, parts, options)


def _is_locked(file: File, members: Sequence[Member]) -> bool:
    """OpenDocument with a password, or an EPUB with DRM on more than its fonts."""
    signs = {
        "META-INF/manifest.xml": rb"encryption-data",
        "META-INF/encryption.xml": rb"\.x?html?[\"']",
    }
    return any(
        re.search(signs[each.name], replace(file, read=each.open(), original=None).whole())
        for each in members
        if each.name in signs
    )


def _converted(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    converted = _through_anydoc(data, kind)
    blocks = converted.blocks
    if len(blocks) > limits.MAX_WORD_PARAGRAPHS:
        raise WmkError(TOO_MANY_PARAGRAPHS)
    tables = filter(None, (block.table for block in blocks))
    _check_cells(sum(len(row) for table in tables for row in table.grid))
    return converted


def _check_cells(count: int) -> None:
    if count > limits.MAX_CELLS:
        raise WmkError(TOO_MANY_CELLS)


def _filled_cells(content: bytes) -> int:
    """OpenDocument repeats a row or a cell by a number, and anydoc would build every copy."""
    count, rows = 0, 1
    for kind, attributes in _ROW_OR_CELL.findall(content):
        times = int(repeat[1]) if (repeat := _REPEAT.search(attributes)) else 1
        if kind == b"row":
            rows = times
        elif b"value" in attributes or not attributes.endswith(b"/"):
            count += rows * times
    return count


def _through_anydoc(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable(LOCKED) from None
    except anydoc.UnsupportedError:
        raise Unreadable(OFFICE) from None
    except anydoc.ResourceLimitError as error:
        raise WmkError(f"it is past its reader's limit ({error.limit}); split it") from None
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise damaged(error) from None


def _document(
    converted: anydoc.Document, kind: anydoc.Format, parts: Package, options: ReadOptions
) -> Iterator[Extracted | Member]:
    html = as_html(converted, struck_is_hidden=kind in stand_ins.TELLS_HIDDEN_TEXT)
    blocks = paragraphs(html, from_word=True).everything
    document = markdown.document(kind, markdown.written_out(blocks))
    return package.contents(Extracted(document, parts.plain()), parts, options)


def _workbook(
    file: File, data: bytes, parts: Package, options: ReadOptions
) -> Iterator[Extracted | Member]:
    members, in_members = sheets.read(file, data)
    yield from package.contents(Extracted(None, parts.plain(), in_members), parts, options)
    yield from members
