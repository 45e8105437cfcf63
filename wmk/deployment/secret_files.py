"""Files that hold a key."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from wmk.core.errors import WmkError


def ignore_in_git(path: Path) -> None:
    """Call it before the file exists, so that no commit can catch it."""
    with path.with_name(".gitignore").open("a+b") as ignored:
        ignored.seek(0)
        before = ignored.read()
        pattern = re.sub(r"[][*?\\#!]", r"\\\g<0>", path.name).encode()
        if pattern not in before.splitlines():
            if before and not before.endswith(b"\n"):
                ignored.write(b"\n")
            ignored.write(pattern + b"\n")


def _refuse_tracked(path: Path) -> None:
    """.gitignore does nothing for a file that Git already tracks."""
    command = ["git", "--literal-pathspecs", "ls-files", "--", path.name]
    try:
        ran = subprocess.run(
            command, cwd=path.parent, env=os.environ | {"LC_ALL": "C"}, capture_output=True
        )
    except OSError:  # with no Git, nothing is committed from here
        return
    remedy = f"give -o another name, or first run: git rm --cached {shlex.quote(str(path))}"
    if ran.stdout:
        raise WmkError(f"Git tracks {path}, so the key would be in the next commit; {remedy}")
    if ran.returncode and b"not a git repository" not in ran.stderr and path.exists():
        raise WmkError(f"Git would not say whether it tracks {path}; give -o a new name")


def write_secret(path: Path, text: str) -> None:
    """Whole or not at all, and readable only by its owner from the first byte.

    A link is replaced and not followed, since a model's files often link into a shared cache.
    """
    if str(path) == "-" or (path.exists() and not _is_plain_file(path)):
        raise WmkError("the config holds the key, which wmk never prints; give -o a file's name")
    _refuse_tracked(path)
    try:
        descriptor, partial = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    except OSError as error:
        raise WmkError(f"cannot write {path}: {error.strerror}; check -o") from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            if any((folder / ".git").exists() for folder in Path(partial).resolve().parents):
                ignore_in_git(path)
            file.write(text)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _is_plain_file(path: Path) -> bool:
    """/dev/stdout is a link to a regular file whenever the output is redirected to one."""
    return path.is_file() and not any(os.path.samestat(path.stat(), os.fstat(n)) for n in (1, 2))
