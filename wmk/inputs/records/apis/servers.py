"""The native APIs of Ollama, llama.cpp, TGI, SGLang and vLLM.

Whole responses that keep their text under a common name, such as `response`, need no shape here.
"""

from typing import Any

import msgspec

from wmk.core.batch import as_token_ids
from wmk.inputs.document import Document
from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.turns.messages import PART_FIELDS, add_message
from wmk.inputs.records.turns.reply import Chunk, Reply, Response, sampled_logprobs


class Ollama(msgspec.Struct):
    done: bool
    model: Any = None
    message: Fields | None = None
    response: str | None = None
    thinking: str | None = None


def ollama_chunk(record: Fields, in_events: bool) -> Chunk | None:
    has_text = isinstance(record.get("response"), str) or isinstance(record.get("message"), dict)
    if not (has_text and "model" in record and isinstance(record["done"], bool)):
        return None
    body = msgspec.convert(record, Ollama)
    reply = Reply([body.response or ""], [body.thinking or ""], finished=body.done)
    add_message(reply, body.message or {})
    response = Response({0: reply}, model=body.model, numbered=False)
    return Chunk(f"ollama {body.model}", response, partial=not body.done)


class LlamaCpp(msgspec.Struct):
    content: str
    stop: bool
    index: int = 0
    tokens: list[int] | None = None
    tokens_predicted: int | None = None
    model: Any = None


def llama_cpp_chunk(record: Fields, in_events: bool = False) -> Chunk | None:
    if not (isinstance(record["stop"], bool) and isinstance(record.get("content"), str)):
        return None
    body = msgspec.convert(record, LlamaCpp)
    reply = Reply([body.content], token_ids=body.tokens or [], finished=body.stop)
    response = Response({body.index: reply}, None, body.model, body.tokens_predicted)
    return Chunk("llama.cpp", response, partial=not body.stop)


def llama_cpp(record: Fields) -> Found | None:
    chunk = llama_cpp_chunk(record)
    return None if chunk is None else chunk.response.found()


class TgiToken(msgspec.Struct):
    text: str
    special: bool = False


class TgiEvent(msgspec.Struct):
    token: TgiToken
    generated_text: str | None = None


def tgi_chunk(record: Fields, in_events: bool) -> Chunk | None:
    if not (isinstance(record["token"], dict) and "text" in record["token"]):
        return None
    event = msgspec.convert(record, TgiEvent)
    reply = Reply([] if event.token.special else [event.token.text])
    chunk = Chunk("tgi", Response({0: reply}, numbered=False))
    if event.generated_text is not None:
        chunk.whole, chunk.closes = Reply([event.generated_text]).found(), (None,)
    return chunk


def tgi_best_of(record: Fields) -> Found | None:
    details = record["details"]
    others = details.get("best_of_sequences") if isinstance(details, dict) else None
    if not first_object(others):
        return None
    texts = [sequence.get("generated_text") for sequence in [record, *(others or [])]]
    replies = [Reply([text]) for text in msgspec.convert(texts, list[str])]
    return Response(dict(enumerate(replies))).found()


class SglangMeta(msgspec.Struct):
    id: Any = None
    finish_reason: Any = None


class Sglang(msgspec.Struct):
    text: str
    meta_info: SglangMeta
    index: int = 0


def sglang_chunk(record: Fields, in_events: bool) -> Chunk | None:
    meta = record["meta_info"]
    if not (isinstance(meta, dict) and isinstance(record.get("text"), str)):
        return None
    if "finish_reason" not in meta and not in_events:
        return None
    body = msgspec.convert(record, Sglang)
    reply = Reply([body.text], finished=bool(body.meta_info.finish_reason))
    response = Response({body.index: reply}, body.meta_info.id, numbered="index" in record)
    return Chunk("sglang", response, response.id, not reply.finished, may_be_cumulative=True)


def sglang_ids(record: Fields) -> Found | None:
    """A server started without a tokenizer gives ids alone."""
    if "meta_info" not in record or record.get("text") or not record["output_ids"]:
        return None
    return [Document(None, as_token_ids(record["output_ids"]))]


class VllmOutput(msgspec.Struct):
    index: int | None = None
    text: str | None = None
    token_ids: list[int] | None = None
    logprobs: list[Any] | None = None
    finish_reason: Any = None


class VllmRequest(msgspec.Struct):
    outputs: list[VllmOutput]
    request_id: Any = None


def _vllm_response(record: Fields) -> Response | None:
    if first_object(record["outputs"]).keys().isdisjoint(("text", "token_ids")):
        return None
    request = msgspec.convert(record, VllmRequest)
    response = Response(id=request.request_id)
    for position, output in enumerate(request.outputs):
        index = position if output.index is None else output.index
        reply = Reply(
            [output.text or ""],
            token_ids=output.token_ids or [],
            logprobs=sampled_logprobs(output.logprobs or []),
        )
        saved = record["outputs"][position]
        if parts := {name: saved[name] for name in PART_FIELDS if saved.get(name)}:
            add_message(reply, parts)
        response.replies.setdefault(index, Reply()).extend(reply)
    return response


def vllm(record: Fields) -> Found | None:
    response = _vllm_response(record)
    return None if response is None else response.found()


def vllm_chunk(record: Fields, in_events: bool) -> Chunk | None:
    finished = record.get("finished")
    if not isinstance(finished, bool) or (response := _vllm_response(record)) is None:
        return None
    return Chunk("vllm", response, response.id, not finished, ends=finished, may_be_cumulative=True)
