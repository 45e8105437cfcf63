"""Paths to documents. Whatever cannot be read becomes a document with an `error`."""

import codecs
import hashlib
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from msgspec.structs import replace

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.assembly import Assembler
from wmk.inputs.containers import container_of
from wmk.inputs.containers.compression import decompressed
from wmk.inputs.containers.file import CHUNK, Budget, File, Member, PastLimit, Read
from wmk.inputs.containers.unreadable import (
    NoWords,
    Unreadable,
    damaged,
    refusal_of_zero_bytes,
    refuse_known_formats,
)
from wmk.inputs.document import Document
from wmk.inputs.formats.parquet import read_parquet
from wmk.inputs.formats.registry import format_of
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver, Reason
from wmk.inputs.record_files import text_documents

if TYPE_CHECKING:
    from wmk.inputs.walk import Walker

STDIN = "-"
_Opener = Callable[[], AbstractContextManager[Any]]


class _Hashed:
    """A file's bytes, hashed as they are read."""

    def __init__(self, read: Read) -> None:
        self._read, self._sha256 = read, hashlib.sha256()

    def __call__(self, size: int) -> bytes:
        data = self._read(size)
        self._sha256.update(data)
        return data

    def digest_of_all(self) -> str:
        while self(CHUNK):
            pass
        return self._sha256.hexdigest()


@dataclass
class Reader:
    options: ReadOptions = field(default_factory=ReadOptions)
    passed_over: PassedOver = field(default_factory=PassedOver)
    digests: dict[str, str] | None = None  # if set, it is given each file's SHA-256
    hashes_members: bool = False  # and that of each file inside a zip or a mail

    def read(self, paths: Sequence[str]) -> Iterator[Document]:
        for name, named, error in self.files(paths):
            yield from [unreadable(name, error)] if error else self.read_file(name, named=named)

    def files(self, paths: Sequence[str]) -> Iterator[tuple[str, bool, OSError | None]]:
        """Each file, and whether it was named; or a folder that cannot be listed, and why."""
        for name in paths:
            if name == STDIN or not os.path.isdir(name):
                yield name, True, None
            else:
                for path, error in self._walker.files(Path(name)):
                    yield str(path), False, error

    def read_file(self, name: str, *, named: bool) -> Iterator[Document]:
        """`named` says that the user gave this very file, and not a folder that holds it."""

        def opener() -> AbstractContextManager[Any]:
            return nullcontext(sys.stdin.buffer) if name == STDIN else open(name, "rb")

        return self._accounted(name, self._submitted(name, opener, named), named=named)

    def read_bytes(self, name: str, data: bytes, *, named: bool = True) -> Iterator[Document]:
        """As `read_file`, for a file that is held in memory."""
        documents = self._submitted(name, partial(io.BytesIO, data), named)
        return self._accounted(name, documents, named=named)

    @cached_property
    def _walker(self) -> "Walker":
        from wmk.inputs.walk import Walker

        return Walker(self.options, self.passed_over)

    def _accounted(
        self, name: str, documents: Iterator[Document], *, named: bool, member: Member | None = None
    ) -> Iterator[Document]:
        """Sees to it that a file gives documents, gives an error, or is counted as passed over."""
        found, passed = False, self.passed_over.counts.total()
        try:
            for document in documents:
                found = True
                yield document
            if not found and self.passed_over.counts.total() == passed:
                raise WmkError(
                    Note("empty", "it is empty", "check the step that should have written it")
                )
        except NoWords as error:
            # In a file named as text or data, such bytes are damage or a wide encoding.
            is_text = name.lower().endswith((".txt", ".md")) or format_of(name, "", None)
            may_hold_text = isinstance(error, Unreadable)
            is_error = named or is_text or (may_hold_text and self.options.unreadable_is_error)
            if error.labels and (self.options.labels_suffice or not is_error):
                said = f"No text was checked, since {error.note.sentence}."
                notes = (caveat("no_words_read", said, error.note.remedy),)
                yield Document("", source=name, labels=error.labels, notes=notes)
            elif is_error:
                yield Document(source=name, error=error.note, labels=error.labels)
            else:
                reason: Reason = "unreadable_files" if may_hold_text else "binary_files"
                self.passed_over.add(reason, name, error.note)
                if member and member.is_part:
                    self.passed_over.parts.add(name)
        except (WmkError, OSError, MemoryError) as error:
            if member and isinstance(error, PastLimit):
                raise
            yield unreadable(name, error)

    def _submitted(self, name: str, opener: _Opener, named: bool) -> Iterator[Document]:
        budget, streamed = Budget(), 0
        with opener() as stream:

            def read(size: int) -> bytes:
                nonlocal streamed
                data: bytes = stream.read1(size)
                streamed += len(data)
                budget.submitted = max(budget.submitted, streamed)
                return data

            def record_digest() -> None:
                """Of the very bytes that were scanned, and of any that were left unread."""
                if self.digests is not None:
                    if original:
                        original.seek(streamed)
                    self.digests[name] = hashed.digest_of_all()

            hashed = _Hashed(read)
            original = stream if name != STDIN and stream.seekable() else None
            try:
                reading = read if self.digests is None else hashed
                file = File(name, name, reading, self.options.encoding, budget, original=original)
                file.passed_over = self.passed_over
                yield from self._documents(file, named)
            except Exception:
                with suppress(OSError):
                    record_digest()
                raise
            record_digest()

    def _documents(self, file: File, named: bool) -> Iterator[Document]:
        if file.depth > limits.MAX_PACKING_DEPTH:
            raise PastLimit(
                f"it is packed past the limit of {limits.MAX_PACKING_DEPTH} levels; unpack it first"
            )
        if inner := decompressed(file):
            yield from self._documents(inner, named)
            return
        try:
            yield from self._own_and_members(file, named)
        except NoWords as error:
            error.labels = tuple(file.labels)
            raise

    def _own_and_members(self, file: File, named: bool) -> Iterator[Document]:
        has_own_text = False
        for found in self._contents(file):
            if isinstance(found, Member):
                for document in self._member(file, found):
                    # A workbook's labels go to its sheets, but a PDF's not to its attachments.
                    if file.labels and not has_own_text:
                        document.labels = (*file.labels, *document.labels)
                    yield document
                continue
            is_whole = found.whole_file or found.container
            if named and is_whole and not ((found.text or "").strip() or file.labels):
                continue
            found.source, has_own_text = file.source, True
            if is_whole:
                found.labels = tuple(file.labels)
                found.after_bom = file.head.startswith(codecs.BOM_UTF8)
            if found.container:
                found.notes += self.options.unused_flags("this file holds no records")
            if file.depth and is_whole:  # positions in it are not positions in a file on disk
                found.whole_file = False
                found.renderings = tuple(replace(r, whole_file=False) for r in found.renderings)
            yield found

    def _contents(self, file: File) -> Iterator[Document | Member]:
        options = self.options
        refuse_known_formats(file.name, file.head)
        is_parquet = options.input_format == "parquet" and not file.head.startswith(b"PK")
        if is_parquet or file.suffix in (".parquet", ".pq") or file.head.startswith(b"PAR1\x15"):
            records = read_parquet(cast(BinaryIO, file.seekable()), options)
            return Assembler(file.source, options, self.passed_over).documents(records)
        if read_container := container_of(file, binary_only=bool(options.input_format)):
            return read_container(file, options)
        source = TextSource(file.stream(), file.encoding)
        if source.is_binary:
            raise refusal_of_zero_bytes(file.name, file.head)
        is_pipe = file.original is None and not file.depth
        return text_documents(source, file.name, options, self.passed_over, is_pipe=is_pipe)

    def _member(self, file: File, member: Member) -> Iterator[Document]:
        source = f"{file.source}/{member.name}"
        if reason := self._walker.reason_to_pass_member(file.source, member):
            self.passed_over.add(reason, source)
            return

        def documents() -> Iterator[Document]:
            name, encoding = source + member.suffix, member.encoding or file.encoding
            read = member.open()
            hashed = _Hashed(read) if self.hashes_members else None
            inner = File(source, name, hashed or read, encoding, file.budget, file.depth + 1)
            inner.passed_over = self.passed_over
            yield from member.finish(self._documents(inner, named=False))
            if hashed and self.digests is not None:
                self.digests[source] = hashed.digest_of_all()

        yield from self._accounted(source, documents(), named=False, member=member)


def unreadable(name: str, error: BaseException, line: int | None = None) -> Document:
    return Document(source=name, line=line, error=_why(error))


def _why(error: BaseException) -> Note:
    if isinstance(error, WmkError):
        return error.note
    if isinstance(error, MemoryError):
        return Note("no_memory", "there is not enough memory to read it; split it")
    if isinstance(error, OSError) and error.strerror:
        return Note("no_file", f"{error.strerror}; check the path")
    return damaged(error).note
