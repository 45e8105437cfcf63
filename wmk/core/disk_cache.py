"""Bytes that are slow to work out, kept between runs. Without them a run only takes longer."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from wmk.core.version import __version__


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))


class CacheEntry:
    """It is named by wmk's version and all that it `depends_on`, so that it is never stale."""

    def __init__(self, *depends_on: bytes) -> None:
        parts = (hashlib.sha256(part).digest() for part in (__version__.encode(), *depends_on))
        self._name = hashlib.sha256(b"".join(parts)).hexdigest()
        self._path = cache_home() / "wmk" / self._name

    def read(self) -> bytes | None:
        """None if it is missing or damaged, or if another process is still writing it."""
        with suppress(OSError):
            checksum, _, content = self._path.read_bytes().partition(b"\n")
            if checksum == self._checksum(content):
                return content
        return None

    def write(self, content: bytes) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_bytes(self._checksum(content) + b"\n" + content)

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._name.encode() + content).hexdigest().encode()
