"""Tenants: a key for each id, derived from one key."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from wmk.core.arrays import Ints
from wmk.core.errors import WmkError
from wmk.schemes.keys import tagged_keys

TENANT_SCHEMES = ("synthid", "gumbel", "dual-gumbel", "sglang-gumbel")
MAX_TENANTS = 10_000_000
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_QUOTED = re.compile('"[^"]*"')
_QUOTED_LINE = re.compile(r'\s*(?:[\[\]]|\[?".*"[,\]]?)\s*')  # of CSV, or of a JSON array
_LABEL = b"wmk-tenant-1\0"


def tenant_keys(key: int, ids: Iterable[str]) -> Ints:
    """The first 8 bytes of HMAC-SHA256(key, label + id), as the bits of int64s.

    HMAC is spelt out (RFC 2104), since hashing the key once for all ids halves the time.
    """
    block = key.to_bytes(8, "big").ljust(64, b"\0")
    inner = hashlib.sha256(bytes(byte ^ 0x36 for byte in block) + _LABEL)
    outer = hashlib.sha256(bytes(byte ^ 0x5C for byte in block))
    derived = bytearray()
    for tenant in ids:
        first, second = inner.copy(), outer.copy()
        first.update(tenant.encode(errors="surrogatepass"))
        second.update(first.digest())
        derived += second.digest()[:8]
    return np.frombuffer(derived, ">i8").astype(np.int64)


def tenant_key(key: int, tenant: str) -> int:
    return int(tenant_keys(key, [tenant])[0]) % 2**64


def checked_id(tenant: object) -> str:
    """An id that a line of a list could not hold would give text that no search finds."""
    if not isinstance(tenant, str) or not tenant or tenant != tenant.strip() or "\n" in tenant:
        raise WmkError("a tenant's id is one line of text, not empty and with no space around it")
    return tenant


def require_tenant_scheme(scheme: str) -> None:
    if scheme not in TENANT_SCHEMES:
        raise WmkError(f"{scheme} has no tenants; use one of {', '.join(TENANT_SCHEMES)}")


class Tenants:
    """Ids, each once. A file has one a line, and is read when they are first needed."""

    def __init__(self, source: Path | Iterable[str]) -> None:
        self.path = source if isinstance(source, Path) else None
        self._keys: dict[tuple[int, bytes], tuple[Ints, Ints]] = {}
        if not isinstance(source, Path):
            self.ids = _distinct(map(checked_id, source), "the list of tenants")

    @cached_property
    def ids(self) -> list[str]:
        assert self.path is not None
        try:
            text = self.path.read_text("utf-8-sig")
        except OSError as error:
            raise WmkError(f"{self.path}: {error.strerror}; check the entry's tenants") from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:  # as in UTF-16
            raise WmkError(f"{self.path} is not UTF-8 text; save it as UTF-8, one tenant a line")
        lines = list(filter(str.strip, text.split("\n")))
        if separator := _separator_of_table(lines):
            raise WmkError(
                f"{self.path} is a table, since {separator} divide every line alike; save only "
                "its column of ids, one tenant a line"
            )
        if lines and all(map(_QUOTED_LINE.fullmatch, lines)):
            raise WmkError(f"{self.path} has its ids in quotes; save them bare, one tenant a line")
        return _distinct(map(str.strip, lines), str(self.path))

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.ids)

    def __contains__(self, tenant: str) -> bool:
        return tenant in self._listed

    def keys(self, key: int, tag: bytes) -> tuple[Ints, Ints]:
        """One for each id; and what vLLM derives from each under `tag`."""
        if (key, tag) not in self._keys:
            own = tenant_keys(key, self.ids)
            self._keys = {(key, tag): (own, tagged_keys(own, tag))}
        return self._keys[key, tag]


def _separator_of_table(lines: list[str]) -> str | None:
    """A whole row taken for an id gives a key that marked nothing, so all text would read clean."""
    for separator, name in _SEPARATORS.items():
        if len(lines) > 1 and all(separator in line for line in lines):
            counts = {line.count(separator) for line in lines}
            unquoted = {_QUOTED.sub("", line).count(separator) for line in lines}
            is_inside = any(separator in line.strip() for line in lines)
            if is_inside and 1 in (len(counts), len(unquoted)):
                return name
    return None


def _distinct(ids: Iterable[str], name: str) -> list[str]:
    distinct = list(dict.fromkeys(ids))
    if not distinct:
        raise WmkError(f"{name} is empty; list at least one tenant's id")
    if len(distinct) > MAX_TENANTS:
        raise WmkError(f"{name} has over {MAX_TENANTS:,} ids; share them among several entries")
    return distinct
