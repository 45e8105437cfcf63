"""A file as a stream of text: decoded, and with its start open to a look."""

import codecs
from collections.abc import Callable, Iterator
from typing import BinaryIO

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits

_CHUNK = 1 << 20
_MAGIC = 4  # the bytes that are read first, and alone
_BINARY_WINDOW = 8192
_LINES_TO_JUDGE = 64  # a pipe that so many lines do not settle is judged as a file is
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def _has_line_of_text(head: str) -> bool:
    """Binary files have line ends too, often before their first zero byte."""
    start = "".join(head[:16].removeprefix("\ufeff").split())
    return len(start) > _MAGIC and start.isprintable()


class TextSource:
    """Line ends are left as saved. Bytes that do not decode are kept for `check` to find, so that
    they spoil one record and not the file. A pipe's text is handed on as soon as it arrives."""

    def __init__(self, file: BinaryIO, encoding: str, *, first_line: int = 1) -> None:
        self._encoding, self.first_line = encoding, first_line
        self._read_some = getattr(file, "read1", file.read)
        self._unread = magic = file.read(_MAGIC)
        self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        self._ended = False
        self.head = ""
        self.fill_head(until=None if file.seekable() else _has_line_of_text)
        self.head = self.head.removeprefix("\ufeff")
        self.is_binary = "\0" in self.head[:_BINARY_WINDOW]
        if magic.startswith(_WIDE_BOMS):
            # UTF-16 has zero bytes too, but must not be passed over.
            self.check(self.head[:4], hint=", which looks like utf-16")

    def fill_head(self, until: Callable[[str], bool] | None = None) -> None:
        """Read on until `head` is full, or `until` is content with its whole lines."""
        parts, size, lines = [self.head], len(self.head), self.head.count("\n")
        while size < _CHUNK and not self._ended:
            if until and "\n" in parts[-1] and (lines <= _LINES_TO_JUDGE or len(parts) <= 3):
                arrived = "".join(parts)
                if until(arrived[: arrived.rindex("\n") + 1]):
                    break
            if not (chunk := self._read_chunk()):
                break
            parts.append(chunk)
            size, lines = size + len(chunk), lines + (chunk.count("\n") if until else 0)
        self.head = "".join(parts)

    def _read_chunk(self) -> str:
        """What has arrived; empty only at the end."""
        chunk = ""
        try:
            while not (chunk or self._ended):
                data, self._unread = self._unread or self._read_some(_CHUNK), b""
                self._ended = not data
                chunk = self._decoder.decode(data, self._ended)
        except UnicodeError:
            raise self._undecodable() from None
        return chunk

    def _undecodable(self, hint: str = "") -> WmkError:
        cause, remedy = f"it is not {self._encoding} text", f"give --encoding its own{hint}"
        return WmkError(Note("encoding", cause, remedy, f"{cause}; save it as UTF-8"))

    def check(self, text: str, hint: str = "") -> str:
        if not text.isascii():
            try:
                text.encode()
            except UnicodeError:
                raise self._undecodable(hint) from None
        return text

    def chunks(self) -> Iterator[str]:
        chunk = self.head
        while chunk:
            yield chunk
            chunk = self._read_chunk()

    def whole(self) -> str:
        parts, size = [], 0
        for chunk in self.chunks():
            parts.append(self.check(chunk))
            size += len(chunk)
            if size > limits.MAX_CHARACTERS:
                raise WmkError(limits.TOO_LONG)
        return "".join(parts)

    def lines(self, *, keep_blank: bool = False) -> Iterator[tuple[int, str | None]]:
        """Numbered lines without their ends; None for one past the limit. U+2028 ends no line."""
        number, held_return, held = self.first_line, False, 0
        unfinished: list[str] | None = []
        for raw in self.chunks():
            chunk = raw.removeprefix("\n") if held_return else raw
            held_return = raw.endswith("\r")
            if "\r" in chunk:
                chunk = chunk.replace("\r\n", "\n").replace("\r", "\n")
            if unfinished == [] and not keep_blank and chunk.isspace():
                number += chunk.count("\n")
                continue
            *finished, rest = chunk.split("\n")
            for line in finished:
                if unfinished is not None:
                    whole = "".join([*unfinished, line]) if unfinished else line
                    if keep_blank or (whole and not whole.isspace()):
                        yield number, whole
                number, unfinished, held = number + 1, [], 0
            if unfinished is not None and rest:
                unfinished.append(rest)
                held += len(rest)
                if held > limits.MAX_CHARACTERS:
                    yield number, None
                    unfinished = None
        if unfinished and (last := "".join(unfinished)).strip():
            yield number, last
