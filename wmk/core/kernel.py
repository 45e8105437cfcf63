"""The decorators for CPU kernels. Importing this loads numba, so import kernels late."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from wmk.core.compute import numba_is_loaded

numba_is_loaded()

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def unordered_kernel(function: F) -> F:
    """A kernel whose float sums and products may be reordered, so that they vectorise."""
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc"}}
    return cast(F, numba.njit(**options)(function))


def share_with_kernels(*formulas: Callable[..., Any]) -> None:
    """Let kernels call plain functions, so that NumPy, torch and numba run one formula."""
    for formula in formulas:
        register_jitable(forceinline=True, error_model="numpy")(formula)
