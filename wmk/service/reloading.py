"""What the service has in force, and how SIGHUP replaces it.

Clients and keys are replaced apart, so that a bad wmk.toml cannot keep a revoked token working.
"""

import asyncio
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path

from wmk.core.errors import described
from wmk.reports.signing.signature import Signer
from wmk.reports.wording.result_wording import counted
from wmk.service.clients import Client, read_clients, reread_clients
from wmk.service.limits import Limits
from wmk.service.queues import Queues
from wmk.service.worker.handler import WorkerSettings


class ClientsInForce:
    def __init__(self, path: Path | None, log: Callable[[str], None]) -> None:
        self._path, self._log = path, log
        self._clients = read_clients(path) if path else []
        self.are_stale = False

    @property
    def clients(self) -> list[Client] | None:
        """None lets in anyone on this machine, whereas an empty list lets in nobody."""
        self.reload_if_stale()
        return self._clients if self._path else None

    def reload_if_stale(self) -> None:
        if not (self._path and self.are_stale):
            return
        self.are_stale = False
        try:
            self._clients = reread_clients(self._path, self._clients)
        except Exception as error:
            self._log(_not_reloaded("clients", error))
        else:
            nobody = "" if self._clients else ", so every token is refused"
            self._log(f"Reloaded {counted(len(self._clients), 'client')}{nobody}")


class KeysInForce:
    """The keys, as the workers that hold them. New keys get new workers."""

    def __init__(
        self,
        settings: WorkerSettings,
        reread: Callable[[], WorkerSettings],
        limits: Limits,
        log: Callable[[str], None],
    ) -> None:
        self._reread, self._limits, self._log = reread, limits, log
        self.reads_pictures = settings.read_options.ocr
        self._put_in_force(settings, _digest(settings), Queues(settings, limits))

    def _put_in_force(self, settings: WorkerSettings, digest: bytes, queues: Queues) -> None:
        self.queues, self._digest = queues, digest
        self.public_key = Signer(settings.signing_key).public_pem if settings.signing_key else None
        names = [watermark.name for watermark in settings.examiner.setup.watermarks]
        self._named = f"{counted(len(names), 'watermark')}: {', '.join(names)}"

    async def open(self) -> None:
        await self.queues.open()
        self._log(f"Loaded {self._named}")

    async def close(self) -> None:
        await self.queues.close()

    async def reload_when(self, asked: asyncio.Event) -> None:
        """One at a time. Signals that come during a reload are all met by the next."""
        while True:
            await asked.wait()
            asked.clear()
            try:
                await self._reload()
            except Exception as error:
                self._log(_not_reloaded("watermarks", error))

    async def _reload(self) -> None:
        settings = await asyncio.to_thread(self._reread)
        digest = await asyncio.to_thread(_digest, settings)
        if digest == self._digest:
            self._log(f"Reloaded {self._named} (unchanged)")
            return
        old, new = self.queues, Queues(settings, self._limits)
        try:
            await new.open()
            self._put_in_force(settings, digest, new)
            self._log(f"Reloaded {self._named}")
            await old.drain()
        finally:
            await (old if self.queues is new else new).close()


def _digest(settings: WorkerSettings) -> bytes:
    """Of all that a worker is sent. While that stays the same, the workers can stay too."""
    return hashlib.sha256(pickle.dumps(settings)).digest()


def _not_reloaded(what: str, error: Exception) -> str:
    cause = described(error)
    if isinstance(error, OSError) and error.filename:
        cause = f"{error.filename}: {error.strerror}"
    return f"wmk: the {what} were not reloaded, and the old ones stay in force: {cause}"
