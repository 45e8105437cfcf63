"""How work is spread over threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from wmk.core.arrays import Ints
from wmk.core.cores import core_count

T = TypeVar("T")
R = TypeVar("R")

_WORK_THAT_REPAYS_A_THREAD = 50_000

_this_thread = threading.local()


def _mark_as_worker() -> None:
    _this_thread.is_worker = True


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork.

    Plain threads around GIL-free kernels: numba's own pool may not be entered from two threads.
    """
    return ThreadPoolExecutor(core_count(), "wmk", _mark_as_worker)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on all cores. On one of the pool's own threads it runs in place, to avoid deadlock."""
    if len(items) < 2 or core_count() < 2 or getattr(_this_thread, "is_worker", False):
        return [function(item) for item in items]
    context = copy_context()  # so that the threads choose kernels as this one does
    rest = _pool(os.getpid()).map(lambda item: context.copy().run(function, item), items[1:])
    return [function(items[0]), *rest]  # this thread is awake already, and waking one is slow


def split_range(run: Callable[[int, int], None], count: int, cost: int = 1) -> None:
    """Call `run(start, stop)` over 0..count on all cores. `cost` is token-steps for each item."""
    parts = max(1, min(core_count(), count, count * cost // _WORK_THAT_REPAYS_A_THREAD))
    edges = [count * part // parts for part in range(parts + 1)]
    thread_map(lambda edge: run(*edge), list(pairwise(edges)))


def split_documents(run: Callable[[int, int], None], offsets: Ints) -> None:
    """Call `run(first, last)` over the documents, giving each core about as many tokens."""
    tokens = int(offsets[-1])
    parts = max(1, min(core_count(), tokens // _WORK_THAT_REPAYS_A_THREAD))
    inner = np.searchsorted(offsets, np.arange(1, parts) * tokens // parts).tolist()
    thread_map(lambda edge: run(*edge), list(pairwise([0, *inner, len(offsets) - 1])))


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """A lazy `map` that works on the next item while the caller uses this one."""
    pool = ThreadPoolExecutor(1, "wmk-ahead")
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(copy_context().run, function, item))
            if len(running) > 1:
                yield running.popleft().result()
        yield from map(Future.result, running)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
