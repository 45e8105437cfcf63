"""Spreadsheets, slides, OpenDocument, RTF, EPUB and older Word files."""

import mimetypes
import re
from collections.abc import Iterator, Sequence

import anydoc

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import is_picture, markdown, picture, plain
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.office import package, rtf, sheets, stand_ins
from wmk.inputs.containers.office.converting import Converted
from wmk.inputs.containers.office.package import Package
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.sandbox import SANDBOX
from wmk.inputs.containers.unreadable import CUT_SHORT, LOCKED, OFFICE, OLE, Unreadable
from wmk.inputs.options import ReadOptions

_SPREADSHEETS = ("xlsx", "ods")  # anydoc's names, the first of which covers .xls
_SUFFIXES = (".doc", ".ppt", ".xls")
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")  # a locked .docx, .pptx or .xlsx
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
    html, assets = _converted(data, kind)
    file.budget.add_members(len(assets))
    for number, (media_type, asset) in enumerate(assets, 1):
        suffix = mimetypes.guess_extension(media_type) or ""
        if is_picture(asset[:32]) or media_type.startswith("image/"):
            shown = Member.of(f"picture-{number}{suffix}", asset)
            parts.pictures.append(picture.of_unknown_size(shown))
        else:
            parts.embedded.append(Member.of(f"embedded-{number}{suffix}", asset))
    if kind in _SPREADSHEETS:
        parts.pictures += sheets.pictures_in_xls(file, data)
        return sheets.read(file, data, parts, options)
    return _document(html, kind, parts, options)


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
        return sheets.read(file, data, parts, options)
    copy = {
        name: stand_ins.in_xml(_NOT_THE_BODY.sub(b"", xml))  # the plain extraction has those
        for name, xml in (parts.xml | parts.chapters).items()
    }
    html, _ = _converted(package.zipped(copy), kind)
    return _document(html, kind, parts, options)


def _is_locked(file: File, members: Sequence[Member]) -> bool:
    """OpenDocument with a password, or an EPUB with DRM on more than its fonts."""
    signs = {
        "META-INF/manifest.xml": rb"encryption-data",
        "META-INF/encryption.xml": rb"\.x?html?[\"']",
    }
    return any(
        re.search(signs[each.name], file.part(each).whole())
        for each in members
        if each.name in signs
    )


def _converted(data: bytes, kind: str) -> Converted:
    return SANDBOX.call("office.converting.converted", data, kind, gives=Converted)


def _document(
    html: str, kind: str, parts: Package, options: ReadOptions
) -> Iterator[Extracted | Member]:
    blocks = paragraphs(html, from_word=True).everything
    document = markdown.document(kind, markdown.written_out(blocks))
    return package.contents(Extracted(document, parts.plain()), parts, options)
