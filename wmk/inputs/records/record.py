"""What a format (JSON Lines, CSV and so on) hands on: a value, and where it stood."""

from typing import Any

import msgspec

from wmk.core.notes import Note
from wmk.inputs.passed_over import Reason


class Record(msgspec.Struct, gc=False):
    value: Any = None
    line: int | None = None
    end: tuple[int, int] | None = None
    row: int | None = None
    error: Note | None = None
    stray: bool = False  # `value` is text that stood between the records
    note: Note | None = None  # on stray text, in place of the usual one
    is_event: bool = False  # it came as a server-sent event
    passed_over: Reason | None = None
    is_aside: bool = False  # it is no record, but holds strings that a gate must see


class Bundle(msgspec.Struct):
    """A record that holds many, each a record of its own."""

    records: list[dict[str, Any]]
    rest: Any  # all else that it holds
    shared: dict[str, Any] = {}  # what expressions see beside each record's own fields


class Origin(msgspec.Struct, gc=False):
    """Where a record or a stream stood, and what --where and --group-by made of it."""

    line: int | None = None
    end: tuple[int, int] | None = None
    row: int | None = None
    selected: bool = True
    group: str | None = None
    tenant: str | None = None
    error: Note | None = None  # from one of the expressions

    def extend(self, later: "Origin") -> None:
        self.end = later.end
        self.select_with(later)

    def select_with(self, other: "Origin") -> None:
        """A field may be in only one of a stream's records, and then speaks for them all."""
        self.selected |= other.selected
        self.group = other.group if self.group is None else self.group
        self.tenant = other.tenant if self.tenant is None else self.tenant
        self.error = self.error if other.error else None


END_OF_STREAM = object()  # the value of an event stream's `data: [DONE]`
