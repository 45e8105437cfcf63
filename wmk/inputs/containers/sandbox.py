"""The process in which pdfium, anydoc and calamine run. They abort when they run out of memory,
which a small file can make them do, and pdfium is not thread-safe."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from wmk.core.errors import WmkError
from wmk.core.subprocesses import Died, Subprocess
from wmk.inputs import limits
from wmk.inputs.containers.unreadable import Unreadable

_Answer = TypeVar("_Answer")
_Refusal = tuple[bool, str]  # whether the file is `Unreadable`, and the message


def allow(seconds: int) -> None:
    """The signal ends the process, also while it is inside a library. Zero lifts the limit."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _cap_memory(file_size: int) -> None:
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        cap = limits.MAX_SANDBOX_MEMORY + 2 * file_size
        resource.setrlimit(resource.RLIMIT_AS, (hard if 0 <= hard < cap else cap, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _answers(calls: Iterator[tuple[str, bytes, tuple[Any, ...]]]) -> Iterator[bytes | _Refusal]:
    """Runs in the subprocess, which alone loads the libraries."""
    for name, data, arguments in calls:
        module, _, function = f"{__package__}.{name}".rpartition(".")
        _cap_memory(len(data))
        allow(limits.MAX_SECONDS_FOR_A_PAGE)
        answer: bytes | _Refusal
        try:
            read = getattr(import_module(module), function)
            answer = msgspec.msgpack.encode(read(data, *arguments))
        except WmkError as error:
            answer = isinstance(error, Unreadable), str(error)
        allow(0)
        yield answer


class _Sandbox:
    """One process reads all such files, one at a time, and is replaced if one brings it down."""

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

    def call(self, function: str, data: bytes, *arguments: Any, gives: type[_Answer]) -> _Answer:
        """`function` is named from this package, and takes a file's `data` first."""
        with self._lock:
            if not (self._process and self._process.is_alive):
                self._stop()
                self._process = Subprocess(_answers)
            answer = None
            try:
                with suppress(Died):
                    answer = self._process.ask((function, data, arguments))
            finally:
                if answer is None:  # after an interruption too, since its answer would come late
                    self._stop()
        if answer is None:
            raise WmkError(
                f"it is damaged, or needs more than the limit of {limits.MAX_SANDBOX_MEMORY >> 20} "
                f"MiB or {limits.MAX_SECONDS_FOR_A_PAGE} seconds a page; save it again, or split it"
            )
        if isinstance(answer, bytes):
            return msgspec.msgpack.decode(answer, type=gives)
        is_unreadable, message = answer
        raise (Unreadable if is_unreadable else WmkError)(message)


SANDBOX = _Sandbox()
