"""Queues of requests, each with its own workers, so that no short text waits behind a file."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from wmk.core.errors import WmkError
from wmk.service.clients import Client
from wmk.service.limits import SHORT_TEXT_BYTES, Limits
from wmk.service.messages import Refusal, Reply, Task, busy
from wmk.service.worker.handler import WorkerSettings
from wmk.service.worker.process import Worker

_SECONDS_BETWEEN_SWEEPS = 0.5
_BATCH_BYTES = 256_000
_FILE_WORKERS = 3


@dataclass(eq=False)
class _Ticket:
    task: Task
    client: str  # by name, which a reload does not change
    reply: asyncio.Future[Reply]
    arrived: float
    alone: bool = False  # it was in a batch that brought a worker down


class Queue:
    """`places` is for each client, so that one cannot shut the others out."""

    def __init__(
        self,
        start_worker: Callable[[], Awaitable[Worker]],
        seconds: float,
        *,
        workers: int,
        places: int,
        batch_bytes: int = 0,
    ) -> None:
        self._start_worker, self._seconds = start_worker, seconds
        self._workers, self._places, self._batch_bytes = workers, places, batch_bytes
        self._waiting: list[_Ticket] = []
        self._serving: Counter[str] = Counter()
        self._unanswered: set[asyncio.Future[Reply]] = set()
        self._changed = asyncio.Event()
        self._loops: list[asyncio.Task[None]] = []
        self._opening: asyncio.Future[list[None]] | None = None

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        started = [loop.create_future() for _ in range(self._workers)]
        self._loops = [asyncio.create_task(self._work(future)) for future in started]
        self._loops.append(asyncio.create_task(self._expire()))
        self._opening = asyncio.gather(*started)
        await self._opening

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
        for task in self._loops:
            task.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)

    async def drain(self) -> None:
        while self._unanswered:
            await asyncio.sleep(_SECONDS_BETWEEN_SWEEPS)

    async def reply(self, task: Task, client: Client, arrived: float | None = None) -> Reply:
        """`arrived` is when it began to wait, if that was before now."""
        crowded = len(self._waiting) >= self._places
        if crowded and sum(t.client == client.name for t in self._waiting) >= self._places:
            raise busy("queue full")
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Ticket(task, client.name, reply, arrived or time.monotonic()))
        self._changed.set()
        self._unanswered.add(reply)
        try:
            return await reply
        finally:
            self._unanswered.remove(reply)

    async def _expire(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_SWEEPS)
            now = time.monotonic()
            for ticket in [t for t in self._waiting if now - t.arrived > self._seconds]:
                self._waiting.remove(ticket)
                _settle(ticket, busy("waited too long").reply)

    def _next(self) -> _Ticket | None:
        """The oldest of the client that has fewest workers. No client gets all of several."""
        ticket = min(self._waiting, key=lambda t: self._serving[t.client], default=None)
        share = max(self._workers - 1, 1)
        return ticket if ticket and self._serving[ticket.client] < share else None

    async def _batch(self) -> list[_Ticket]:
        """Whatever arrived while the worker was busy. Nothing is held back to make a batch."""
        while not (first := self._next()):
            self._changed.clear()
            await self._changed.wait()
        batch, room, left = [first], self._batch_bytes - len(first.task.body), []
        self._waiting.remove(first)
        for ticket in self._waiting:
            if first.alone or ticket.alone or len(ticket.task.body) >= room:
                left.append(ticket)
            else:
                batch.append(ticket)
                room -= len(ticket.task.body)
        self._waiting = left
        return batch

    async def _work(self, started: asyncio.Future[None]) -> None:
        """Keeps one worker, and replaces it when it is lost."""
        while True:
            try:
                worker = await self._start_worker()
            except (WmkError, OSError) as error:
                if not started.done():
                    started.set_exception(error)
                    return
                await self._turn_away(f"no worker: {error}")
                continue
            if not started.done():
                started.set_result(None)
            try:
                while await self._serve(worker, await self._batch()):
                    pass
            finally:
                await worker.kill()

    async def _turn_away(self, fault: str) -> None:
        for ticket in await self._batch():
            _settle(ticket, busy(fault).reply)

    async def _serve(self, worker: Worker, batch: list[_Ticket]) -> bool:
        """Whether the worker can go on."""
        if not worker.is_alive:
            self._put_back(batch)
            return False
        self._serving[batch[0].client] += 1
        try:
            replies = await worker.replies([ticket.task for ticket in batch])
        except Refusal as refusal:
            if len(batch) == 1:
                _settle(batch[0], refusal.reply)
            else:
                for ticket in batch:
                    ticket.alone, ticket.arrived = True, time.monotonic()
                self._put_back(batch)
            return False
        finally:
            self._serving[batch[0].client] -= 1
            self._changed.set()
        for ticket, reply in zip(batch, replies, strict=True):
            _settle(ticket, reply)
        return not worker.is_bloated

    def _put_back(self, batch: list[_Ticket]) -> None:
        self._waiting[:0] = batch
        self._changed.set()


def _settle(ticket: _Ticket, reply: Reply) -> None:
    if not ticket.reply.done():
        ticket.reply.set_result(reply)


class Queues:
    def __init__(self, settings: WorkerSettings, limits: Limits) -> None:
        queue = partial(Queue, partial(Worker.started, settings, limits), limits.seconds)
        # A model takes so long over each text that a batch could pass the limit of time.
        batch_bytes = 0 if settings.examiner.setup.settings.model else _BATCH_BYTES
        self._short_texts = queue(workers=1, places=512, batch_bytes=batch_bytes)
        self._others = queue(workers=_FILE_WORKERS, places=64)
        self._all = (self._short_texts, self._others)

    async def open(self) -> None:
        await asyncio.gather(*(queue.open() for queue in self._all))

    async def close(self) -> None:
        await asyncio.gather(*(queue.close() for queue in self._all))

    async def drain(self) -> None:
        """Waits until every request that they have taken is answered."""
        await asyncio.gather(*(queue.drain() for queue in self._all))

    def of(self, task: Task) -> Queue:
        if task.boundary is None and len(task.body) <= SHORT_TEXT_BYTES:
            return self._short_texts
        return self._others
