"""A file's bytes, whether it lies on disk, comes down a pipe or is packed inside another."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.containers.unreadable import Unreadable
from wmk.inputs.document import Document
from wmk.inputs.passed_over import PassedOver
from wmk.labels.label import Label

CHUNK = 1 << 20
_HEAD = 8192
_LONGEST_SIGNATURE = 10
# Only pages and mail need more than a signature to be told. No log is kept waiting for more.
_NEEDS_A_LONGER_LOOK = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<|\Z)|From |(?:From|To|Date|Subject|Received|Return-Path|X-[\w-]+"
    rb"|Delivered-To|MIME-Version|Message-ID|Content-Type):",
    re.IGNORECASE,
)


class PastLimit(WmkError):
    """Ends the reading of the outermost file, and not only of the member at hand."""


@dataclass
class Budget:
    """What one submitted file may unpack to, with all that is nested in it."""

    submitted: int = 0  # bytes
    unpacked: int = 0
    members: int = 0
    pictures: int = 0  # that OCR reads

    def check_room(self, size: int) -> None:
        allowed = max(limits.UNPACKED_ALLOWANCE, limits.MAX_UNPACKED_RATIO * self.submitted)
        if self.unpacked + size > allowed:
            raise PastLimit(
                f"it decompresses past the limit of {limits.MAX_UNPACKED_RATIO} times its size; "
                "if you trust it, unpack it first"
            )

    def unpack(self, data: bytes) -> bytes:
        self.check_room(len(data))
        self.unpacked += len(data)
        return data

    def add_members(self, count: int) -> None:
        self.members += count
        if self.members > limits.MAX_MEMBERS:
            raise PastLimit(
                f"it holds more than the limit of {limits.MAX_MEMBERS:,} files; unpack it first"
            )

    def add_pictures(self, count: int) -> None:
        self.check_pictures(count)
        self.pictures += count

    def check_pictures(self, count: int) -> None:
        if self.pictures + count > limits.MAX_OCR_PICTURES:
            raise PastLimit(
                f"it holds more than the limit of {limits.MAX_OCR_PICTURES} pictures and scanned "
                "pages for OCR; split it"
            )


Read = Callable[[int], bytes]  # gives what is at hand, up to that many bytes; none at the end


@dataclass(frozen=True)
class Member:
    """A file inside a container."""

    name: str
    open: Callable[[], Read]
    encoding: str | None = None  # where the container states one
    suffix: str = ""  # of the type that the container declares, which then tells its format
    is_part: bool = False  # of its container's own document, and so not a person's other file
    finish: Callable[[Iterator[Document]], Iterator[Document]] = iter  # applied to its documents

    @classmethod
    def of(cls, name: str, data: bytes, encoding: str | None = None, suffix: str = "") -> "Member":
        return cls(name, lambda: io.BytesIO(data).read, encoding, suffix)

    @classmethod
    def unreadable(cls, name: str, why: Note | str, *, is_part: bool = False) -> "Member":
        """It is named as passed over, or is an error, as a file would be."""
        return cls.failing(name, Unreadable(why), is_part=is_part)

    @classmethod
    def failing(cls, name: str, error: WmkError, *, is_part: bool = False) -> "Member":
        def refuse() -> Read:
            raise error

        return cls(name, refuse, is_part=is_part)


class Picture(NamedTuple):
    """One that a document shows."""

    name: str
    open: Callable[[], Read]
    square_inches: float
    has_metadata: bool = True  # a PDF's is drawn anew


class _Stream(io.RawIOBase):
    def __init__(self, head: bytes, read: Read) -> None:
        self._head, self._read = io.BytesIO(head), read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@dataclass
class File:
    source: str  # what reports call it
    name: str  # what tells its format: the same, less a suffix such as .gz
    read: Read
    encoding: str
    budget: Budget
    depth: int = 0
    original: IO[bytes] | None = None  # the same bytes, where they can be read in any order
    labels: Sequence[Label] = ()  # those in its metadata, once its container has been opened
    passed_over: PassedOver = field(default_factory=PassedOver)

    def __post_init__(self) -> None:
        self._start = self.head = b""
        while len(self.head) < _HEAD and not self._is_told() and (more := self.read(CHUNK)):
            self._start += more
            self.head = self._start[:_HEAD]

    def _is_told(self) -> bool:
        has_signature = len(self.head) >= _LONGEST_SIGNATURE or b"\n" in self.head
        return has_signature and not _NEEDS_A_LONGER_LOOK.match(self.head)

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower()).suffix

    def part(self, inner: Member | Picture) -> "File":
        return replace(self, name=inner.name, read=inner.open(), original=None, labels=())

    def stream(self) -> io.BufferedReader:
        """From its first byte. A file is read once, by one of this method and the next two."""
        return io.BufferedReader(_Stream(self._start, self.read))

    def whole(self) -> bytes:
        data = io.BytesIO()
        data.write(self._start)
        while chunk := self.read(CHUNK):
            if data.tell() + len(chunk) > limits.MAX_BYTES_IN_MEMORY:
                raise WmkError(
                    f"it is larger than the limit of {limits.MAX_BYTES_IN_MEMORY >> 20} MiB for "
                    "a file that is read in memory; split it, or save it to disk unpacked"
                )
            data.write(chunk)
        return data.getvalue()

    def seekable(self) -> IO[bytes]:
        if self.original is None:
            return io.BytesIO(self.whole())
        self.budget.submitted = self.original.seek(0, io.SEEK_END)
        self.original.seek(0)
        return self.original
