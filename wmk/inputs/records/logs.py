"""Normalisers, which put what tracers and other tools keep of a call into the common forms."""

import hashlib
import re
from typing import Any, NamedTuple

import msgspec

from wmk.core.errors import WmkError
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.leaves import joined_strings
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.prose import joined_pieces
from wmk.inputs.records.record import Fields, first_object, value_at
from wmk.inputs.records.repeated_keys import checked_object
from wmk.inputs.records.table import Table, are_blocks, is_call, is_response, leading_to

_INPUTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
_OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
# Spans of other kinds have some of these too, so they are a reply only in a model call's.
_CALL_OUTPUTS = (
    *("ai.response.text", "ai.response.object", "langfuse.observation.output", "output.value"),
    "mlflow.spanOutputs",
)
_KINDS = (
    *("gen_ai.operation.name", "openinference.span.kind", "langfuse.observation.type"),
    *("llm.request.type", "mlflow.spanType"),
)
_GENERATING = re.compile("chat|chat_model|(text_)?completion|generate_content|generation|llm")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id")
# OpenLLMetry and OpenInference give each field of each message an attribute of its own.
_FLAT_FIELD = re.compile(
    r"(gen_ai\.(?:prompt|completion)|llm\.(?:in|out)put_messages)\.(\d+)\.(?:message\.)?"
    r"([^.]+|.+arguments|.+\.text)"
)
_OBSERVATIONS = (
    *("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
EVERY_NODE = "0"  # a number, so that paths show it as JMESPath's `*`
_ATTACHMENT = "attachment://"
INPUT_STEPS = ("user_input", "system_input")
BUNDLE_FIELDS = frozenset({"resourceSpans", "resourceLogs", "samples", "observations", "data"})


class Bundle(NamedTuple):
    """A record that holds many, each a record of its own."""

    records: list[Fields]
    rest: Any  # all else that it holds
    shared: Fields | None = None  # what expressions see beside each record's own fields


def bundle_of(record: Any) -> Bundle | None:
    """An OTLP export, an Inspect log, or a page or a trace of Langfuse's."""
    if type(record) is not dict or BUNDLE_FIELDS.isdisjoint(record):
        return None
    if "resourceSpans" in record or "resourceLogs" in record:
        spans: list[Fields] = []
        return Bundle(spans, _without_spans(record, {}, spans))
    if isinstance(record.get("eval"), dict) and first_object(record.get("samples")):
        return Bundle(record["samples"], record | {"samples": None}, {"eval": record["eval"]})
    name = "observations" if record.get("observations") else "data"
    if not is_observation(first_object(record.get(name))):
        return None
    # A trace's output is as a rule that of its last generation.
    is_repeated = any(record.get("output") == each.get("output") for each in record[name])
    return Bundle(record[name], record | {name: None} | ({"output": None} if is_repeated else {}))


def _without_spans(value: Any, resource: Fields, spans: list[Fields]) -> Any:
    """Moves each span or log record to `spans`, with its attributes and resource as objects."""
    if isinstance(value, list):
        return [_without_spans(item, resource, spans) for item in value]
    if not isinstance(value, dict):
        return value
    resource = _unwrapped(value_at(value, "resource", "attributes")) or resource
    rest = dict(value)
    for span in map(_unwrapped, rest.pop("spans", []) + rest.pop("logRecords", [])):
        spans.append({"resource": resource} | span | {"attributes": span.get("attributes") or {}})
    return {name: _without_spans(child, resource, spans) for name, child in rest.items()}


def _unwrapped(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type, and writes maps as lists."""
    if isinstance(value, list):
        if "key" in first_object(value):
            return checked_object([(str(p.get("key")), _unwrapped(p.get("value"))) for p in value])
        return list(map(_unwrapped, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (kind := next(iter(value))).endswith("Value"):
        nested = kind in ("arrayValue", "kvlistValue")
        return _unwrapped(value[kind].get("values", [])) if nested else value[kind]
    return {name: _unwrapped(child) for name, child in value.items()}


def is_span(record: Fields) -> bool:
    return isinstance(attributes := record["attributes"], dict) and (
        "resource" in record
        or any(name.startswith("gen_ai.") for name in attributes)
        or is_model_call(record)
    )


def is_model_call(span: Fields) -> bool:
    """A span that gives no kind is one if it names a model, unless that only embeds or ranks."""
    attributes = span["attributes"]
    if kinds := [str(attributes[name]).strip('"') for name in _KINDS if attributes.get(name)]:
        return any(_GENERATING.fullmatch(kind.lower()) for kind in kinds)
    named = f"{span.get('name')} {attributes.get('ai.operationId')}".lower()
    return any(map(attributes.get, _MODELS)) and not ("embed" in named or "rank" in named)


def span(record: Fields) -> Fields:
    """With its events' attributes as its own, its messages whole, and its choices listed."""
    events = msgspec.convert(record.get("events") or [], list[Fields])
    attributes = record["attributes"]
    for event in events:
        attributes = (event.get("attributes") or {}) | attributes
    attributes = _with_whole_messages(attributes)
    choices = [event.get("attributes") for event in events if event.get("name") == "gen_ai.choice"]
    names = (record.get("eventName"), record.get("event_name"), attributes.get("event.name"))
    choices += [decoded(record.get("body"))] if "gen_ai.choice" in names else []
    record = record | {"attributes": attributes}
    if choices and not any(map(attributes.get, _OUTPUTS)):
        messages = [decoded(value_at(choice, "message")) for choice in choices]
        record["choices"] = [
            {"message": m if type(m) is dict else {"content": m}} for m in messages
        ]
    elif name := _output_attribute(record):
        attributes[name] = traced_output(attributes[name])
    identifier = record.get("spanId") or value_at(record, "context", "span_id") or record.get("id")
    model = attributes.get("gen_ai.response.model") or attributes.get("gen_ai.request.model")
    return record | {"id": identifier, "model": model}


def _output_attribute(span: Fields) -> str:
    """Tracers keep a call's output under several names, of which the first is the clearest."""
    names = _OUTPUTS + _CALL_OUTPUTS * (is_model_call(span) and "choices" not in span)
    return next(filter(span["attributes"].get, names), "")


def span_table(span: Fields) -> Table:
    outputs: Table = {_output_attribute(span): "text", "ai.response.toolCalls": "call"}
    return {"attributes": leading_to("request", *_INPUTS) | outputs}


def _with_whole_messages(attributes: Fields) -> Fields:
    rest: Fields = {}
    chats: dict[str, dict[int, Fields]] = {}
    for name, value in attributes.items():
        if not (match := _FLAT_FIELD.fullmatch(name)):
            rest[name] = value
            continue
        message = chats.setdefault(match[1], {}).setdefault(int(match[2]), {"role": "assistant"})
        if name.endswith("arguments"):
            message.setdefault("tool_calls", []).append({"arguments": value})
        elif "." in match[3]:
            kind = attributes.get(name.removesuffix("text") + "type")
            message.setdefault("parts", []).append({"type": kind, "text": value})
        else:
            message[match[3]] = value
    for name, chat in chats.items():
        rest[f"{name}.*" if name in rest else name] = [chat[number] for number in sorted(chat)]
    return rest


def traced_output(output: Any) -> Any:
    """A tracer keeps a response, messages, bare tool calls, text, or the model's own JSON."""
    value = decoded(output)
    first = first_object(value)
    if isinstance(value, str) or is_response(value) or joined_pieces(output):
        return value
    if first.keys() & {"role", "parts", "finish_reason"} and "message" not in first:
        return [{"role": "assistant"} | message for message in value]
    if first and are_blocks(value):
        return value
    if isinstance(value, dict) and (calls := value.get("tool_calls") or value.get("toolCalls")):
        return value | {"role": "assistant", "tool_calls": decoded(calls), "toolCalls": None}
    item = value if isinstance(value, dict) else {}
    if is_call(item) or (item.get("type") == "reasoning" and "summary" in item):
        return {"role": "assistant", "content": value}
    return output if isinstance(output, str) else joined_strings(output)


def is_observation(record: Fields) -> bool:
    return record.get("type") in _OBSERVATIONS and ("traceId" in record or "trace_id" in record)


def generation(record: Fields) -> Fields:
    """Langfuse's."""
    output = record.get("output")
    return record | {"output": None if output in (None, {}, []) else traced_output(output)}


def flat(groups: Any) -> list[Any]:
    """LangChain and lm-evaluation-harness keep a list for each prompt of a batch."""
    return [item for group in groups for item in (group if isinstance(group, list) else [group])]


def langsmith_run(record: Fields) -> Fields:
    inputs, outputs = record.get("inputs") or {}, record.get("outputs") or {}
    if messages := inputs.get("messages"):
        inputs = inputs | {"messages": list(map(_langchain_message, flat(messages)))}
    if generations := flat(outputs.get("generations") or []):
        choices = [
            each | {"message": _langchain_message(each.get("message") or {})}
            for each in generations
        ]
        outputs = outputs | {"generations": None, "choices": choices}
    return record | {"inputs": inputs, "outputs": outputs}


def _langchain_message(saved: Fields) -> Fields:
    """LangChain writes a message as the arguments of its class."""
    message = saved | {"kwargs": None} | (saved.get("kwargs") or {})
    extra = message.get("additional_kwargs") or {}
    return extra | {name: value for name, value in message.items() if value}


def harness_sample_digest(record: Any) -> bytes | None:
    """The same for each of a sample's copies, of which there is one for each filter."""
    if type(record) is not dict or "resps" not in record or "doc_id" not in record:
        return None
    # Files of several tasks reuse ids, so the responses must match too.
    sample = ascii((record["doc_id"], record["resps"]))
    return hashlib.blake2b(sample.encode(), digest_size=16).digest()


def inspect_sample(record: Fields) -> Fields:
    """Inspect keeps a long text once, and refers to it. A sample's own turns are read first."""
    attachments = record.get("attachments") or {}

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            if (text := attachments.get(value.removeprefix(_ATTACHMENT))) is None:
                raise WmkError(failed_request("the log lacks an attachment that holds its text"))
            return text
        if isinstance(value, dict):
            return {name: resolved(child) for name, child in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    own = {name: resolved(record[name]) for name in ("messages", "output")}
    events = [e | {"output": resolved(e.get("output"))} for e in record.get("events") or []]
    rest = {name: value for name, value in record.items() if name not in (*own, "events")}
    return own | rest | {"events": events, "model": record["output"].get("model")}


def chatgpt_conversation(record: Fields) -> Fields:
    """An export has a tree of messages, of which every branch is read."""
    messages = [node["message"] for node in record["mapping"].values() if node.get("message")]
    turns = [message | {"role": value_at(message, "author", "role")} for message in messages]
    models = filter(None, (value_at(turn, "metadata", "model_slug") for turn in reversed(turns)))
    nodes = {name: node | {"message": None} for name, node in record["mapping"].items()}
    nodes[EVERY_NODE] = {"message": turns}
    return record | {"mapping": nodes, "model": next(models, None)}


def bedrock_invocation(record: Fields) -> Fields:
    """Llama's body has a name of its own for the text."""
    text = value_at(record, "output", "outputBodyJson", "generation")
    return record if text is None else record | {"output": {"outputBodyJson": text}}


def llama_cpp_completion(body: Fields) -> Fields:
    choice = {"index": body.get("index"), "text": body["content"], "token_ids": body.get("tokens")}
    return body | {"content": None, "choices": [choice]}


def interaction(record: Fields) -> Fields:
    """Gemini's, whose steps after the last input are one turn."""
    steps = record["steps"]
    asked = max(
        (n + 1 for n, step in enumerate(steps) if step.get("type") in INPUT_STEPS), default=0
    )
    earlier = [
        step | {"role": "user"} if step.get("type") in INPUT_STEPS else step for step in steps
    ]
    return record | {"steps": earlier[:asked], "message": {"content": steps[asked:]}}
