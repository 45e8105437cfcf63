"""Zip files: archives, Inspect's logs, and the wrapping of office documents."""

import copy
import io
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from wmk.inputs.containers.file import CHUNK, Budget, File, Member, Read
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import NotText, Unreadable, damaged
from wmk.inputs.options import ReadOptions
from wmk.labels.c2pa_verifier import MAX_SIGNED_BYTES
from wmk.labels.in_file import PROPERTIES, ZIP_MANIFEST, in_xml, of_signed_zip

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
_ENCRYPTED, _NAMED_IN_UTF8 = 1, 1 << 11  # bits of a member's flags
_WORD_BODY = re.compile(r"word/document\d*\.xml")
_OFFICE_PARTS = {"[Content_Types].xml", "Index/Document.iwa"}
_OPEN_DOCUMENT_PARTS = {"content.xml", "META-INF/manifest.xml"}
_EPUB_PARTS = {"mimetype", "META-INF/container.xml"}
_FINDER_DATA = re.compile(r"(?:.*/)?__MACOSX/(?:.*/)?\._[^/]*")
# What torch.save and torch.jit.save write in the folder of a checkpoint's data.pkl.
_OF_A_CHECKPOINT = re.compile(
    r"(.*?/)(?:(?:data|constants|traced_inputs)(?:\.pkl|/\d+)|code/.*\.(?:py|debug_pkl)|version"
    r"|byteorder|\.(?:data/\w+|format_version|storage_alignment))"
)
_INSPECT_SAMPLE = re.compile(r"samples/.*\.json")

_MEMBER_HEADER = struct.Struct("<26x2H")  # it ends with the lengths of a name and an extra field
_END_RECORD, _END_RECORD_SIZE = b"PK\5\6", 22
_LONGEST_COMMENT = 2**16
_SLACK = 100  # bytes: a member's trailer, or a short comment such as a commit's hash
# Inspect takes a member that it replaces out of the directory, and leaves its bytes.
_INSPECTS_MEMBER = re.compile(
    rb"PK\x03\x04.{26}(?:header|summaries|reductions|(?:_journal|samples)/[^\0]+?)\.json", re.DOTALL
)
_UNLISTED = "the zip's directory does not list it; repair the zip (zip -FF does)"


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    stream = file.seekable()
    try:
        archive = ZipFile(stream)
    except _ZIP_ERRORS:  # "File is not a zip file" would puzzle whoever gave a Word file
        raise damaged() from None
    entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
    entries = [entry for entry in entries if not _is_bookkeeping(entry)]
    names = {entry.filename for entry in entries}
    weights = _of_checkpoints(names)
    if weights and weights == names:
        raise NotText
    entries = [entry for entry in entries if entry.filename not in weights]
    if "_journal/start.json" in names or (file.suffix == ".eval" and "header.json" in names):
        # A sample that was run again is added again, and the last entry of a name counts.
        entries = [archive.getinfo(n) for n in sorted(names) if _INSPECT_SAMPLE.fullmatch(n)]
    file.budget.add_members(len(entries))
    file.budget.check_room(sum(entry.file_size for entry in entries))
    members = [
        Member(_name(entry), partial(_open, archive, entry, file.budget)) for entry in entries
    ]
    if ZIP_MANIFEST in names:
        stream.seek(0)
        file.labels = [of_signed_zip(stream.read(MAX_SIGNED_BYTES + 1), options.trust)]
    is_word = any(map(_WORD_BODY.fullmatch, names))
    is_office = names & _OFFICE_PARTS or names >= _OPEN_DOCUMENT_PARTS or names >= _EPUB_PARTS
    for member in members if is_word or is_office else ():
        if PROPERTIES.fullmatch(member.name):
            properties = file.part(member).whole()
            file.labels = [*file.labels, *in_xml(properties, "document properties")]
    if is_word:
        from wmk.inputs.containers.office import word

        yield from word.read(file, members, options)
    elif is_office:
        from wmk.inputs.containers.office import reader

        stream.seek(0)
        data = replace(file, read=stream.read).whole()
        yield from reader.read_zipped(file, data, members, options)
    else:
        yield from members
    for name in sorted(name for name in weights if name.endswith("data.pkl")):
        yield Member.failing(name.removesuffix("/data.pkl"), NotText())
    yield from _unlisted_parts(archive, stream, file.budget)


def _is_bookkeeping(entry: ZipInfo) -> bool:
    """A folder, or what a Mac's Finder notes about a file."""
    is_folder = entry.filename.endswith(("/", "\\")) and not entry.file_size
    return is_folder or bool(_FINDER_DATA.fullmatch(entry.filename))


def _name(entry: ZipInfo) -> str:
    """Info-ZIP and macOS write UTF-8 without saying so, and macOS parts letters from accents."""
    name = entry.filename
    if not entry.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name)


def _of_checkpoints(names: set[str]) -> set[str]:
    found = filter(None, map(_OF_A_CHECKPOINT.fullmatch, names))
    return {each[0] for each in found if {f"{each[1]}data.pkl", f"{each[1]}data/0"} <= names}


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


def _unlisted_parts(archive: ZipFile, stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    """What a zip holds and its directory does not list, as when two zips are joined."""
    entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
    starts = [*(entry.header_offset for entry in entries), archive.start_dir]
    is_inspects = "_journal/start.json" in archive.namelist()
    gaps = []
    if starts[0] > _SLACK and _after_end_record(stream, starts[0]) is not None:
        budget.add_members(1)
        yield Member("earlier.zip", partial(_open_start, stream, starts[0], budget))
    else:
        gaps.append((0, starts[0]))
    for entry, following in zip(entries, starts[1:], strict=True):
        header = _read(stream, entry.header_offset, _MEMBER_HEADER.size)
        if len(header) == _MEMBER_HEADER.size:
            size = len(header) + sum(_MEMBER_HEADER.unpack(header)) + entry.compress_size
            gaps.append((entry.header_offset + size, following))
    gaps = [(start, end) for start, end in gaps if _holds_data(stream, start, end)]
    if is_inspects:
        gaps = [gap for gap in gaps if not _INSPECTS_MEMBER.search(_read(stream, gap[0], 300))]
    if gaps:
        yield Member.unreadable("unlisted-data", _UNLISTED)
    comment = _after_end_record(stream, stream.seek(0, io.SEEK_END)) or b""
    if len(comment.strip(b"\0 \r\n")) > _SLACK:
        yield Member.of("comment", comment.strip(b"\0"))


def _read(stream: IO[bytes], start: int, size: int) -> bytes:
    """A damaged directory may give any offset."""
    if not 0 <= start < stream.seek(0, io.SEEK_END):
        return b""
    stream.seek(start)
    return stream.read(size)


def _holds_data(stream: IO[bytes], start: int, end: int) -> bool:
    size = end - start
    return size > _SLACK and (size > CHUNK or any(_read(stream, start, size)))


def _after_end_record(stream: IO[bytes], end: int) -> bytes | None:
    """What follows the last zip that ends before `end`, if one does."""
    start = max(end - _LONGEST_COMMENT - _END_RECORD_SIZE, 0)
    tail = _read(stream, start, end - start)
    at = tail.rfind(_END_RECORD)
    return tail[at + _END_RECORD_SIZE :] if at >= 0 else None


def _open_start(stream: IO[bytes], end: int, budget: Budget) -> Read:
    done = 0

    def read_some(size: int) -> bytes:
        nonlocal done
        data = _read(stream, done, min(size, end - done))
        done += len(data)
        return budget.unpack(data)

    return read_some
