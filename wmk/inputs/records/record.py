"""A record: as a format (JSON Lines, CSV and so on) hands it on, and as it was read."""

from typing import Any, Literal, TypeAlias

import msgspec

from wmk.core.notes import Note
from wmk.inputs.document import Document
from wmk.inputs.records.leaves import Leaves

Fields: TypeAlias = dict[str, Any]
Kind: TypeAlias = Literal[
    "known",  # a record of a known shape
    "unknown",  # of no known shape, so that nothing tells an answer from a prompt
    "unknown_table",  # it comes before the rows of a table that has no known column
    "no_output",  # of a known log, and no model's call
    "no_reply",  # a chat that ends on the user's turn or a tool's
    "asking",  # a row whose role is the user's, the system's or a tool's
    "bookkeeping",  # a line of an agent's transcript that is no message
    "stray",  # text between the records
    "chatter",  # such text that holds no sentence, as a program's own messages do
    "unreadable",  # the text of a record that is cut short, or printed as objects
    "aside",  # no record, though it holds strings
]
END_OF_STREAM = object()  # the value of an event stream's `data: [DONE]`


class Record(msgspec.Struct, gc=False):
    value: Any = None  # or its `Contents`, for what the format can tell is no record
    line: int | None = None
    end: tuple[int, int] | None = None
    row: int | None = None
    error: Note | None = None
    is_event: bool = False  # it came as a server-sent event


class Contents(msgspec.Struct, gc=False):
    """Every string of a record or a stream, with its part."""

    documents: list[Document] = []  # what a model wrote, or why its call failed
    leaves: Leaves = msgspec.field(default_factory=Leaves)  # the other strings
    kind: Kind = "known"
    record: Any = None  # unless it is a stream
    untangled: list[str] = []  # the texts of a stream, should it be several that took turns
    repeats: list[str] = []  # texts that are documents of another record
    refusal: Note | None = None  # the error, for a run that cannot make do with a guess

    @classmethod
    def of_text(cls, text: str, kind: Kind, note: Note, refusal: Note | None = None) -> "Contents":
        leaves = Leaves.of_log_lines(text)
        return cls([Document(text, notes=(note,))], leaves, kind, refusal=refusal)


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


def first_object(value: Any) -> Fields:
    """The first item of a list of objects, by which its shape is told; or else nothing."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def first_value(fields: Fields, names: tuple[str, ...]) -> Any:
    for name in names:
        if name in fields and fields[name] is not None:
            return fields[name]
    return None


def value_at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
