"""A whole stream kept in one field: as a list of its chunks or lines, or as the raw body."""

import re
from typing import Any

import msgspec

from wmk.core.notes import caveat
from wmk.inputs.document import Document
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Consumed, Found
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.literals import LENIENT_DECODER
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import Origin
from wmk.inputs.records.streams import Streams

EVENT_STARTS = ("data:", "event:", "id:", ":")
BODY_STARTS = ("{", "[", *EVENT_STARTS)
# What stands between the chunks of events, JSON Lines or an array.
_BETWEEN = re.compile(r"(?:\s++|\[DONE\]|[\[\],]|data:|(?:event|id|retry|):.*+)*+")
_AFTER_CHUNKS = caveat("stray_text", "This text follows the chunks of a stream.")
_COMMENT = re.compile(r"\n:(.+)")


def streamed_body(value: Any) -> Found | None:
    """None unless it opens with a chunk."""
    found = _streamed(value)
    return found and [*found, Consumed(value)]


def _streamed(value: Any) -> Found | None:
    if isinstance(value, list):
        if set(map(type, value)) != {str}:
            return _joined(value, in_events=False)
        value = "\n".join(value).lstrip()  # the body's lines
    if not (isinstance(value, str) and value.startswith(BODY_STARTS)):
        return None
    chunks, rest = leading_objects(value)
    found = _joined(chunks, in_events=not value.startswith(("{", "[")))
    if found and is_prose(rest):
        found.append(Document(rest, notes=(_AFTER_CHUNKS,)))
    if found and (comments := _COMMENT.findall(value)):
        found.append(Leaves.of(comments, "comments"))
    return found


def leading_objects(body: str) -> tuple[list[Any], str]:
    objects, at = [], 0
    while (between := _BETWEEN.match(body, at)) and body.startswith("{", at := between.end()):
        try:
            value, at = LENIENT_DECODER.raw_decode(body, at)
        except (ValueError, RecursionError):
            break
        objects.append(value)
    return objects, body[at:]


def _joined(values: list[Any], *, in_events: bool) -> Found | None:
    streams, closed = Streams(), []
    others: Found = []
    rest = Leaves()
    for position, value in enumerate(values):
        if not isinstance(value, dict):
            return None
        try:
            chunk = apis.chunk_of(value, in_events=in_events)
        except msgspec.ValidationError:
            if not position:  # it only looks like a chunk
                return None
            raise
        if chunk is None and position:
            error = value.get("error")
            others += [Document(error=failed_request(error).note)] if error else []
            rest.add(value)
        elif chunk is None or (ended := streams.add(chunk, Origin())) is None:
            return None
        else:
            closed += ended
    joined = [item for found, _ in closed + streams.close_all() for item in found]
    has_reply = any(not isinstance(item, Leaves) for item in joined)
    return [*joined, *others, rest] if has_reply else None
