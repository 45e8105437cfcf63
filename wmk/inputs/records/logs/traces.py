"""Traces of calls: OpenTelemetry's GenAI conventions, and Langfuse's observations."""

import re
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs.document import Document
from wmk.inputs.records.calls import BLOCK_TYPES, TEXT_FIELDS, labelled, value_found
from wmk.inputs.records.deltas import deltas_found
from wmk.inputs.records.errors import failed_request, longest_text
from wmk.inputs.records.extracted import Fields, Found, first_object, joined_strings
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.record import Bundle
from wmk.inputs.records.repeated_keys import checked_object
from wmk.inputs.records.turns.chats import CHAT_FIELDS, Chat, chat_in
from wmk.inputs.records.turns.messages import add_message, is_call
from wmk.inputs.records.turns.reply import Reply

_OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion")
_INPUTS = ("gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages")
# Spans of other kinds have some of these too, so they are a reply only in a model call's.
_CALL_OUTPUTS = (
    *("ai.response.text", "ai.response.object", "langfuse.observation.output", "output.value"),
    "mlflow.spanOutputs",
)
_KINDS = (
    *("gen_ai.operation.name", "openinference.span.kind", "langfuse.observation.type"),
    *("llm.request.type", "mlflow.spanType"),
)
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id")
# OpenLLMetry and OpenInference give each field of each message an attribute of its own.
_FLAT_OUTPUT = re.compile(r"(?:gen_ai\.completion|llm\.output_messages)\.(\d+)\.(?:message\.)?(.+)")
_FLAT_INPUT = re.compile(r"(?:gen_ai\.prompt|llm\.input_messages)\.(\d+)\.(?:message\.)?(.+)")
_RESPONSE_MARKS = ("role", "choices", "candidates", "message", "object", "tool_calls")
_GENERATING = (
    *("chat", "text_completion", "generate_content"),
    *("completion", "generation", "llm", "chat_model"),
)
_OBSERVATIONS = (
    *("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
_NO_OUTPUT = caveat(
    "no_output", "The generation has no output: the reply was empty, or the tracer did not keep it."
)


class _Scope(msgspec.Struct):
    spans: list[Fields] = []
    logRecords: list[Fields] = []


class _Resource(msgspec.Struct):
    resource: Fields = {}
    scopeSpans: list[_Scope] = []
    scopeLogs: list[_Scope] = []


class _Span(msgspec.Struct):
    attributes: Fields | None = None
    events: list[Fields] = []
    status: Any = None
    body: Any = None


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type, and writes maps as lists."""
    if isinstance(value, list):
        if "key" in first_object(value):
            return checked_object([(str(p.get("key")), _plain(p.get("value"))) for p in value])
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (kind := next(iter(value))).endswith("Value"):
        nested = kind in ("arrayValue", "kvlistValue")
        return _plain(value[kind].get("values", [])) if nested else value[kind]
    return {name: _plain(child) for name, child in value.items()}


def otlp_export(record: Fields) -> Bundle:
    """Each span or log record, with its attributes and its resource's as objects."""
    listed = record.get("resourceSpans") or record.get("resourceLogs") or []
    spans = []
    for group in msgspec.convert(listed, list[_Resource]):
        resource = _plain(group.resource.get("attributes")) or {}
        for scope in group.scopeSpans + group.scopeLogs:
            for span in map(_plain, scope.spans + scope.logRecords):
                attributes = span.get("attributes") or {}
                spans.append({"resource": resource} | span | {"attributes": attributes})
    return Bundle(spans, _without_spans(record))


def _without_spans(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_spans, value))
    if not isinstance(value, dict):
        return value
    own = value.keys() - _Scope.__struct_fields__
    return {name: _without_spans(child) for name, child in value.items() if name in own}


def _flat_messages(attributes: Fields, pattern: re.Pattern[str]) -> list[Fields]:
    messages: dict[int, Fields] = {}
    for name, value in attributes.items():
        if match := pattern.fullmatch(name):
            message, field = messages.setdefault(int(match[1]), {"role": "assistant"}), match[2]
            if field.endswith("arguments"):
                message.setdefault("tool_calls", []).append({"arguments": value})
            elif field.endswith(".text"):
                kind = attributes.get(name.removesuffix("text") + "type")
                message.setdefault("parts", []).append({"type": kind, "text": value})
            elif "." not in field:
                message[field] = value
    return [messages[number] for number in sorted(messages)]


def _output_found(output: Any) -> Found:
    """A call's output as a tracer kept it: a response, messages, text, or parsed JSON."""
    value = decoded(output)
    if not first_object(value) and (joined := deltas_found(value)):
        return joined
    if first_object(value).keys() & {"parts", "finish_reason"} and "message" not in value[0]:
        value = [{"role": "assistant"} | message for message in value]
    is_message = isinstance(value, dict) and not value.keys().isdisjoint(_RESPONSE_MARKS)
    first = first_object(value)
    if turn := _turn_with_calls(value):
        value, is_message = turn, True
    if isinstance(value, str) or is_message or "role" in first or first.get("type") in BLOCK_TYPES:
        found = value_found(value)
        if found and found != ["other_records"]:
            return found
    # The model's own JSON, any field of which may be marked.
    return Reply([output if isinstance(output, str) else joined_strings(output)]).found()


def _turn_with_calls(output: Any) -> Fields | None:
    """Tracers keep a turn's tool calls bare, or one item of a response in place of its list."""
    if not isinstance(output, dict):
        first = first_object(output)
        is_bare = is_call(first) and "role" not in first and first.get("type") not in BLOCK_TYPES
        return {"role": "assistant", "content": output} if is_bare else None
    if "role" in output:
        return None
    if calls := output.get("tool_calls") or output.get("toolCalls"):
        return output | {"role": "assistant", "tool_calls": decoded(calls)}
    is_item = is_call(output) or (output.get("type") == "reasoning" and "summary" in output)
    return {"role": "assistant", "content": [output]} if is_item else None


def span(record: Fields) -> Found | None:
    attributes = record["attributes"]
    if not isinstance(attributes, dict):
        return None
    by_a_model = _is_model_call(record, attributes)
    if not (by_a_model or "resource" in record or any(n.startswith("gen_ai.") for n in attributes)):
        return None
    saved = msgspec.convert(record, _Span)
    for event in saved.events:
        if isinstance(event.get("attributes"), dict):
            attributes = event["attributes"] | attributes
    found = _span_output(record, saved, attributes)
    if not found and not record.keys().isdisjoint((*TEXT_FIELDS, *CHAT_FIELDS, "choices")):
        return None
    if not found:
        if not by_a_model:
            return ["other_records"]
        found = _call_output(saved, attributes)
    inputs = next((attributes[name] for name in _INPUTS if attributes.get(name)), None)
    if chat := Chat.of(inputs or _flat_messages(attributes, _FLAT_INPUT)):
        found = chat.before(found)
    context = record.get("context")
    span_id = context.get("span_id") if isinstance(context, dict) else None
    model = attributes.get("gen_ai.response.model") or attributes.get("gen_ai.request.model")
    return labelled(found, {"id": record.get("spanId", span_id), "model": model})


def _is_model_call(record: Fields, attributes: Fields) -> bool:
    """A span that gives no kind is one if it names a model, unless that only embeds or ranks."""
    if kinds := [str(attributes[name]).strip('"') for name in _KINDS if attributes.get(name)]:
        return any(kind.lower() in _GENERATING for kind in kinds)
    named = f"{record.get('name')} {attributes.get('ai.operationId')}".lower()
    return any(map(attributes.get, _MODELS)) and not ("embed" in named or "rank" in named)


def _call_output(saved: _Span, attributes: Fields) -> Found:
    output = next(filter(None, map(attributes.get, _CALL_OUTPUTS)), None)
    calls = decoded(attributes.get("ai.response.toolCalls"))
    found = _output_found(output) if output else []
    if first_object(calls):
        found += _output_found({"role": "assistant", "tool_calls": calls})
    return found or [Document(error=_no_output_error(saved.status, attributes).note)]


def _span_output(record: Fields, saved: _Span, attributes: Fields) -> Found:
    output = next((attributes[name] for name in _OUTPUTS if attributes.get(name)), None)
    if output := output or _flat_messages(attributes, _FLAT_OUTPUT):
        return _output_found(output)
    choices = [e.get("attributes") for e in saved.events if e.get("name") == "gen_ai.choice"]
    names = (record.get("eventName"), record.get("event_name"), attributes.get("event.name"))
    if "gen_ai.choice" in names:
        choices.append(decoded(saved.body))
    found: Found = []
    for index, choice in enumerate(msgspec.convert(choices, list[Fields])):
        reply, message = Reply(), decoded(choice.get("message"))
        add_message(reply, message if isinstance(message, dict) else {"content": message})
        found += reply.found(index)
    return found


def _no_output_error(status: Any, attributes: Fields) -> WmkError:
    message = status.get("message") if isinstance(status, dict) else None
    if cause := message or attributes.get("error.type"):
        return failed_request(cause)
    remedy = "have the tracer capture message content, or pass over such spans with --where"
    cause = "the span of a model call has no gen_ai.output.messages"
    return WmkError(Note("no_output", cause, remedy + longest_text(attributes)))


def is_observation(record: Fields) -> bool:
    return record.get("type") in _OBSERVATIONS and ("traceId" in record or "trace_id" in record)


def langfuse_page(record: Fields) -> Bundle | None:
    """A page of the API's results, or a trace with its observations."""
    name = "observations" if record.get("observations") else "data"
    if not is_observation(first_object(record.get(name))):
        return None
    observations = msgspec.convert(record[name], list[Fields])
    outputs = [observation.get("output") for observation in observations]
    # A trace's output is as a rule that of its last generation.
    repeated = {"output": None} if record.get("output") in outputs else {}
    return Bundle(observations, record | repeated | {name: None})


def observation(record: Fields) -> Found | None:
    if not is_observation(record):
        return None
    output = record.get("output")
    if record["type"] != "GENERATION":
        return ["other_records"]
    cause = record.get("statusMessage") or record.get("status_message")
    if output not in (None, {}, []):
        found = _output_found(output)
    elif cause or record.get("level") == "ERROR":
        found = [Document(error=failed_request(cause).note)]
    else:
        found = [Document("", notes=(_NO_OUTPUT,))]
    chat = chat_in({"input": record.get("input")})[1]
    return labelled(chat.before(found) if chat else found, record)
