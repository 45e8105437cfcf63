"""OpenAI's Responses API, whose output is a list of items."""

from typing import Any

import msgspec

from wmk.inputs.document import Document
from wmk.inputs.records.apis.openai import TokenLogprob, add_token_logprobs
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.turns.messages import add_block, add_message
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

MAKER = "responses"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")


class Body(msgspec.Struct):
    output: list[Fields] | None = None
    id: Any = None
    model: Any = None
    error: Any = None


class Event(msgspec.Struct):
    type: str
    response: Body | None = None
    output_index: int = 0
    item_id: str | None = None
    item: Fields | None = None
    delta: Any = None
    text: str | None = None


def _item(item: Fields) -> Reply:
    reply = Reply(may_lack_answer=item.get("type") != "message")
    if reply.may_lack_answer:
        add_block(reply, item)
        return reply
    add_message(reply, item)
    for part in item["content"] if isinstance(item.get("content"), list) else []:
        if isinstance(part, dict) and part.get("logprobs"):
            add_token_logprobs(reply, msgspec.convert(part["logprobs"], list[TokenLogprob]))
    return reply


def _found(body: Body) -> Found:
    replies = dict(enumerate(map(_item, body.output or [])))
    found = Response(replies, body.id, body.model).found()
    if body.error:
        return [*found, Document(id=body.id, error=failed_request(body.error).note)]
    if all(isinstance(item, Document) and item.part == "reasoning" for item in found):
        found.append(Document("", id=body.id))  # it stopped before its answer
    return found


def whole(record: Fields) -> Found | None:
    first = first_object(record["output"])
    is_turn = first.get("type") in ("human", "ai", "system")
    return _found(msgspec.convert(record, Body)) if "type" in first and not is_turn else None


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    """Events name their item and not their response, so each item is a stream of its own."""
    if not str(record["type"]).startswith("response."):
        return None
    event = msgspec.convert(record, Event)
    if event.type in _LAST_EVENTS:
        body = event.response or Body(error="no response")
        items = (item.get("id") for item in body.output or [])
        return Chunk(MAKER, Response(), whole=_found(body), closes=(None, *items))
    if event.type == "response.output_item.done" and event.item:
        response = Response({event.output_index: _item(event.item)})
        return Chunk(MAKER, response, event.item.get("id"), trails=True, repeats=True)
    reply = Reply(may_lack_answer=True)
    repeats = event.type.endswith("_text.done")
    text = event.text if repeats else event.delta
    if isinstance(text, str) and event.type != "response.audio.delta":
        if "reasoning" in event.type:
            reply.reasoning.append(text)
        elif "call" in event.type:
            reply.add_call_fragment(0, text)
        else:
            reply.answer.append(text)
    response = Response({event.output_index: reply})
    begins = event.type == "response.created"
    return Chunk(MAKER, response, event.item_id, begins=begins, trails=True, repeats=repeats)
