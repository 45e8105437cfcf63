"""OpenAI's chat completions and completions, which most servers also speak."""

from typing import Any

import msgspec

from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.turns.messages import add_message
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_ID_PREFIX = "token_id:"


class TokenLogprob(msgspec.Struct, gc=False):
    token: str | None = None
    logprob: Any = None
    bytes: Any = None


class Logprobs(msgspec.Struct):
    content: list[TokenLogprob] | None = None  # a chat's
    tokens: list[str] | None = None  # a completion's, with `token_logprobs`
    token_logprobs: list[Any] | None = None


class Choice(msgspec.Struct):
    index: int | None = None
    message: Fields | None = None
    delta: Fields | None = None
    text: str | None = None
    token_ids: Any = None
    logprobs: Logprobs | None = None
    finish_reason: Any = None


class Completion(msgspec.Struct):
    choices: list[Choice]
    id: Any = None
    model: Any = None
    usage: Any = None


def add_token_logprobs(reply: Reply, entries: list[TokenLogprob]) -> None:
    for entry in entries:
        spelled = isinstance(entry.bytes, list)
        text = entry.token or ""
        reply.token_bytes.append(bytes(entry.bytes) if spelled else text.encode(errors="replace"))
        reply.logprobs.append(entry.logprob)


def _reply(choice: Choice) -> Reply:
    reply = Reply(finished=bool(choice.finish_reason))
    # Some servers put the message so far beside each delta.
    streamed = not choice.message or bool((choice.delta or {}).get("content"))
    add_message(reply, (choice.delta if streamed else choice.message) or {}, streamed=streamed)
    if choice.text and choice.text != "".join(reply.answer):
        reply.answer.append(choice.text)
    tokens: list[str] = []
    if logprobs := choice.logprobs:
        add_token_logprobs(reply, logprobs.content or [])
        tokens = logprobs.tokens or [entry.token or "" for entry in logprobs.content or []]
        if logprobs.tokens:
            reply.token_bytes += (token.encode(errors="replace") for token in tokens)
            reply.logprobs += logprobs.token_logprobs or []
    if choice.token_ids:
        reply.token_ids = as_token_ids(choice.token_ids).tolist()
    elif tokens and all(token.startswith(_ID_PREFIX) for token in tokens):
        reply.token_ids = as_token_ids([int(t.removeprefix(_ID_PREFIX)) for t in tokens]).tolist()
    return reply


def _count(usage: Any, name: str) -> int | None:
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) else None


def _response(completion: Completion) -> Response:
    if not isinstance(usage := completion.usage, dict):
        return Response(id=completion.id, model=completion.model)
    return Response(
        id=completion.id,
        model=completion.model,
        completion_tokens=_count(usage, "completion_tokens"),
        reasoning_tokens=_count(usage.get("completion_tokens_details"), "reasoning_tokens"),
    )


def whole(record: Fields) -> Found | None:
    if not first_object(record["choices"]):
        return None
    completion = msgspec.convert(record, Completion, strict=False)
    response = _response(completion)
    indexes = [choice.index for choice in completion.choices]
    numbered = None not in indexes and len(set(indexes)) == len(indexes)
    for position, saved in enumerate(record["choices"]):
        if saved.keys().isdisjoint(("message", "delta", "text", "token_ids", "finish_reason")):
            raise WmkError(
                Note(
                    "no_text",
                    "a choice has no message, delta or text",
                    "name the text with --field",
                )
            )
        choice = completion.choices[position]
        response.replies[choice.index or 0 if numbered else position] = _reply(choice)
    return response.found()


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    listed, kind = record["choices"], str(record.get("object"))
    first = first_object(listed)
    partial = "delta" in first or kind.endswith(".chunk") or (in_events and "message" not in first)
    partial |= kind == "" and record.get("id") == ""  # the verdicts of Azure's filters
    partial |= listed == [] and "prompt_filter_results" in record and not record.get("usage")
    if not partial:
        if not (listed == [] and record.get("usage")) and kind != "text_completion":
            return None
        # A completion's chunk looks like a whole one, but for its finish reason.
        partial = not listed or ("id" in record and first.get("finish_reason", "") is None)
    completion = msgspec.convert(
        record if listed else record | {"choices": []}, Completion, strict=False
    )
    response = _response(completion)
    for choice in completion.choices:
        reply = _reply(choice)
        if (earlier := response.replies.setdefault(choice.index or 0, reply)) is not reply:
            earlier.extend(reply)
    # Filters' verdicts and usage counts can come after the finish reason.
    trails = bool(completion.usage) or not (first.get("delta") or first.get("finish_reason"))
    repeats = bool(first.get("message")) and not (first.get("delta") or {}).get("content")
    return Chunk(
        "openai",
        response,
        completion.id,
        partial,
        with_role=tuple(
            [c.index or 0 for c in completion.choices if c.delta and c.delta.get("role")]
        ),
        trails=trails,
        usage_follows=True,
        repeats=repeats,
    )
