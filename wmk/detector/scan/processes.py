"""Workers that are processes of this machine.

Each has a connection of its own, which its death closes. With the one shared queue of the
standard library's pools, a worker that is killed while it answers would hang the scan.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from wmk.core.cores import use_cores
from wmk.core.errors import WmkError, described
from wmk.detector.scan.job import Job
from wmk.detector.scan.runner import Outcome
from wmk.inputs.assembly import Pending
from wmk.inputs.shards import Shard

_TOKENS_FOR_EACH_WORKER = 1_000_000
_HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)  # the last, in the middle of a message
_DIED = "a worker process died, perhaps for lack of memory; run again with fewer --jobs"


def _send(connection: socket.socket, message: object) -> None:
    """As a stream, since `multiprocessing`'s connections copy a long message several times."""
    with connection.makefile("wb") as stream:
        pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)


def _receive(connection: socket.socket) -> Any:
    """The two ends take turns, so no part of a next message is left in the buffer."""
    with connection.makefile("rb") as stream:
        return pickle.load(stream)


def _work(job: Job[Any], parent: socket.socket, inherited: list[socket.socket]) -> None:
    for connection in inherited:  # or it would not see the parent end
        connection.close()
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and ends its workers
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, signal.SIG_DFL)
    with use_cores(1), suppress(*_HUNG_UP):
        while True:
            shard, pending, expected_tokens = _receive(parent)
            answer: Outcome[Any] | str
            try:
                answer = list(job.run(shard, pending, expected_tokens)), pending
            except Exception as error:
                answer = described(error)
            _send(parent, answer)


def _can_fork() -> bool:
    """Forking saves each worker its imports, but is safe only while there is one thread."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


class Processes:
    def __init__(self, jobs: int, job: Job[Any], tokens: int | None) -> None:
        count = min(jobs, max(tokens // _TOKENS_FOR_EACH_WORKER, 2)) if tokens else jobs
        for tokenizer in job.setup.by_tokenizer:
            _ = tokenizer.is_available  # fetched once, and not by every worker
        sys.stdout.flush()  # a forked worker would write its copy of the buffer too
        forks = _can_fork()
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._idle: SimpleQueue[socket.socket] = SimpleQueue()
        self._processes, self._connections = [], []
        for _ in range(count):
            ours, theirs = socket.socketpair()
            self._connections.append(ours)
            inherited = self._connections if forks else []
            self._processes.append(context.Process(target=_work, args=(job, theirs, inherited)))
            self._processes[-1].start()
            theirs.close()
            self._idle.put(ours)
        self._waiters = ThreadPoolExecutor(count, "wmk-waiter")

    def capacity(self) -> int:
        return 2 * len(self._processes)

    def submit(self, shard: Shard, pending: Pending, tokens: int) -> Callable[[], Outcome[Any]]:
        return self._waiters.submit(self._ask, (shard, pending, tokens)).result

    def _ask(self, task: tuple[Shard, Pending, int]) -> Outcome[Any]:
        worker = self._idle.get()
        try:
            _send(worker, task)
            answer: Outcome[Any] | str = _receive(worker)
        except _HUNG_UP:
            raise WmkError(_DIED) from None
        finally:
            self._idle.put(worker)
        if isinstance(answer, str):
            raise WmkError(answer)
        return answer

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._waiters.shutdown(cancel_futures=True)
        for process, connection in zip(self._processes, self._connections, strict=True):
            process.join()
            connection.close()
