"""The events of Bedrock's ConverseStream. A whole response has the common form."""

import msgspec

from wmk.inputs.records.extracted import Fields
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

# An event is an object with one of these fields.
EVENTS = (
    "messageStart",
    "contentBlockStart",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
)


class Piece(msgspec.Struct):
    text: str = ""
    input: str = ""


class Delta(msgspec.Struct):
    text: str = ""
    reasoningContent: Piece | None = None
    toolUse: Piece | None = None


class BlockDelta(msgspec.Struct):
    contentBlockIndex: int = 0
    delta: Delta = msgspec.field(default_factory=Delta)


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    block = msgspec.convert(record.get("contentBlockDelta") or {}, BlockDelta)
    delta = block.delta
    reply = Reply([delta.text], [delta.reasoningContent.text] if delta.reasoningContent else [])
    if delta.toolUse:
        reply.add_call_fragment(block.contentBlockIndex, delta.toolUse.input)
    begins = "messageStart" in record
    response = Response({0: reply}, numbered=False)
    return Chunk(
        "bedrock", response, begins=begins, trails=not begins, ends="messageStop" in record
    )


def usage_chunk(record: Fields, in_events: bool) -> Chunk | None:
    """The event that follows each stream."""
    counts = record["metadata"]
    is_usage = len(record) == 1 and isinstance(counts, dict) and "usage" in counts
    return Chunk("bedrock", Response(), trails=True) if is_usage else None
