"""Anthropic's event streams. A whole message has the common form, which `registry` reads."""

import msgspec

from wmk.inputs.records.extracted import Fields
from wmk.inputs.records.turns.messages import add_block, add_message
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_EVENTS = (
    *("message_start", "message_delta", "message_stop", "ping"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)


class Delta(msgspec.Struct):
    text: str = ""
    thinking: str = ""
    partial_json: str | None = None
    stop_reason: str | None = None


class Event(msgspec.Struct):
    type: str
    index: int = 0
    message: Fields = {}
    content_block: Fields = {}
    delta: Delta = msgspec.field(default_factory=Delta)


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    """Only the first event names its message, so one stream is open at a time."""
    if record["type"] not in _EVENTS or "text" in record:
        return None
    event = msgspec.convert(record, Event)
    reply = Reply([event.delta.text], [event.delta.thinking])
    if event.message:
        add_message(reply, event.message)
    if event.content_block:
        add_block(reply, event.content_block)
    if event.delta.partial_json is not None:
        reply.add_call_fragment(event.index, event.delta.partial_json)
    begins = event.type == "message_start"
    return Chunk(
        "anthropic",
        Response({0: reply}, event.message.get("id"), event.message.get("model"), numbered=False),
        begins=begins,
        trails=not begins,
        ends=event.type == "message_stop" or bool(event.delta.stop_reason),
        lingers=event.type == "message_delta",
        repeats=event.type.endswith("_stop"),  # the SDK's helper adds all that it has gathered
    )
