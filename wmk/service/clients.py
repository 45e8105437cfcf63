"""Who may use the service, and how often. The file holds digests, so it gives away no token."""

import asyncio
import hashlib
import hmac
import math
import os
import re
import secrets
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from wmk.config.appending import appended_table
from wmk.core.errors import WmkError, first_line
from wmk.core.files import refuse_pipes

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_RATE = re.compile(rf"\s*([1-9][0-9]{{0,11}})\s*/\s*({'|'.join(_SECONDS)})s?\s*", re.IGNORECASE)
_DIGEST = re.compile("[0-9a-f]{64}", re.IGNORECASE)


class Allowance:
    """A token bucket: a whole period's requests at once, and then one at each even interval."""

    def __init__(self, rate: str) -> None:
        self._set(rate)
        self._left, self._counted_at = float(self._most), time.monotonic()
        self.turn = asyncio.Lock()  # held while a file is checked, whose cost is not yet known

    def _set(self, rate: str) -> None:
        if not (found := _RATE.fullmatch(rate)):
            raise WmkError('a rate is a count a second, minute, hour or day, such as "60/minute"')
        self.rate = rate
        self._most = int(found[1])
        self._per_second = self._most / _SECONDS[found[2].lower()]

    def change(self, rate: str) -> None:
        """What has been spent stays spent."""
        self._refill()
        spent = self._most - self._left
        self._set(rate)
        self._left = self._most - spent

    def _refill(self) -> None:
        now = time.monotonic()
        self._left = min(self._left + (now - self._counted_at) * self._per_second, self._most)
        self._counted_at = now

    def seconds_to_wait(self) -> int:
        self._refill()
        return max(math.ceil((1 - self._left) / self._per_second), 0)

    def spend(self, requests: int) -> None:
        self._refill()
        self._left -= requests


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    scores: bool
    allowance: Allowance | None = None
    token_sha256: bytes = b""


LOCAL = Client("local", scores=True)  # the one client of a server that has no file of clients


def token_holder(clients: Sequence[Client], token: bytes) -> Client | None:
    """Compares with every client, in a time that does not depend on which one matches."""
    digest = hashlib.sha256(token).digest()
    holders = [client for client in clients if hmac.compare_digest(client.token_sha256, digest)]
    return holders[0] if holders else None


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    token_sha256: str
    scores: bool = False
    rate: str | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    client: list[_Table] = []


def read_clients(path: Path) -> list[Client]:
    if clients := _parsed(path.read_bytes(), path):
        return clients
    raise WmkError(f"{path} has no [[client]]; add one with wmk add-client")


def reread_clients(path: Path, before: Sequence[Client]) -> list[Client]:
    """Each keeps its count. There may be none, so that the last token can be revoked too."""
    refuse_pipes(path)
    allowances = {client.name: client.allowance for client in before}
    clients = _parsed(path.read_bytes(), path)
    for number, client in enumerate(clients):
        if client.allowance and (kept := allowances.get(client.name)):
            kept.change(client.allowance.rate)
            clients[number] = replace(client, allowance=kept)
    return clients


def _parsed(data: bytes, path: Path) -> list[Client]:
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
        if isinstance(document.get("client"), dict):
            raise WmkError("write [[client]], with double brackets")
        clients = list(map(_client, msgspec.convert(document, _File).client))
        if len({client.name for client in clients}) < len(clients):
            raise WmkError("two clients would have the same name; give each its own")
        if len({client.token_sha256 for client in clients}) < len(clients):
            raise WmkError("two clients have the same token_sha256; give each its own token")
        return clients
    except UnicodeError:
        raise WmkError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise WmkError(f"{path}: {first_line(error)}") from None


def _client(table: _Table) -> Client:
    if not (table.name.strip() and table.name.isprintable()):
        raise WmkError("a client's name is empty or has control characters; give a plain one")
    if not _DIGEST.fullmatch(table.token_sha256):
        raise WmkError(
            f"the token_sha256 of {table.name!r} is not 64 hex digits; give the token's SHA-256, "
            "and not the token"
        )
    allowance = None if table.rate is None else Allowance(table.rate)
    return Client(table.name, table.scores, allowance, bytes.fromhex(table.token_sha256))


def append_client(path: Path, name: str, *, scores: bool, rate: str | None) -> str:
    """Returns the new client's token. What the file already holds stays as it is."""
    token = f"wmk_{secrets.token_urlsafe(32)}"
    digest = hashlib.sha256(token.encode()).hexdigest()
    table = {"name": name, "token_sha256": digest, "scores": scores, "rate": rate}
    before = path.read_bytes() if path.exists() else b""
    added = appended_table(before, "client", table)
    _parsed(before + added, path)
    with open(path, "ab", opener=lambda file, flags: os.open(file, flags, 0o600)) as out:
        out.write(added)
    return token
