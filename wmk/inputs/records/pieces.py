"""A reply that one field keeps in pieces: a stream's chunks or raw body, or a list of tokens."""

import re
from typing import Any

from wmk.core.notes import caveat
from wmk.inputs.document import Document
from wmk.inputs.records.chunks import chunk_of
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.literals import LENIENT_DECODER, LIST_STARTS, holds_literal, python_literal
from wmk.inputs.records.prose import bring_spaces, is_prose, joined_pieces
from wmk.inputs.records.record import Contents, Origin, value_at
from wmk.inputs.records.streams import Streams
from wmk.inputs.records.table import names_a_prompt, role_of, state_of_type
from wmk.inputs.records.turn import Turn

_EVENT_STARTS = ("data:", "event:", "id:", ":")
PIECES_STARTS = ("{", *LIST_STARTS, *_EVENT_STARTS)
# What stands between the chunks of events, JSON Lines or an array.
_BETWEEN = re.compile(r"(?:\s++|\[DONE\]|[\[\],]|data:|(?:event|id|retry|):.*+)*+")
_COMMENT = re.compile(r"\n:(.+)")
_AFTER_CHUNKS = caveat("stray_text", "This text follows the chunks of a stream.")
_JOINED = caveat("joined", "A list of short strings was read as the pieces of one text.")


def joined_reply(value: Any, path: str) -> Contents | None:
    if isinstance(value, str):
        is_printed = value.startswith(PIECES_STARTS)
        return stream_in(value) or _printed(value, path) if is_printed else None
    return stream_in(value) or _of_deltas(value, path) if isinstance(value, list) else None


def stream_in(value: Any) -> Contents | None:
    """A list of a known API's chunks or lines, or their raw body. It must open with a chunk."""
    if isinstance(value, list):
        if set(map(type, value)) != {str}:
            return _of_chunks(value, in_events=False)
        value = "\n".join(value).lstrip()
    if not (isinstance(value, str) and value.startswith(PIECES_STARTS)):
        return None
    chunks, rest = _leading_objects(value)
    if contents := _of_chunks(chunks, in_events=value.startswith(_EVENT_STARTS)):
        contents.documents += [Document(rest, notes=(_AFTER_CHUNKS,))] if is_prose(rest) else []
        contents.leaves.add(_COMMENT.findall(value), "comments")
    return contents


def _leading_objects(body: str) -> tuple[list[Any], str]:
    objects, at = [], 0
    while (between := _BETWEEN.match(body, at)) and body.startswith("{", at := between.end()):
        try:
            value, at = LENIENT_DECODER.raw_decode(body, at)
        except (ValueError, RecursionError):
            break
        objects.append(value)
    return objects, body[at:]


def _of_chunks(values: list[Any], *, in_events: bool) -> Contents | None:
    streams, closed, joined = Streams(), [], Contents()
    for position, value in enumerate(values):
        if chunk := chunk_of(value, in_events=in_events):
            if (ended := streams.add(chunk, Origin())) is None:
                return None
            closed += ended
        elif not (position and isinstance(value, dict)):
            return None
        else:
            failure = [Document(error=failed_request(value["error"]))] if value.get("error") else []
            closed.append((Contents(failure, Leaves.of(value)), Origin()))
    for contents, _ in closed + streams.close_all():
        joined.documents += contents.documents
        joined.leaves.extend(contents.leaves)
        joined.untangled += contents.untangled
    return joined if joined.documents else None


def _printed(saved: str, path: str) -> Contents | None:
    """A list of pieces as JSON, Python or NumPy prints it, or the events of no known API."""
    if saved.startswith("{") or not holds_literal(saved):
        return None
    objects, rest = _leading_objects(saved)
    if saved.startswith("[{'"):
        objects, rest = python_literal(saved) or [], ""
    leaves = Leaves()
    if is_prose(leaves.add_contents(saved, path)) or (objects and is_prose(rest)):
        return None
    are_bare_words = not any(map(bring_spaces, leaves.columns.values()))
    if contents := joined_reply(objects, path) or _of_columns(leaves, Leaves(), path):
        contents.leaves = Leaves.of(saved, path)  # a model may have written the list itself
        contents.documents += Turn([saved]).documents() if are_bare_words else []
    return contents


def _of_deltas(deltas: list[Any], path: str) -> Contents | None:
    """A chat's turns, a call and a message with blocks have a shape of their own."""
    answer, thoughts = Leaves(), Leaves()
    for delta in deltas:
        state = state_of_type(str(value_at(delta, "type")))
        if state == "call" or (isinstance(delta, dict) and role_of(delta)):
            return None
        (thoughts if state else answer).add(delta, f"{path}[]")
    return _of_columns(answer, thoughts, path)


def _of_columns(answer: Leaves, thoughts: Leaves, path: str) -> Contents | None:
    """The first column of each that joins up to prose. The others are left as they are."""
    for name in [name for name in answer.columns if state_of_type(name.removeprefix(path))]:
        thoughts.columns.setdefault(name, []).extend(answer.columns.pop(name))
    written = {
        name: pieces
        for name, pieces in answer.columns.items()
        if len(set(pieces)) > 1 and not names_a_prompt(name.removeprefix(path))
    }
    said = [name for name in written if joined_pieces(written[name])][:1]
    thought = [name for name, pieces in thoughts.columns.items() if joined_pieces(pieces)][:1]
    if not (said or thought):
        return None
    # Beside reasoning in pieces, an answer may be too short to show itself.
    said = said or [name for name in written if name in thought or bring_spaces(written[name])][:1]
    turn = Turn(
        [piece for name in said for piece in answer.columns.pop(name)],
        [piece for name in thought for piece in thoughts.columns.pop(name)],
    )
    answer.extend(thoughts)
    documents = turn.documents()
    for document in documents:
        document.notes += (_JOINED,)
    return Contents(documents, answer)
