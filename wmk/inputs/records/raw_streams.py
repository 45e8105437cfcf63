"""A whole stream kept in one field: as a list of its chunks or lines, or as the raw body."""

import re
from typing import Any

import msgspec

from wmk.inputs.document import Document
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.extracted import (
    LENIENT_DECODER,
    Found,
    failed_request,
    is_prose,
    other_text,
)
from wmk.inputs.records.record import Origin
from wmk.inputs.records.streams import Streams

BODY_STARTS = ("{", "[", "data:", "event:", "id:", ":")
# What stands between the chunks of events, JSON Lines or an array.
_BETWEEN = re.compile(r"(?:\s++|\[DONE\]|[\[\],]|data:|(?:event|id|retry|):.*+)*+")


def streamed_body(value: Any) -> Found | None:
    """None unless it opens with a chunk."""
    if isinstance(value, list):
        if set(map(type, value)) != {str}:
            return _joined(value, in_events=False)
        value = "\n".join(value).lstrip()  # the body's lines
    if not (isinstance(value, str) and value.startswith(BODY_STARTS)):
        return None
    chunks, rest = leading_objects(value)
    found = _joined(chunks, in_events=not value.startswith(("{", "[")))
    if found and is_prose(rest):
        found.append(Document(rest, notes=("This text follows the chunks of a stream.",)))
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
            others += [Document(error=str(failed_request(error)))] if error else []
            others += other_text(value, ())
        elif chunk is None or (ended := streams.add(chunk, Origin())) is None:
            return None
        else:
            closed += ended
    joined = [item for found, _ in closed + streams.close_all() for item in found]
    return joined + others if joined else None
