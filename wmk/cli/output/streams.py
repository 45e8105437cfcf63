"""Lines for a person. Results are shown on stdout, and all else is told on stderr."""

import logging
import os
import sys
from typing import TextIO

from wmk.reports.escaping import inert_line


def show(*lines: str) -> None:
    for line in lines:
        print(inert_line(line), flush=True)


def tell(*lines: str) -> None:
    for line in lines:
        print(inert_line(line), file=sys.stderr)


def warn(message: object) -> None:
    tell(f"wmk: warning: {message}")


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else tell)(record.getMessage())


def tell_what_is_logged() -> None:
    """The library logs what concerns the machine and no result, such as the GPU in use."""
    log = logging.getLogger("wmk")
    log.handlers, log.propagate = [_Teller()], False
    log.setLevel(logging.INFO)


def is_also_stderr(stream: TextIO) -> bool:
    try:
        return os.path.sameopenfile(stream.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):
        return False
