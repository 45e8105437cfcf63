"""Paths to shards, in order. How they are cut depends on the input, and not on the workers."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cached_property

from wmk.inputs.document import Document
from wmk.inputs.reader import STDIN, Reader, unreadable
from wmk.inputs.shards.batching import BYTES_PER_TOKEN, batches, size_in_bytes, timed_batches
from wmk.inputs.shards.kinds import DiskFile, Documents, Files, Shard
from wmk.inputs.shards.lines import line_shards
from wmk.inputs.shards.rows import row_shards

SHARD_BYTES = 3 << 20  # one batch of prose
_LARGEST_WHOLE = 2  # times a shard. A file up to this size goes to a worker as it is.
_OPENING_COST = 4096  # in bytes, so that a shard of empty files is bounded too
_PACKED = (".gz", ".xz", ".bz2", ".zst", ".zstd", ".zip", ".docx", ".parquet", ".pq")
_PACKING_RATIO = 3


class Plan:
    """The files of a scan. Folders are walked at once, so that the size of the job is known."""

    def __init__(self, paths: Sequence[str], reader: Reader, batch_tokens: int) -> None:
        self._reader, self._batch_tokens = reader, batch_tokens
        self._items = [self._item(*found) for found in reader.files(paths)]

    @staticmethod
    def _item(name: str, named: bool, error: OSError | None) -> DiskFile | Document | str:
        """A file; an error; or the name of a pipe."""
        if error:
            return unreadable(name, error)
        try:
            status = None if name == STDIN else os.stat(name)
        except OSError as failure:
            return unreadable(name, failure)
        is_file = status and stat.S_ISREG(status.st_mode)
        return DiskFile.of(name, named, status) if status and is_file else name

    @cached_property
    def _files(self) -> list[DiskFile]:
        return [item for item in self._items if isinstance(item, DiskFile)]

    @property
    def size(self) -> int | None:
        """In bytes; None if there is a pipe."""
        has_pipe = any(isinstance(item, str) for item in self._items)
        return None if has_pipe else sum(file.size for file in self._files)

    @cached_property
    def tokens(self) -> int:
        """A guess, for the files alone."""
        return sum(map(_text_bytes, self._files)) // BYTES_PER_TOKEN

    def shards(self) -> Iterator[Shard]:
        small: list[DiskFile] = []
        held = 0
        for item in self._items:
            is_small = isinstance(item, DiskFile) and item.size <= _LARGEST_WHOLE * SHARD_BYTES
            if isinstance(item, DiskFile) and is_small:
                small.append(item)
                held += _text_bytes(item) + _OPENING_COST
            if small and (not is_small or held >= SHARD_BYTES):
                yield Files(files=small, size=sum(file.size for file in small))
                small, held = [], 0
            if isinstance(item, Document):
                yield Documents(read=[item], size=0)
            elif isinstance(item, str):
                yield from self._of_pipe(item)
            elif not is_small:
                yield from self._of_large_file(item)
        if small:
            yield Files(files=small, size=sum(file.size for file in small))

    def _of_pipe(self, name: str) -> Iterator[Shard]:
        documents = self._reader.read_file(name, named=True)
        for batch, is_awaited in timed_batches(documents, self._batch_tokens):
            yield Documents(read=batch, size=size_in_bytes(batch), is_awaited=is_awaited)

    def _of_large_file(self, file: DiskFile) -> Iterator[Shard]:
        options = self._reader.options
        # A signature must be of the very bytes that were scanned, so one reader takes them all.
        if self._reader.digests is None and os.access(file.path, os.R_OK):
            with open(file.path, "rb") as stream:
                is_parquet = stream.peek(4).startswith(b"PAR1")
                if shards := (
                    row_shards(file, options, SHARD_BYTES)
                    if is_parquet
                    else line_shards(file, stream, options, SHARD_BYTES)
                ):
                    yield from shards
                    return
        left = file.size
        for batch in batches(
            self._reader.read_file(file.name, named=file.named), self._batch_tokens
        ):
            size = min(size_in_bytes(batch) * file.size // _text_bytes(file), left)
            left -= size
            yield Documents(read=batch, size=size)


def _text_bytes(file: DiskFile) -> int:
    return file.size * (_PACKING_RATIO if file.name.lower().endswith(_PACKED) else 1)
