"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath

# Ray, like other schedulers, gives a process its share in the first. The second is `tokenizers`'.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS")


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
