"""Pieces of input that can be read alone, in this process or in another."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

from wmk.core.errors import WmkError
from wmk.inputs.assembly import Assembler, Pending
from wmk.inputs.document import Document
from wmk.inputs.formats.json import read_events, read_json_block
from wmk.inputs.formats.parquet import RowBatch, parquet_batches
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader, unreadable
from wmk.inputs.records.record import Record

_SAMPLED_BYTES = 1 << 17


@dataclass(frozen=True, slots=True)
class DiskFile:
    """With what another machine needs to tell whether it sees the very same file."""

    name: str
    named: bool  # by the user, and not found in a folder
    path: str
    size: int
    changed_at: int

    @classmethod
    def of(cls, name: str, named: bool, status: os.stat_result) -> "DiskFile":
        return cls(name, named, os.path.abspath(name), status.st_size, status.st_mtime_ns)

    def is_here(self) -> bool:
        try:
            status = os.stat(self.path)
        except OSError:
            return False
        same = (status.st_size, status.st_mtime_ns) == (self.size, self.changed_at)
        return same and os.access(self.path, os.R_OK)


@dataclass(frozen=True, kw_only=True)
class Shard(ABC):
    size: int  # the bytes of input that it stands for

    @abstractmethod
    def documents(self, reader: Reader, pending: Pending) -> Iterator[Document]:
        """`pending` is what the shard before left open, and becomes what this one leaves."""

    @property
    def disk_files(self) -> Sequence[DiskFile]:
        """Those that it will open."""
        return ()

    def loaded(self, reader: Reader) -> Self:
        """The same with its contents inside, for a worker that cannot see the files."""
        return self

    def text_share(self, reader: Reader) -> float:
        """About how many characters of text it has for each byte. 0 where that is slow to tell."""
        return 0.0


@dataclass(frozen=True, kw_only=True)
class Documents(Shard):
    """Read already: from a pipe, or from a large file that cannot be cut."""

    read: Sequence[Document]
    is_awaited: bool = False  # its pipe has no more for now

    def documents(self, reader: Reader, pending: Pending) -> Iterator[Document]:
        return iter(self.read)


@dataclass(frozen=True, kw_only=True)
class Files(Shard):
    files: Sequence[DiskFile]
    contents: Sequence[bytes | OSError] = ()

    def documents(self, reader: Reader, pending: Pending) -> Iterator[Document]:
        for file, content in zip_longest(self.files, self.contents):
            if content is None:
                yield from reader.read_file(file.name, named=file.named)
            elif isinstance(content, OSError):
                yield unreadable(file.name, content)
            else:
                yield from reader.read_bytes(file.name, content, named=file.named)

    @property
    def disk_files(self) -> Sequence[DiskFile]:
        return () if self.contents else self.files

    def loaded(self, reader: Reader) -> Self:
        return replace(self, contents=self.contents or list(map(_content, self.files)))


def _content(file: DiskFile) -> bytes | OSError:
    try:
        return Path(file.path).read_bytes()
    except OSError as error:
        return error


@dataclass(frozen=True, kw_only=True)
class _Records(Shard):
    """Some of the records of a large file."""

    file: DiskFile
    is_last: bool
    named_as_prose: bool = False
    first_line: int | None = None

    def documents(self, reader: Reader, pending: Pending) -> Iterator[Document]:
        name, options = self.file.name, reader.options
        assembler = Assembler(
            name, options, reader.passed_over, named_as_prose=self.named_as_prose, pending=pending
        )
        try:
            assembler.continue_after(self._records_before(options))
            yield from assembler.feed(self._records(options))
        except (WmkError, OSError) as error:
            yield unreadable(name, error, self.first_line)
        yield from assembler.join_neighbours()
        if self.is_last:
            yield from assembler.finish()
            pending.logged_samples.clear()

    @abstractmethod
    def _records(self, options: ReadOptions) -> Iterable[Record]: ...

    def _records_before(self, options: ReadOptions) -> Iterable[Record]:
        """The last few, whose short strings its own may continue."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Lines(_Records):
    """Whole lines of JSON or of events: `size` bytes of the file from `start`, or else `data`."""

    kind: str
    first_line: int = 1
    start: int = 0
    data: bytes | None = None
    lines_before: bytes = b""

    def _records(self, options: ReadOptions) -> Iterable[Record]:
        return self._parsed(self._read(), self.first_line, options)

    def _records_before(self, options: ReadOptions) -> Iterable[Record]:
        first_line = self.first_line - len(self.lines_before.splitlines())
        return self._parsed(self.lines_before, first_line, options)

    def _parsed(self, data: bytes, first_line: int, options: ReadOptions) -> Iterator[Record]:
        if self.kind == "jsonl":
            return read_json_block(data, options.encoding, first_line)
        return read_events(TextSource(io.BytesIO(data), options.encoding, first_line=first_line))

    def _read(self) -> bytes:
        if self.data is not None:
            return self.data
        with open(self.file.path, "rb") as stream:
            stream.seek(self.start)
            data = stream.read(self.size)
        if len(data) < self.size:
            raise WmkError("it shrank while it was being read; scan a copy")
        return data

    @property
    def disk_files(self) -> Sequence[DiskFile]:
        return [self.file] if self.data is None else ()

    def loaded(self, reader: Reader) -> Self:
        return replace(self, data=self._read())

    def text_share(self, reader: Reader) -> float:
        with suppress(WmkError, OSError):  # which `documents` reports
            if start := self._read()[:_SAMPLED_BYTES]:
                sample = replace(self, data=start, is_last=True).documents(reader, Pending())
                return sum(len(document.text or "") for document in sample) / len(start)
        return 0.0


@dataclass(frozen=True, kw_only=True)
class Rows(_Records):
    """Of a Parquet file: its `row_groups`, or else `batches` that were read from them."""

    row_groups: range = range(0)
    batches: Sequence[RowBatch] | None = None

    def _records(self, options: ReadOptions) -> Iterable[Record]:
        return chain.from_iterable(batch.records() for batch in self._batches(options))

    def _batches(self, options: ReadOptions) -> Iterable[RowBatch]:
        if self.batches is not None:
            return self.batches
        return parquet_batches(Path(self.file.path), options, self.row_groups)

    @property
    def disk_files(self) -> Sequence[DiskFile]:
        return [self.file] if self.batches is None else ()

    def loaded(self, reader: Reader) -> Self:
        return replace(self, batches=list(self._batches(reader.options)))
