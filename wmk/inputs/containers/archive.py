"""Zip files: archives, Inspect's logs, and the wrapping of a Word file."""

import copy
import re
import zlib
from collections.abc import Iterator
from functools import partial
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from wmk.inputs.containers.file import Budget, File, Member, Read
from wmk.inputs.containers.unlisted import unlisted_parts
from wmk.inputs.containers.unreadable import OFFICE, NotText, Unreadable, damaged
from wmk.inputs.document import Document

_ZIP_ERRORS = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    NotImplementedError,
    ValueError,
    OverflowError,
)
_ZIP_ZSTD, _ZIP_XZ = 93, 95
_ENCRYPTED = 1  # a bit of a member's flags
_WORD_BODY = re.compile(r"word/document\d*\.xml")
_OFFICE_PARTS = {"[Content_Types].xml", "Index/Document.iwa"}
_OPEN_DOCUMENT_PARTS = {"content.xml", "META-INF/manifest.xml"}
_INSPECT_SAMPLE = re.compile(r"samples/.*\.json")


def read(file: File) -> Iterator[Document | Member]:
    stream = file.seekable()
    try:
        archive = ZipFile(stream)
    except _ZIP_ERRORS as error:
        raise damaged(error) from None
    entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
    entries = [entry for entry in entries if not _is_folder(entry)]
    names = {entry.filename for entry in entries}
    if any(name.endswith("/data.pkl") for name in names) and _has_tensors(names):
        raise NotText
    is_word = any(map(_WORD_BODY.fullmatch, names))
    if not is_word and (names & _OFFICE_PARTS or names >= _OPEN_DOCUMENT_PARTS):
        raise Unreadable(OFFICE)
    if "_journal/start.json" in names or (file.suffix == ".eval" and "header.json" in names):
        # A sample that was run again is added again, and the last entry of a name counts.
        entries = [archive.getinfo(n) for n in sorted(names) if _INSPECT_SAMPLE.fullmatch(n)]
    file.budget.add_members(len(entries))
    file.budget.check_room(sum(entry.file_size for entry in entries))
    members = [
        Member(entry.filename, partial(_open, archive, entry, file.budget)) for entry in entries
    ]
    if is_word:
        from wmk.inputs.containers import word

        yield from word.read(file, members)
    else:
        yield from members
    yield from unlisted_parts(archive, stream, file.budget)


def _is_folder(entry: ZipInfo) -> bool:
    return entry.filename.endswith(("/", "\\")) and not entry.file_size


def _has_tensors(names: set[str]) -> bool:
    """As in the zip that torch.save writes."""
    return any(name.endswith("/data/0") for name in names)


def _open(archive: ZipFile, entry: ZipInfo, budget: Budget) -> Read:
    if entry.flag_bits & _ENCRYPTED:
        raise Unreadable("it is locked with a password; unpack it first")
    if entry.compress_type in (ZIP_BZIP2, _ZIP_ZSTD, _ZIP_XZ):
        # zipfile would decode these with no limit. As stored, they read as any compressed file.
        entry = copy.copy(entry)
        entry.compress_type, entry.file_size = ZIP_STORED, entry.compress_size
        del entry.CRC
    elif entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise Unreadable("it is compressed in a way that wmk cannot read; unpack it first")
    try:
        stream = archive.open(entry)
    except _ZIP_ERRORS as error:
        raise damaged(error) from None

    def read_some(size: int) -> bytes:
        try:
            data = stream.read(size)
        except _ZIP_ERRORS as error:
            raise damaged(error) from None
        return budget.unpack(data)

    return read_some
