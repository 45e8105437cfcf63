"""The tables of APIs: for each, a field that its records have, and the function that reads one."""

from collections.abc import Callable
from typing import Any

from wmk.inputs.records.apis import (
    anthropic,
    bedrock,
    cohere,
    gemini,
    gemini_interactions,
    openai,
    openai_responses,
    servers,
    stream_helpers,
)
from wmk.inputs.records.extracted import Fields, Found
from wmk.inputs.records.field_names import may_be_output
from wmk.inputs.records.turns.chats import is_by_the_model, role_of, turn_found
from wmk.inputs.records.turns.reply import Chunk

_CONTENT_FIELDS = ("content", "parts", "tool_calls", "function_call", "refusal")
_ENVELOPES = ("chunk", "data", "event", "response")  # in which a logger may put each chunk


def _message(record: Fields) -> Found | None:
    """Anthropic's response, and what traces keep of any maker's."""
    if role_of(record) is None or record.keys().isdisjoint(_CONTENT_FIELDS):
        return None
    return turn_found(record, None) if is_by_the_model(record) else ["other_records"]


def _bare_message(record: Fields) -> Found | None:
    """The record is the message, so a logger may have put the prompt among its fields."""
    own = (name for name in record if name in _CONTENT_FIELDS or may_be_output(name))
    return _message({name: record[name] for name in own})


def _wrapped_message(record: Fields) -> Found | None:
    """Ollama's chat response, and the transcripts of agents."""
    message = record["message"]
    return _message({"role": "assistant"} | message) if isinstance(message, dict) else None


_RESPONSES: dict[str, Callable[[Fields], Found | None]] = {
    "choices": openai.whole,
    "output": openai_responses.whole,
    "candidates": gemini.whole,
    "steps": gemini_interactions.whole,
    "promptFeedback": gemini.blocked,
    "message": _wrapped_message,
    "stop": servers.llama_cpp,
    "details": servers.tgi_best_of,
    "output_ids": servers.sglang_ids,
    "outputs": servers.vllm,
    "role": _bare_message,
}
_CHUNKS: dict[str, tuple[Callable[[Fields, bool], Chunk | None], ...]] = {
    "choices": (openai.chunk,),
    "type": (stream_helpers.echo, anthropic.chunk, openai_responses.chunk, cohere.chunk),
    "event_type": (gemini_interactions.chunk, cohere.version_1_chunk),
    "candidates": (gemini.chunk,),
    "done": (servers.ollama_chunk,),
    "stop": (servers.llama_cpp_chunk,),
    "token": (servers.tgi_chunk,),
    "meta_info": (servers.sglang_chunk,),
    "outputs": (servers.vllm_chunk,),
    **dict.fromkeys(bedrock.EVENTS, (bedrock.chunk,)),
    "metadata": (bedrock.usage_chunk,),
}
RESPONSE_FIELDS = frozenset(_RESPONSES)
CHUNK_FIELDS = frozenset({*_CHUNKS, *_ENVELOPES})


def whole_response(record: Fields) -> tuple[str | None, Found]:
    """The field by which the API was told, and what the model wrote."""
    for field, shape in _RESPONSES.items():
        if field in record and (found := shape(record)) is not None:
            return field, found
    return None, []


def is_response(value: Any) -> bool:
    return isinstance(value, dict) and whole_response(value)[1] not in ([], ["other_records"])


def chunk_of(record: Fields, *, in_events: bool = False) -> Chunk | None:
    """`in_events` says that the record came as a server-sent event."""
    if not record.keys().isdisjoint(("messages", "contents", "request", "custom_id")):
        return None  # a logged call is whole, and has history to be read
    bodies = [record]
    if "prompt" not in record and not record.keys().isdisjoint(_ENVELOPES):
        bodies += [record[name] for name in _ENVELOPES if isinstance(record.get(name), dict)]
    for body in bodies:
        if chunk := _chunk(body, in_events):
            # Streams that have no name of their own can be told apart by the logger's.
            if not chunk.name or chunk.maker == openai_responses.MAKER:
                chunk.call = record.get("request_id")
            if chunk.response.id is None:
                chunk.response.id = record.get("id", chunk.call)
            chunk.saved, chunk.error = record, chunk.error or record.get("error")
            if "snapshot" in record:
                stream_helpers.mind_snapshot(chunk, record)
            return chunk
    return None


def _chunk(body: Fields, in_events: bool) -> Chunk | None:
    for field, shapes in _CHUNKS.items():
        for shape in shapes if field in body else ():
            if chunk := shape(body, in_events):
                return chunk
    return None
