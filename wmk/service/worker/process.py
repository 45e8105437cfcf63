"""The server's hold on one worker process, which it kills if a task takes too much."""

import asyncio
import os
import pickle
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import psutil

from wmk.core.errors import WmkError
from wmk.service.limits import MEGABYTE, Limits
from wmk.service.messages import LENGTH_BYTES, Refusal, Reply, Task
from wmk.service.worker.handler import WorkerSettings

_SECONDS_BETWEEN_LOOKS = 0.05
_REPLIES = msgspec.msgpack.Decoder(list[Reply])
_REMEDY = "split it, or send its text"


class Worker:
    def __init__(self, process: asyncio.subprocess.Process, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self._watched = psutil.Process(process.pid)
        self._idle_bytes = 0

    @classmethod
    async def started(cls, settings: WorkerSettings, limits: Limits) -> "Worker":
        """Warmed up. Raises `WmkError` if the set-up is wrong."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.main"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # libraries' warnings quote what they are reading
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # out of reach of Ctrl-C, and killed with its own children
        )
        worker = cls(process, limits)
        try:
            failed = await worker._exchange((settings, limits.seconds))
            if failed is None:
                raise WmkError("a worker ended as it started; check that there is memory for it")
            if failed:
                raise WmkError(failed[0].fault)
        except BaseException:
            await worker.kill()
            raise
        worker._idle_bytes = worker._grown_by()
        return worker

    async def replies(self, tasks: Sequence[Task]) -> list[Reply]:
        """Raises a `Refusal` if the worker is lost, after which it must be killed."""
        limits, deadline = self._limits, time.monotonic() + self._limits.seconds
        exchange = asyncio.create_task(self._exchange(tasks))
        try:
            while not (await asyncio.wait([exchange], timeout=_SECONDS_BETWEEN_LOOKS))[0]:
                if time.monotonic() > deadline:
                    cause = f"it takes longer than the limit of {limits.seconds:g} seconds to check"
                    raise Refusal(422, f"{cause}; {_REMEDY}", fault="out of time")
                if self._grown_by() > limits.memory_megabytes * MEGABYTE:
                    cause = f"it needs more than the limit of {limits.memory_megabytes:,} MB"
                    raise Refusal(422, f"{cause} of memory; {_REMEDY}", fault="out of memory")
        finally:
            exchange.cancel()
        if (replies := exchange.result()) is None:
            cause = "it could not be read, and may be damaged"
            raise Refusal(422, f"{cause}; save it again, or send its text", fault="worker crashed")
        return replies

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    @property
    def is_bloated(self) -> bool:
        """One that keeps what a large file took would leave too little for the next."""
        return self._grown_by() > self._limits.memory_megabytes * MEGABYTE / 4

    async def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        assert self._process.stdin
        self._process.stdin.close()
        await self._process.wait()

    def _grown_by(self) -> int:
        try:
            return int(self._watched.memory_info().rss) - self._idle_bytes
        except psutil.Error:
            return 0

    async def _exchange(self, message: object) -> list[Reply] | None:
        """None if the process has ended. It reads hostile files, so its side is never a pickle."""
        outgoing, incoming = self._process.stdin, self._process.stdout
        assert outgoing and incoming
        try:
            outgoing.write(pickle.dumps(message))
            await outgoing.drain()
            length = int.from_bytes(await incoming.readexactly(LENGTH_BYTES))
            return _REPLIES.decode(await incoming.readexactly(length))
        except (OSError, EOFError, msgspec.DecodeError):
            return None
