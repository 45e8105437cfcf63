"""Paths to documents. Whatever cannot be read becomes a document with an `error`."""

import hashlib
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from wmk.core.errors import WmkError, first_line
from wmk.inputs.assembly import Assembler
from wmk.inputs.document import Document
from wmk.inputs.formats import FORMATS, format_of
from wmk.inputs.tables import read_parquet
from wmk.inputs.text_source import TextSource, check_encoding

STDIN = "-"


@dataclass
class Reader:
    text_field: str | None = None
    encoding: str = "utf-8"
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    own_files: Sequence[Path] = ()
    passed_over: Counter[str] = field(default_factory=Counter)
    digests: dict[str, str] | None = None  # if set, it is given each file's SHA-256

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def read(self, paths: Sequence[str]) -> Iterator[Document]:
        for name in paths:
            if name == STDIN or not Path(name).is_dir():
                yield from self._read_file(name, named=True)
                continue
            from wmk.inputs.walk import Walker

            walker = Walker(self.include, self.exclude, self.own_files, self.passed_over)
            for path, error in walker.files(Path(name)):
                if error:
                    yield Document(source=str(path), error=_why(error))
                else:
                    yield from self._read_file(str(path), named=False)

    def _read_file(self, name: str, *, named: bool) -> Iterator[Document]:
        found, passed = False, self.passed_over.total()
        try:
            for document in self._documents(name, named=named):
                found = True
                yield document
            if not found and self.passed_over.total() == passed:
                raise WmkError("it is empty; check the step that should have written it")
        except (WmkError, OSError, EOFError, zlib.error) as error:
            yield Document(source=name, error=_why(error))

    def _documents(self, name: str, *, named: bool) -> Iterator[Document]:
        assembler = Assembler(name, self.text_field, self.passed_over)
        if name.lower().endswith((".parquet", ".pq")):
            yield from assembler.documents(read_parquet(Path(name), self.text_field), events=False)
            if self.digests is not None:
                with open(name, "rb") as file:
                    self.digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
            return
        with nullcontext(sys.stdin.buffer) if name == STDIN else open(name, "rb") as stream:
            source = TextSource(stream, self.encoding, hashed=self.digests is not None)
            # In a file named as text or data, zero bytes are damage or a wide encoding.
            kind = format_of(name, source.head, self.text_field)
            if source.is_binary and not (named or kind or name.lower().endswith((".txt", ".md"))):
                self.passed_over["binary_files"] += 1
                return
            if source.is_binary:
                raise WmkError("it is binary, not text; export it as text, or name its --encoding")
            if kind:
                records = FORMATS[kind](source, self.text_field)
                yield from assembler.documents(records, events=kind == "events")
            elif (text := source.whole()).strip() or not named:
                unused = ("--field was not used: this file was read as plain text.",)
                notes = unused if self.text_field else ()
                yield Document(text, source=name, whole_file=True, notes=notes)
            if self.digests is not None:
                self.digests[name] = source.digest()


def _why(error: Exception) -> str:
    if isinstance(error, WmkError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}; check the path"
    return f"it is damaged ({first_line(error)}); save it again"
