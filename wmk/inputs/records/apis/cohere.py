"""Cohere's streams. Its whole responses have the common forms, which `registry` reads."""

import msgspec

from wmk.inputs.records.extracted import Fields, first_object
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_EVENTS = (
    *("message-start", "message-end", "content-start", "content-delta", "content-end"),
    *("tool-plan-delta", "tool-call-start", "tool-call-delta", "tool-call-end"),
    *("citation-start", "citation-end"),
)
_VERSION_1_EVENTS = (
    *("stream-start", "stream-end", "stream-error", "text-generation", "citation-generation"),
    *("search-queries-generation", "search-results", "tool-calls-chunk", "tool-calls-generation"),
)


class Content(msgspec.Struct):
    text: str | None = None
    thinking: str | None = None


class Function(msgspec.Struct):
    arguments: str | None = None


class ToolCall(msgspec.Struct):
    function: Function | None = None


class Message(msgspec.Struct):
    """The first event has empty lists for the last two."""

    tool_plan: str | None = None
    content: Content | list[Fields] | None = None
    tool_calls: ToolCall | list[Fields] | None = None


class Delta(msgspec.Struct):
    message: Message | None = None
    error: str | None = None


class Event(msgspec.Struct):
    type: str
    index: int | None = None
    delta: Delta | None = None


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    """Only the first event names its message, so one stream is open at a time."""
    if record["type"] not in _EVENTS:
        return None
    event = msgspec.convert(record, Event)
    delta = event.delta or Delta()
    message = delta.message or Message()
    content = message.content if isinstance(message.content, Content) else Content()
    reply = Reply([content.text or ""], [content.thinking or "", message.tool_plan or ""])
    if isinstance(call := message.tool_calls, ToolCall) and call.function:
        reply.add_call_fragment(event.index or 0, call.function.arguments or "")
    begins = event.type == "message-start"
    return Chunk(
        "cohere",
        Response({0: reply}, numbered=False),
        begins=begins,
        trails=not begins,
        ends=event.type == "message-end",
        error=delta.error,
    )


class Version1Event(msgspec.Struct):
    event_type: str
    text: str | None = None
    index: int | None = None
    generation_id: str | None = None
    tool_calls: list[Fields] | None = None
    response: Fields | None = None
    finish_reason: str | None = None
    err: str | None = None


def version_1_chunk(record: Fields, in_events: bool) -> Chunk | None:
    if record["event_type"] not in _VERSION_1_EVENTS:
        return None
    event = msgspec.convert(record, Version1Event)
    reply, whole = Reply(), event.response or {}
    if event.event_type == "text-generation":
        reply.answer.append(event.text or "")
    elif event.event_type == "tool-calls-generation":
        reply.reasoning.append(event.text or "")  # the plan for the calls
        for call in event.tool_calls or []:
            reply.add_call(call.get("parameters"))
    elif isinstance(text := (first_object(whole.get("generations")) or whole).get("text"), str):
        reply.answer.append(text)
    begins, ends = event.event_type == "stream-start", event.event_type == "stream-end"
    failed = (event.finish_reason or "").startswith("ERROR")
    return Chunk(
        "cohere",
        Response({event.index or 0: reply}, event.generation_id, numbered=False),
        begins=begins,
        trails=not begins,
        ends=ends,
        repeats=ends,
        error=event.err or (failed and event.finish_reason),
    )
