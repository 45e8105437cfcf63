"""What a zip file holds and its directory does not list, as when two zips are joined."""

import io
import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import IO
from zipfile import ZipFile

from wmk.inputs.containers.file import CHUNK, Budget, Member, Read

_MEMBER_HEADER = struct.Struct("<26x2H")  # it ends with the lengths of a name and an extra field
_END_RECORD, _END_RECORD_SIZE = b"PK\5\6", 22
_LONGEST_COMMENT = 2**16
_SLACK = 100  # bytes: a member's trailer, or a short comment such as a commit's hash
# Inspect takes a member that it replaces out of the directory, and leaves its bytes.
_INSPECTS_MEMBER = re.compile(
    rb"PK\x03\x04.{26}(?:header|summaries|reductions|(?:_journal|samples)/[^\0]+?)\.json", re.DOTALL
)
_UNLISTED = "the zip's directory does not list it; repair the zip (zip -FF does)"


def unlisted_parts(archive: ZipFile, stream: IO[bytes], budget: Budget) -> Iterator[Member]:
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
