"""What a container format (JSON Lines, CSV and so on) hands on: a value, and where it stood."""

from typing import Any

import msgspec


class Record(msgspec.Struct, gc=False):
    value: Any = None
    line: int | None = None
    end: tuple[int, int] | None = None
    row: int | None = None
    error: str | None = None


END_OF_STREAM = object()  # the value of an event stream's `data: [DONE]`
