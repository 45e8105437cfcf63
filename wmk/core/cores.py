"""How many cores this process may use, and how work is spread over them."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import TypeVar

import numpy as np

from wmk.core.arrays import Ints

# Ray, like other schedulers, gives a process its share in the first. The second is `tokenizers`'.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS")
T = TypeVar("T")
R = TypeVar("R")

_WORK_THAT_REPAYS_A_THREAD = 50_000

_this_thread = threading.local()


def core_count() -> int:
    if (allowed := os.environ.get(_THREAD_VARIABLES[0], "")).isdecimal():
        return max(int(allowed), 1)
    return available_cores()


@contextmanager
def use_cores(count: int) -> Iterator[None]:
    """Also for the libraries, which size their threads when they first start them."""
    variables = dict.fromkeys(_THREAD_VARIABLES, str(count))
    if count == 1:  # or else `tokenizers` starts a pool of one thread
        variables["TOKENIZERS_PARALLELISM"] = "false"
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@cache
def available_cores() -> int:
    """For all of a run's processes together."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = container_quota(Path("/sys/fs/cgroup"), _text_of(Path("/proc/self/cgroup")))
    return max(math.ceil(min(cores or 1, quota)), 1)


def container_quota(root: Path, membership: str) -> float:
    """In cores: the tightest limit of this process's control group and of those above it."""
    quotas = [math.inf]
    for line in membership.splitlines():
        _, controllers, group = line.split(":", 2)
        for ancestor in (PurePosixPath(group), *PurePosixPath(group).parents):
            folder = root / controllers / str(ancestor).lstrip("/")
            # Version 2 has the quota and its period in one file, and version 1 in two.
            names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            numbers = " ".join(_text_of(folder / name) for name in names).split()
            if len(numbers) == 2 and all(map(str.isdecimal, numbers)):
                quotas.append(int(numbers[0]) / int(numbers[1]))
    return min(quotas)


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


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
