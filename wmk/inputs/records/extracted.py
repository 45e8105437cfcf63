"""What a shape extracts from a record."""

from collections.abc import Iterator
from typing import Any, Final, Literal, TypeAlias

import msgspec

from wmk.inputs.document import Document
from wmk.inputs.passed_over import Reason
from wmk.inputs.records.leaves import Leaves, child_path
from wmk.inputs.records.prose import joined_pieces


class Consumed(msgspec.Struct, eq=False):
    """A string or list that a shape has taken apart, and that the rule need not see again."""

    value: Any


Fields: TypeAlias = dict[str, Any]
Item: TypeAlias = Document | Leaves | Consumed | Reason | Literal["no_reply", "no_shape"]
Found: TypeAlias = list[Item]

NO_REPLY: Final = "no_reply"  # the turns beside it end on the user's or a tool's
NO_SHAPE: Final = "no_shape"  # so the record's documents are those of the rule


def documents_in(found: Found) -> list[Document]:
    return [item for item in found if isinstance(item, Document)]


def text_of(item: Item) -> str:
    return item.text or "" if isinstance(item, Document) else ""


def strings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, in order, after the expression that selects it."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for name, child in value.items():
            step = f'{path}."{name}"'.lstrip(".") if name.isdecimal() else child_path(path, name)
            yield from strings(child, step)
    elif isinstance(value, list) and not {str, dict, list}.isdisjoint(map(type, value)):
        if text := joined_pieces(value):
            yield path, text
            return
        for position, child in enumerate(value):
            yield from strings(child, f"{path}[{position}]")


def joined_strings(value: Any) -> str:
    return "\n".join(text for _, text in strings(value) if text)


def first_object(value: Any) -> Fields:
    """The first item of a list of objects, by which its shape is told; or else nothing."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
