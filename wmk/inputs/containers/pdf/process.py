"""The process in which pdfium runs."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from wmk.core.subprocesses import Died, Subprocess
from wmk.inputs.containers.pdf.messages import Contents, Request


def _read_pdfs(requests: Iterator[Request]) -> Iterator[bytes]:
    """Runs in the subprocess, which alone loads pdfium."""
    from wmk.inputs.containers.pdf.worker import contents_of

    return (msgspec.msgpack.encode(contents_of(request)) for request in requests)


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

    def read(self, request: Request) -> Contents | None:
        with self._lock:
            if not (self._process and self._process.is_alive):
                self._stop()
                self._process = Subprocess(_read_pdfs)
            answer = None
            try:
                with suppress(Died):
                    answer = self._process.ask(request)
            finally:
                if answer is None:  # after an interruption too, since its answer would come late
                    self._stop()
        return None if answer is None else msgspec.msgpack.decode(answer, type=Contents)


PDFIUM = _Pdfium()
