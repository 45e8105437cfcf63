"""Files that hold a key."""

import os
import tempfile
from pathlib import Path

from wmk.core.errors import WmkError


def ignore_in_git(path: Path) -> None:
    """Call it before the file exists, so that no commit can catch it."""
    with path.with_name(".gitignore").open("a+b") as ignored:
        ignored.seek(0)
        before = ignored.read()
        if path.name.encode() not in before.splitlines():
            if before and not before.endswith(b"\n"):
                ignored.write(b"\n")
            ignored.write(f"{path.name}\n".encode())


def write_secret(path: Path, text: str) -> None:
    """Whole or not at all, and readable only by its owner from the first byte.

    A link is replaced and not followed, since a model's files often link into a shared cache.
    """
    if str(path) == "-" or (path.exists() and not _is_plain_file(path)):
        raise WmkError("the config holds the key, which wmk never prints; give -o a file's name")
    try:
        descriptor, partial = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    except OSError as error:
        raise WmkError(f"cannot write {path}: {error.strerror}; check -o") from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            if any((folder / ".git").exists() for folder in path.absolute().parents):
                ignore_in_git(path)
            file.write(text)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _is_plain_file(path: Path) -> bool:
    """/dev/stdout is a link to a regular file whenever the output is redirected to one."""
    return path.is_file() and not any(os.path.samestat(path.stat(), os.fstat(n)) for n in (1, 2))
