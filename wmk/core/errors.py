"""The one exception that wmk raises on purpose."""

import os
import traceback
from importlib.util import find_spec

from wmk.core.notes import Note

_MODULES_OF_EXTRA = {
    "torch": ("torch", "transformers"),
    "parquet": ("pyarrow",),
    "plots": ("matplotlib",),
    "ray": ("ray",),
    "serve": ("fastapi", "psutil", "python_multipart", "uvicorn"),
}


class WmkError(ValueError):
    """Bad input or set-up. The message names the cause and the remedy, and never holds a key."""

    def __init__(self, message: str | Note = "") -> None:
        """Give a `Note` where the remedy names a flag and a client of the service may see it."""
        super().__init__(str(message))
        self.note = message if isinstance(message, Note) else Note("bad_input", message)


def has_extra(extra: str) -> bool:
    """Whether an optional dependency is installed. Imports nothing."""
    return all(map(find_spec, _MODULES_OF_EXTRA[extra]))


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise WmkError(
            f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in a clone of wmk'
        )


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def whereabouts(error: Exception) -> str:
    """All that is told of an unexpected error, since its message could hold a key or a text."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    where = " < ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in reversed(frames))
    return f"{type(error).__name__} at {where}"


def described(error: Exception) -> str:
    if isinstance(error, WmkError):
        return str(error)
    return f"internal error, {whereabouts(error)}; please report it"
