"""Writes a file whole or not at all, and never over an input."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wmk.core.errors import WmkError


def _partial_path(path: Path) -> Path:
    """Where `output` writes before the file is whole."""
    target = path.resolve()
    return target.with_name(f".{target.name}.{os.getpid()}.partial")


def written_files(*paths: Path | None) -> list[Path]:
    """What `output` leaves in a folder while it is being scanned."""
    return [file for path in paths if path for file in (path, _partial_path(path))]


def refuse_overwriting(path: Path | None, inputs: Sequence[str | Path], flag: str = "-o") -> None:
    for given in map(Path, inputs if path and path.is_file() else ()):
        if path and given.exists() and given.samefile(path):
            raise WmkError(f"{path} is also an input; give {flag} another name")


def refuse_pipes(*paths: Path | None) -> None:
    """Before files are read again. A pipe would seem empty, or keep its reader waiting."""
    for path in paths:
        if path and path.is_fifo():
            raise WmkError(f"{path} is a pipe, which can be read only once; restart with a file")


@contextmanager
def output(path: Path | None, flag: str = "-o") -> Iterator[TextIO]:
    """Stdout; or a file that appears whole or not at all."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("w", encoding="utf-8") as stream:
            yield stream
        return
    partial = _partial_path(path)
    try:
        file = partial.open("x", encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise WmkError(f"cannot write {path}: {error.strerror}; check {flag}") from None
    try:
        with file:
            if path.exists():
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
