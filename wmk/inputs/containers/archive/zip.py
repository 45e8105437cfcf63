"""Zip files: archives, Inspect's logs, and the wrapping of a Word file."""

import copy
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from wmk.inputs.containers.archive.unlisted import unlisted_parts
from wmk.inputs.containers.file import Budget, File, Member, Read
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import NotText, Unreadable, damaged
from wmk.inputs.options import ReadOptions
from wmk.labels.c2pa_verifier import MAX_SIGNED_BYTES
from wmk.labels.in_file import PROPERTIES, ZIP_MANIFEST, in_properties, of_signed_zip
from wmk.labels.label import Label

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
    r"(?:data|constants|traced_inputs)(?:\.pkl|/\d+)|code/.*\.(?:py|debug_pkl)|version|byteorder"
    r"|\.(?:data/\w+|format_version|storage_alignment)"
)
_INSPECT_SAMPLE = re.compile(r"samples/.*\.json")


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    stream = file.seekable()
    try:
        archive = ZipFile(stream)
    except _ZIP_ERRORS as error:
        raise damaged(error) from None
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
    if is_word or is_office:
        file.labels = [*file.labels, *_in_properties(file, members)]
    if is_word:
        from wmk.inputs.containers.word import docx

        yield from docx.read(file, members, options)
    elif is_office:
        from wmk.inputs.containers.office import reader

        stream.seek(0)
        data = replace(file, read=stream.read).whole()
        yield from reader.read_zipped(file, data, members, options)
    else:
        yield from members
    for name in sorted(name for name in weights if name.endswith("data.pkl")):
        yield Member.failing(name.removesuffix("/data.pkl"), NotText())
    yield from unlisted_parts(archive, stream, file.budget)


def _in_properties(file: File, members: Sequence[Member]) -> Iterator[Label]:
    for member in members:
        if PROPERTIES.fullmatch(member.name):
            yield from in_properties(replace(file, read=member.open(), original=None).whole())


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
    pickles = (name for name in names if name.endswith("/data.pkl"))
    folders = {name.removesuffix("data.pkl") for name in pickles}
    folders = {folder for folder in folders if f"{folder}data/0" in names}
    return {
        name
        for name in (names if folders else ())
        for slash in re.finditer("/", name)
        if name[: slash.end()] in folders and _OF_A_CHECKPOINT.fullmatch(name, slash.end())
    }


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
