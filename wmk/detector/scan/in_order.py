"""Runs a job's shards in order: in this process, or on workers once there is enough to share."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, Generic, Protocol

from wmk.detector.scan.job import Piece, ShardJob
from wmk.inputs.assembly import Pending
from wmk.inputs.shards.batching import BYTES_PER_TOKEN
from wmk.inputs.shards.kinds import Documents, Shard
from wmk.inputs.shards.plan import Plan

# Below this, starting workers costs more than they save.
_TOKENS_THAT_REPAY_WORKERS = 2_000_000

Outcome = tuple[list[Piece], Pending]


class Workers(Protocol):
    def capacity(self) -> int:
        """How many shards to have under way."""

    def submit(self, shard: Shard, pending: Pending, tokens: int) -> Callable[[], Outcome[Any]]:
        """Starts `Job.run`, and gives the function that waits for it."""

    def close(self) -> None: ...


class ShardRunner(Generic[Piece]):
    def __init__(
        self,
        job: ShardJob[Piece],
        paths: Sequence[str],
        start_workers: Callable[[ShardJob[Piece], int | None], Workers] | None = None,
        *,
        always_on_workers: bool = False,
    ) -> None:
        """`start_workers` is also told how many tokens there are, where that is known."""
        self._job, self._reader = job, job.reader()
        self._plan = Plan(paths, self._reader, job.batch_tokens())
        self._start_workers, self._always = start_workers, always_on_workers
        self._workers: Workers | None = None
        self._under_way: deque[tuple[Shard, int, Callable[[], Outcome[Piece]]]] = deque()
        self._pending = Pending()
        self.size = self._plan.size

    def run(self) -> Generator[Piece]:
        shards, streamed = self._plan.shards(), 0
        opening = list(islice(shards, 2 if self.size else 0))
        is_one_shard = len(opening) == 1  # which threads serve better
        with ExitStack() as cleanup:
            for shard in chain(opening, shards):
                # Of a pipe, expect as much again as has come.
                streamed += 0 if self.size else shard.size // BYTES_PER_TOKEN
                expected = max(self._plan.tokens, streamed)
                is_large = expected >= _TOKENS_THAT_REPAY_WORKERS and not is_one_shard
                if (
                    self._start_workers
                    and not self._workers
                    and (self._always or (is_large and self._job.suits_workers(expected)))
                ):
                    if not self._always:
                        self._job.before_workers(shard, expected)
                    self._workers = self._start_workers(self._job, self.size and expected)
                    cleanup.callback(self._workers.close)
                yield from self._take(shard, expected)
            yield from self._collect(leaving=0)
        yield self._job.read_by(self._reader)

    def _take(self, shard: Shard, expected: int) -> Iterator[Piece]:
        if not self._workers:
            yield from self._job.run(shard, self._pending, expected)
            return
        self._under_way.append((shard, expected, self._workers.submit(shard, Pending(), expected)))
        is_awaited = isinstance(shard, Documents) and shard.is_awaited
        yield from self._collect(leaving=0 if is_awaited else self._workers.capacity())

    def _collect(self, leaving: int) -> Iterator[Piece]:
        while self._workers and len(self._under_way) > leaving:
            shard, expected, outcome = self._under_way.popleft()
            if not self._pending.is_empty:  # a stream crosses its edge, so it was read wrongly
                outcome = self._workers.submit(shard, self._pending, expected)
            scanned, self._pending = outcome()
            yield from scanned
