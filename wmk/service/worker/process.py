"""The server's hold on one worker process, which it kills if a task takes too much."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
import psutil

from wmk.core.errors import WmkError
from wmk.core.subprocesses import Died, Subprocess
from wmk.service.limits import MEGABYTE, Limits
from wmk.service.messages import Refusal, Reply, Task
from wmk.service.worker.handler import WorkerSettings
from wmk.service.worker.main import work

_SECONDS_BETWEEN_LOOKS = 0.05
_REPLIES = msgspec.msgpack.Decoder(list[Reply])
_REMEDY = "split it, or send its text"


class Worker:
    def __init__(self, process: Subprocess, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self._waiter = ThreadPoolExecutor(1, "wmk-waiter")
        self._watched = psutil.Process(process.pid)
        self._idle_bytes = 0

    @classmethod
    async def started(cls, settings: WorkerSettings, limits: Limits) -> "Worker":
        """Warmed up. Raises `WmkError` if the set-up is wrong."""
        worker = cls(Subprocess(partial(work, settings, limits.seconds), detached=True), limits)
        try:
            answer = await worker._ask([])
            if answer is None:
                raise WmkError("a worker ended as it started; check that there is memory for it")
            if isinstance(answer, str):
                raise WmkError(answer)
        except BaseException:
            await worker.kill()
            raise
        worker._idle_bytes = worker._grown_by()
        return worker

    async def replies(self, tasks: Sequence[Task]) -> list[Reply]:
        """Raises a `Refusal` if the worker is lost, after which it must be killed."""
        limits, deadline = self._limits, time.monotonic() + self._limits.seconds
        answer = self._ask(tasks)
        try:
            while not (await asyncio.wait([answer], timeout=_SECONDS_BETWEEN_LOOKS))[0]:
                if time.monotonic() > deadline:
                    cause = f"it takes longer than the limit of {limits.seconds:g} seconds to check"
                    raise Refusal(422, f"{cause}; {_REMEDY}", fault="out of time")
                if self._grown_by() > limits.memory_megabytes * MEGABYTE:
                    cause = f"it needs more than the limit of {limits.memory_megabytes:,} MB"
                    raise Refusal(422, f"{cause} of memory; {_REMEDY}", fault="out of memory")
        finally:
            answer.cancel()
        try:
            return _REPLIES.decode(answer.result())
        except (TypeError, msgspec.DecodeError):
            cause = "it could not be read, and may be damaged"
            raise Refusal(
                422, f"{cause}; save it again, or send its text", fault="worker crashed"
            ) from None

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive

    @property
    def is_bloated(self) -> bool:
        """One that keeps what a large file took would leave too little for the next."""
        return self._grown_by() > self._limits.memory_megabytes * MEGABYTE / 4

    async def kill(self) -> None:
        self._process.kill()
        closing = self._waiter.submit(self._process.close)  # after any question that is waiting
        self._waiter.shutdown(wait=False)
        await asyncio.wrap_future(closing)

    def _grown_by(self) -> int:
        try:
            return int(self._watched.memory_info().rss) - self._idle_bytes
        except psutil.Error:
            return 0

    def _ask(self, tasks: Sequence[Task]) -> asyncio.Future[Any]:
        """The answer is None if the process has ended."""

        def answer() -> Any:
            try:
                return self._process.ask(tasks)
            except Died:
                return None

        return asyncio.wrap_future(self._waiter.submit(answer))
