"""Gemini's responses: in camel case from its API, and in snake case from its Python library."""

from typing import Any

import msgspec

from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.turns.messages import add_message
from wmk.inputs.records.turns.reply import Chunk, Reply, Response


class Candidate(msgspec.Struct):
    content: Fields | None = None
    index: int | None = None
    finishReason: Any = None
    finish_reason: Any = None


class Body(msgspec.Struct):
    candidates: list[Candidate]
    responseId: Any = None
    response_id: Any = None
    modelVersion: Any = None
    model_version: Any = None


def _response(record: Fields) -> Response | None:
    first = first_object(record["candidates"])
    finished = "finishReason" in first or "finish_reason" in first
    if not (finished or isinstance(first.get("content"), dict)):
        return None
    body = msgspec.convert(record, Body)
    replies: dict[int, Reply] = {}
    for position, candidate in enumerate(body.candidates):
        reply = Reply(finished=bool(candidate.finishReason or candidate.finish_reason))
        add_message(reply, candidate.content or {})
        index = position if candidate.index is None else candidate.index
        replies.setdefault(index, Reply()).extend(reply)
    identifier, model = body.responseId or body.response_id, body.modelVersion or body.model_version
    return Response(replies, identifier, model)


def whole(record: Fields) -> Found | None:
    response = _response(record)
    return None if response is None else response.found()


def blocked(record: Fields) -> Found | None:
    feedback = record["promptFeedback"]
    if isinstance(feedback, dict) and feedback.get("blockReason"):
        raise failed_request(f"the prompt was blocked: {feedback['blockReason']}")
    return None


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    if (response := _response(record)) is None:
        return None
    partial = not all(reply.finished for reply in response.replies.values())
    return Chunk("gemini", response, response.id or record.get("id"), partial)
