"""A PDF: its pages' text, its comments and forms, and as members its attachments."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from wmk.core.errors import WmkError
from wmk.core.subprocesses import Died, Subprocess
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.pages.layout import paragraphs
from wmk.inputs.containers.pages.lines import FEWEST_CHARACTERS, Contents, Page
from wmk.inputs.containers.unreadable import Unreadable
from wmk.inputs.document import Document

_OCR = "run OCR on it (ocrmypdf does), or ask for the original"
_SCANNED = "scanned, or mostly not stored as text"
_PAGES_NAMED = 10


def _read_pdfs(files: Iterator[bytes]) -> Iterator[bytes]:
    """Runs in the subprocess, which alone loads pdfium."""
    from wmk.inputs.containers.pdfium_worker import contents_of

    return (msgspec.msgpack.encode(contents_of(data)) for data in files)


class _Pdfium:
    """One process reads all PDFs, one at a time, and is replaced if a file brings it down."""

    def __init__(self) -> None:
        self._process: Subprocess | None = None
        self._make_lock()
        atexit.register(self._stop)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._make_lock)

    def _make_lock(self) -> None:
        self._lock = threading.Lock()

    def _stop(self) -> None:
        if self._process:
            self._process.close()

    def read(self, data: bytes) -> Contents | None:
        with self._lock:
            if not (self._process and self._process.is_alive):
                self._stop()
                self._process = Subprocess(_read_pdfs)
            answer = None
            try:
                with suppress(Died):
                    answer = self._process.ask(data)
            finally:
                if answer is None:  # after an interruption too, since its answer would come late
                    self._stop()
        return None if answer is None else msgspec.msgpack.decode(answer, type=Contents)


_PDFIUM = _Pdfium()


def read(file: File) -> Iterator[Document | Member]:
    contents = _accepted(_PDFIUM.read(file.whole()))
    pictures = [number for number, page in enumerate(contents.pages, 1) if page.is_picture]
    if any(map(_has_text, contents.pages)):
        notes = [f"{_pages(pictures)} {_SCANNED}. Any words in a picture were not read."]
        written = markdown.written_out(paragraphs(contents.pages))
        yield markdown.document("pdf", written, notes=notes if pictures else ())
    elif not contents.attachments:
        raise Unreadable(f"it is scanned, or has no text that can be copied; {_OCR}")
    if pictures:
        why = f"{_pages(pictures).lower()} {_SCANNED}; {_OCR}"
        yield Member.unreadable("scanned-pages", why)
    file.budget.add_members(len(contents.attachments))
    for name, data in contents.attachments:
        yield Member.of(name, file.budget.unpack(data))


def _has_text(page: Page) -> bool:
    fewest = FEWEST_CHARACTERS if page.is_picture else 1
    return bool(page.annotations) or sum(len(line.text) for line in page.lines) >= fewest


def _accepted(contents: Contents | None) -> Contents:
    if contents is None:
        raise WmkError(
            f"it is damaged, or needs more than the limit of {limits.MAX_PDF_MEMORY >> 20} MiB "
            f"or {limits.MAX_SECONDS_FOR_A_PAGE} seconds a page; print it to a new PDF"
        )
    match contents.refusal:
        case "locked":
            raise Unreadable("it is locked with a password; open it, and save a copy without one")
        case "damaged":
            raise WmkError("it is a damaged PDF; get another copy, or print it to a new one")
        case "too many pages":
            raise WmkError(f"it has more than the limit of {limits.MAX_PAGES:,} pages; split it")
        case "too long":
            raise WmkError(limits.TOO_LONG)
    return contents


def _pages(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:_PAGES_NAMED]))
    more = f" and {len(numbers) - _PAGES_NAMED} more" if len(numbers) > _PAGES_NAMED else ""
    return f"Pages {listed}{more} are" if len(numbers) > 1 else f"Page {listed} is"
