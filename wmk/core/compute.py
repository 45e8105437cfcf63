"""When to use compiled kernels, and how work is spread over the CPU's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from wmk.core.arrays import Ints

T = TypeVar("T")
R = TypeVar("R")

# NumPy does this many token-steps in about the time that numba takes to load.
_WORK_THAT_REPAYS_NUMBA = 400_000
_WORK_THAT_REPAYS_A_THREAD = 50_000

_work_so_far = 0
_this_thread = threading.local()


def use_kernels(work: int) -> bool:
    """Whether to take the compiled path for `work` token-steps. A small job never loads numba."""
    global _work_so_far
    _work_so_far += work
    return _work_so_far >= _WORK_THAT_REPAYS_NUMBA


def numba_is_loaded() -> None:
    """Its cost is paid, so from now on every job takes the compiled path."""
    use_kernels(10**9)


@cache
def core_count() -> int:
    """Ray, like other schedulers, gives a process its share in OMP_NUM_THREADS."""
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(allowed), 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
    if len(items) < 2 or getattr(_this_thread, "is_worker", False):
        return [function(item) for item in items]
    rest = _pool(os.getpid()).map(function, items[1:])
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


def in_order(submitted: Iterable[T], wait: Callable[[T], R], ahead: int) -> Iterator[R]:
    """Wait for jobs in order, while drawing up to `ahead` more from a lazy `submitted`."""
    running: deque[T] = deque()
    for job in submitted:
        running.append(job)
        if len(running) > ahead:
            yield wait(running.popleft())
    while running:
        yield wait(running.popleft())


def map_ahead(function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """A lazy `map` that works on the next items while the caller uses this one."""
    pool = ThreadPoolExecutor(ahead, "wmk-ahead")
    try:
        yield from in_order((pool.submit(function, item) for item in items), Future.result, ahead)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
