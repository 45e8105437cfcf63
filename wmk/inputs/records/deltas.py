"""A reply that was saved piece by piece, by a client or an API whose chunks wmk does not know."""

import re
from collections.abc import Iterator
from typing import Any

from wmk.inputs.records.extracted import (
    Fields,
    Found,
    OtherText,
    decoded,
    documents_in,
    is_prose,
    joined_pieces,
    may_be_output,
    other_text,
    strings,
)
from wmk.inputs.records.literals import LIST_STARTS, lists_among, printed_list, python_literal
from wmk.inputs.records.raw_streams import leading_objects, streamed_body
from wmk.inputs.records.turns.reply import Reply

_DELTA_FIELDS = (
    *("text", "response", "content", "delta", "token", "output", "completion"),
    *("answer", "chunk", "message"),
)
_REASONING = re.compile("think|reason|thought")
_NOTE = "A list of short strings was read as the pieces of one text."


def pieces_found(value: Any) -> Found | None:
    if isinstance(value, str):
        return _found_in_string(value)
    if isinstance(value, list) and set(map(type, value)) == {dict}:
        return _found_in_deltas(value)
    return _found_in_list(value)


def typed_pieces_found(blocks: Any) -> Found | None:
    """Deltas may be typed as a message's blocks are. A tool call or a message has more inside."""
    is_flat = isinstance(blocks, list) and all(
        isinstance(block, dict) and {dict, list}.isdisjoint(map(type, block.values()))
        for block in blocks
    )
    return _found_in_deltas(blocks) if is_flat else None


def pieces_among(text: str) -> Found:
    """Lists that are printed among other text, which a scan of that text would not see through."""
    spaced = filter(_bring_spaces, lists_among(text))
    return [OtherText("a printed list", t) for t in map(joined_pieces, spaced) if t]


def _bring_spaces(pieces: list[Any]) -> bool:
    return any(piece and piece != piece.strip() for piece in pieces)


def _found_in_list(pieces: Any, reasoning: str = "") -> Found | None:
    """With a note, since the pieces may after all be separate answers."""
    if (text := joined_pieces(pieces)) is None:
        return None
    found = Reply([text], [reasoning] if reasoning else []).found()
    for document in documents_in(found):
        document.notes += (_NOTE,)
    return found


def _found_in_deltas(deltas: list[Fields]) -> Found | None:
    columns: dict[str, list[Any]] = {}
    thoughts: list[Any] = []
    for delta in deltas:
        for path, value in _leaves(delta):
            is_piece = isinstance(value, str) and path.rpartition(".")[2] in _DELTA_FIELDS
            if is_piece and _REASONING.search(f"{delta.get('type')} {path}"):
                thoughts.append(value)
            else:
                columns.setdefault(path, []).append(value)
    reasoning = "".join(thoughts)
    names = [path for name in _DELTA_FIELDS for path in columns if path.rpartition(".")[2] == name]
    for name in names:
        if found := _found_in_list(columns.get(name), reasoning):
            return found + other_text(columns, [name])
    if not joined_pieces(thoughts):
        return None
    answer = [piece for name in names for piece in columns[name] if isinstance(piece, str)]
    return Reply(answer, [reasoning]).found() + other_text(columns, names)


def _leaves(delta: Fields, parents: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in delta.items():
        if isinstance(value, dict) and may_be_output(name):
            yield from _leaves(value, f"{parents}{name}.")
        else:
            yield parents + name, value


def _found_in_string(saved: str) -> Found | None:
    """A table's cell holds a list as it was printed, and a gateway keeps a stream's raw body."""
    if saved.startswith(("data:", "event:", "id:", ":")):
        events, rest = leading_objects(saved)
        return None if is_prose(rest) else _found_in_deltas(events)
    if not saved.startswith((*LIST_STARTS, "{")):
        return None
    if saved.startswith("[{"):
        objects = python_literal(saved) if saved.startswith("[{'") else decoded(saved)
        if isinstance(objects, list) and (found := streamed_body(objects) or _spaced(objects)):
            return found
    pieces = printed_list(saved)
    if found := _found_in_list(pieces):
        # A model may have written a list of bare words.
        return found if _bring_spaces(pieces) else found + Reply([saved]).found()
    inside = pieces_among(saved)
    return Reply([saved]).found() + inside if inside else None


def _spaced(objects: list[Any]) -> Found | None:
    """A model may write a list of objects too, but does not start their strings with spaces."""
    values = [text for _, text in strings(objects)]
    return pieces_found(objects) if _bring_spaces(values) else None
