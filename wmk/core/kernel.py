"""The decorators for CPU kernels. Importing this loads numba, so import kernels late."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


class _WithChecksum(CompileResultCacheImpl):  # type: ignore[misc]
    """numba would run damaged machine code, which can crash or give wrong numbers."""

    def reduce(self, compiled: Any) -> tuple[Any, int]:
        saved = super().reduce(compiled)
        return saved, _checksum(saved)

    def rebuild(self, context: Any, kept: tuple[Any, int]) -> Any:
        saved, checksum = kept
        if checksum != _checksum(saved):
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(context, saved)


def _checksum(saved: Any) -> int:
    (_, _, code), *_ = saved
    return zlib.crc32(b"".join(code))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """The cache only saves time, so a damaged or full one must not end a run."""

    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike numba's, this does not first import the compiler's whole library, and SciPy."""
        try:
            rtsys.initialize(context)  # all that compiled code needs
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def _compiled(function: F, **options: Any) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Or else even a cached kernel would first import every installed package that extends numba.
    dispatcher._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError):  # no folder can be written, so each run compiles afresh
        dispatcher._cache = _ForgivingCache(function)  # as `cache=True` does with its own class
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compiled(function)


def unordered_kernel(function: F) -> F:
    """A kernel whose float sums and products may be reordered, so that they vectorise."""
    return _compiled(function, fastmath={"reassoc"})


def share_with_kernels(*formulas: Callable[..., Any]) -> None:
    """Let kernels call plain functions, so that NumPy, torch and numba run one formula."""
    for formula in formulas:
        register_jitable(forceinline=True, error_model="numpy")(formula)
