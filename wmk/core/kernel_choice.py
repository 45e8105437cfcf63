"""NumPy or a compiled kernel? The kernel, if over the whole job it saves more than it costs.

The saving is this call's, times how often the caller says that it will be repeated. The cost is
nothing once the kernel is loaded, little if it is in numba's cache, and seconds if it must be
compiled.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from wmk.core.disk_cache import cache_home

_SECONDS_SAVED_BY_STEP = 2e-7  # a step is what NumPy takes to hash one token with Philox
_SECONDS_TO_LOAD_NUMBA = 0.3
_SECONDS_TO_LOAD_CACHED = 0.03
_SECONDS_TO_COMPILE = 2.3
_PACKAGE_PARENT = Path(os.path.abspath(__file__)).parents[2]

_repeats = ContextVar("repeats", default=1.0)


@contextmanager
def repeated(times: float) -> Iterator[None]:
    """Say that the work inside is one of about this many such pieces."""
    token = _repeats.set(max(times, _repeats.get()))
    try:
        yield
    finally:
        _repeats.reset(token)


def expected_repeats() -> float:
    return _repeats.get()


def use_kernels(steps: int, module: str) -> bool:
    """Whether to do `steps` of work with the kernels of `module`. A small job never loads numba."""
    return max(steps, 1) * _repeats.get() * _SECONDS_SAVED_BY_STEP >= _cost(module)


def _cost(module: str) -> float:
    if module in sys.modules:
        return 0.0
    loading = 0.0 if "numba" in sys.modules else _SECONDS_TO_LOAD_NUMBA
    return loading + (_SECONDS_TO_LOAD_CACHED if _is_cached(module) else _SECONDS_TO_COMPILE)


@cache
def _is_cached(module: str) -> bool:
    """Looks where numba would, since asking numba means loading it."""
    *packages, name = module.split(".")
    source = _PACKAGE_PARENT.joinpath(*packages)
    own = f"{source.name}_{hashlib.sha1(os.fsencode(source)).hexdigest()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folders = [Path(chosen, own)]
    else:
        folders = [source / "__pycache__", cache_home() / "numba" / own]
    try:
        return any(any(folder.glob(f"{name}.*.nbi")) for folder in folders)
    except OSError:
        return False
