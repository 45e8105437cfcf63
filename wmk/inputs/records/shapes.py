"""The shapes of record that have names of their own. A new one is a line in `_SHAPES`."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from wmk.core.notes import Note, caveat
from wmk.inputs.document import Document
from wmk.inputs.records import logs
from wmk.inputs.records.errors import failed_request, longest_text
from wmk.inputs.records.record import Fields, first_object, value_at
from wmk.inputs.records.table import (
    CHAT_FIELDS,
    CONTENT_FIELDS,
    MESSAGE,
    PROMPT,
    RECORD,
    TEXT_FIELDS,
    Table,
    is_not_the_models,
    role_of,
)

# What stands for a reply that was not found. None says that it may be there, in an unknown form.
Absence: TypeAlias = Document | Literal["no_output"] | None
_FAILED_STATUS = re.compile(r"failure|failed|error|[45]\d\d")
_NO_OUTPUT = caveat(
    "no_output", "The generation has no output: the reply was empty, or the tracer did not keep it."
)


class Shape(NamedTuple):
    table: Table = RECORD
    normalised: Callable[[Fields], Fields] | None = None
    without_reply: Callable[[Fields], Absence] | None = None
    own_names: Callable[[Fields], Table] | None = None  # that differ from record to record
    is_turn: bool = False  # the record is itself a message


def failure_in(record: Fields) -> Any:
    """What a call, or the response in it, says went wrong."""
    own = (record.get(name) for name in ("error", "error_str", "errorCode", "statusMessage"))
    bodies = (record.get(name) for name in (*TEXT_FIELDS, "result", "body"))
    inner = (failure_in(body) for body in bodies if isinstance(body, dict))
    statuses = map(str, (record.get("status"), record.get("status_code")))
    failed = (f"status {status}" for status in statuses if _FAILED_STATUS.fullmatch(status))
    return next(filter(None, (*own, *inner, *failed)), None)


def _failed(record: Fields, cause: Any = None) -> Document:
    return Document(error=failed_request(failure_in(record) or cause))


def _counted(record: Fields) -> Absence:
    return "no_output"


def _batch_row_without_reply(row: Fields) -> Absence:
    body = value_at(row, "response", "body") or value_at(row, "result", "message")
    has_body = body and isinstance(body, dict)
    return (
        None if has_body and not failure_in(row) else _failed(row, value_at(row, "result", "type"))
    )


def _invocation_without_reply(call: Fields) -> Absence:
    body = value_at(call, "output", "outputBodyJson")
    if body is None or failure_in(call):
        return _failed(call, "the log has no body, which may be in S3")
    return "no_output" if "embedding" in body or "embeddings" in body else None


def _generation_without_reply(call: Fields) -> Absence:
    if call.get("level") == "ERROR" or call.get("status_message") or failure_in(call):
        return _failed(call, call.get("status_message"))
    return None if call["output"] else Document("", notes=(_NO_OUTPUT,))


def _response_without_reply(body: Fields) -> Absence:
    if failure_in(body):
        return _failed(body)
    return None if body["output"] else Document("")


def _span_without_reply(span: Fields) -> Absence:
    if not logs.is_model_call(span):
        return "no_output"
    if cause := value_at(span, "status", "message") or span["attributes"].get("error.type"):
        return _failed(span, cause)
    cause = "the span of a model call has no gen_ai.output.messages"
    remedy = "have the tracer capture message content, or pass over such spans with --where"
    return Document(error=Note("no_output", cause, remedy + longest_text(span["attributes"])))


def _is_batch_row(row: Fields) -> bool:
    response, result = row.get("response"), row.get("result")
    return "body" in response if isinstance(response, dict) else bool(value_at(result, "type"))


def _is_run(record: Fields) -> bool:
    is_row = not record.keys().isdisjoint((*TEXT_FIELDS, *CHAT_FIELDS, "choices"))
    return not is_row and dict in (type(record.get("inputs")), type(record.get("outputs")))


def _is_message(record: Fields) -> bool:
    """Beside a text field, only an assistant's content is a message."""
    is_row = role_of(record) != "assistant" and not record.keys().isdisjoint(TEXT_FIELDS)
    return bool(record["role"]) and not (is_row or record.keys().isdisjoint(CONTENT_FIELDS))


def _are_texts(groups: Any) -> bool:
    return isinstance(groups, list) and set(map(type, logs.flat(groups))) == {str}


_NO_CALL = Shape({}, without_reply=_counted)
_STEPS = (*logs.INPUT_STEPS, "model_output", "thought", "function_call")
# For each: a field that its records have, what else tells them, and how they are read.
_SHAPES: tuple[tuple[str, Callable[[Fields], Any], Shape], ...] = (
    (  # lm-evaluation-harness
        "resps",
        lambda sample: _are_texts(sample["resps"]),
        Shape({"resps": "output"}, lambda s: s | {"resps": logs.flat(s["resps"])}),
    ),
    (  # Inspect, where graders and sub-agents write text that is not the sample's answer
        "epoch",
        lambda sample: (type(sample.get("output")), type(sample.get("messages"))) == (dict, list),
        Shape(
            {"messages": "output", "output": "output", "events": {"output": "history"}},
            logs.inspect_sample,
            without_reply=_failed,
        ),
    ),
    (  # ChatGPT's exports
        "mapping",
        lambda chat: (
            isinstance(chat["mapping"], dict)
            and "message" in first_object(list(chat["mapping"].values()))
        ),
        Shape(
            {"mapping": {logs.EVERY_NODE: {"message": "output"}}},
            logs.chatgpt_conversation,
            without_reply=_counted,
        ),
    ),
    (  # OpenTelemetry
        "attributes",
        logs.is_span,
        Shape(RECORD, logs.span, _span_without_reply, own_names=logs.span_table),
    ),
    (  # Langfuse
        "type",
        lambda call: call["type"] == "GENERATION" and logs.is_observation(call),
        Shape(
            {"input": "request", "output": "text"},
            logs.generation,
            without_reply=_generation_without_reply,
        ),
    ),
    ("type", logs.is_observation, _NO_CALL),
    (  # Bedrock's invocation logs
        "schemaType",
        lambda call: call["schemaType"] == "ModelInvocationLog",
        Shape(
            {"input": "request", "output": {"outputBodyJson": "output"}},
            logs.bedrock_invocation,
            without_reply=_invocation_without_reply,
        ),
    ),
    (  # LangSmith
        "run_type",
        lambda run: run["run_type"] == "llm" and _is_run(run),
        Shape(
            {"inputs": "request", "outputs": "output"},
            logs.langsmith_run,
            without_reply=lambda run: None if run["outputs"] else _failed(run),
        ),
    ),
    ("run_type", _is_run, _NO_CALL),
    (  # the batches of OpenAI, vLLM and Anthropic
        "custom_id",
        _is_batch_row,
        Shape(
            RECORD | {"response": {"body": "response"}, "result": {"message": "response"}},
            without_reply=_batch_row_without_reply,
        ),
    ),
    (  # OpenAI's Responses API
        "output",
        lambda body: body.get("object") == "response",
        Shape(without_reply=_response_without_reply),
    ),
    (  # Gemini
        "promptFeedback",
        lambda body: value_at(body, "promptFeedback", "blockReason"),
        Shape(
            without_reply=lambda body: _failed(
                body, f"the prompt was blocked: {body['promptFeedback']['blockReason']}"
            )
        ),
    ),
    (  # Gemini's Interactions API
        "steps",
        lambda body: first_object(body["steps"]).get("type") in _STEPS,
        Shape(RECORD | {"steps": "request"}, logs.interaction),
    ),
    (  # llama.cpp
        "stop",
        lambda body: (type(body["stop"]), type(body.get("content"))) == (bool, str),
        Shape(RECORD, logs.llama_cpp_completion),
    ),
    (  # an SGLang server with no tokenizer
        "output_ids",
        lambda body: "meta_info" in body and body["output_ids"] and not body.get("text"),
        Shape(RECORD | {"output_ids": "ids"}),
    ),
    (
        "role",
        lambda turn: is_not_the_models(turn) and _is_message(turn),
        Shape(RECORD | PROMPT, without_reply=_counted),
    ),
    # Anthropic's response, and what traces keep of any maker's
    ("role", _is_message, Shape(RECORD | MESSAGE, is_turn=True)),
)
SHAPE_FIELDS = frozenset(field for field, _, _ in _SHAPES)
NAMES_IN_SHAPES = frozenset(name for _, _, shape in _SHAPES for name in shape.table)
_COMMON = Shape()


def shape_of(record: Fields) -> Shape:
    for field, tells, shape in () if SHAPE_FIELDS.isdisjoint(record) else _SHAPES:
        if field in record and tells(record):
            return shape
    return _COMMON
