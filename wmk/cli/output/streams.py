"""All that is not a result goes to stderr."""

import os
import sys
from typing import TextIO

from wmk.reports.escaping import inert_line


def tell(message: str) -> None:
    print(inert_line(message), file=sys.stderr)


def warn(message: object) -> None:
    tell(f"wmk: warning: {message}")


def is_also_stderr(stream: TextIO) -> bool:
    try:
        return os.path.sameopenfile(stream.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):
        return False
