"""Any record: a known log's, or else a call or a row of text."""

from collections.abc import Callable
from typing import Any

import msgspec

from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.document import Document
from wmk.inputs.records import calls
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.calls import TEXT_FIELDS
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import NO_REPLY, Fields, Found
from wmk.inputs.records.literals import LIST_STARTS
from wmk.inputs.records.logs import bedrock, chatgpt, evaluations, langsmith, traces
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.inputs.records.raw_streams import BODY_STARTS
from wmk.inputs.records.record import Bundle
from wmk.inputs.records.turns.chats import CHAT_FIELDS, REQUEST_FIELDS, Chat, nested_requests
from wmk.inputs.records.turns.messages import PART_FIELDS
from wmk.inputs.records.turns.reasoning_tags import may_hold_reasoning

# What one record can raise, which must spoil no other.
RECORD_ERRORS = (
    msgspec.ValidationError,
    ValueError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)
_LOGS: dict[str, Callable[[Fields], Found | None]] = {
    "resps": evaluations.harness_sample,
    "epoch": evaluations.inspect_sample,
    "mapping": chatgpt.conversation,
    "attributes": traces.span,
    "type": traces.observation,
    "schemaType": bedrock.invocation,
    "run_type": langsmith.run,
}
_PRINTED_STARTS = (*BODY_STARTS, *LIST_STARTS)
_BUNDLES = frozenset({"resourceSpans", "resourceLogs", "samples", "observations", "data"})
# The fields that decide how a record is read, and then those that only describe it.
_SHAPE_FIELDS = frozenset(
    {
        *(*TEXT_FIELDS, *CHAT_FIELDS, *PART_FIELDS, *apis.RESPONSE_FIELDS),
        *(*apis.CHUNK_FIELDS, *_LOGS, *_BUNDLES, "custom_id", "logprobs", "error"),
    }
) - {"metadata"}  # which tells only where it is alone
KNOWN_FIELDS = _SHAPE_FIELDS | {
    *(*REQUEST_FIELDS, *calls.REPLY_FIELDS, "token_ids", "id", "doc_id", "model"),
    *("tokenizer", "usage", "content", "status", "request_id", "finished", "object"),
}


def plain_row(record: Fields) -> Document | None:
    """A short cut for the commonest record: one text, and no other field that a shape reads."""
    if "choices" in record:
        return None
    text = None
    for name, value in record.items():
        if name in _SHAPE_FIELDS:
            if text is not None or type(value) is not str or name not in TEXT_FIELDS:
                return None
            text = value
        elif type(value) is str:
            if len(value) >= SHORTEST_PROSE and value[0] in "[{":
                return None
        elif type(value) in (dict, list) and (name in REQUEST_FIELDS or nested_requests(value)):
            return None
    # It may be a response's body kept as a string, or have reasoning in tags.
    if not text or text.startswith(_PRINTED_STARTS) or may_hold_reasoning(text):
        return None
    document = Document(text, id=record.get("id"))
    if len(record) > 2 or "id" not in record:
        if (ids := record.get("token_ids")) is not None and len(ids := as_token_ids(ids)):
            document.token_ids = ids
        model, prompt = record.get("tokenizer") or record.get("model"), record.get("prompt")
        document.model = model if type(model) is str else None
        document.prompt = prompt if type(prompt) is str else None
    return document


def bundle_of(record: Fields) -> Bundle | None:
    """The spans, samples or observations of a record that holds many."""
    if _BUNDLES.isdisjoint(record):
        return None
    if "resourceSpans" in record or "resourceLogs" in record:
        return traces.otlp_export(record)
    return evaluations.inspect_log(record) or traces.langfuse_page(record)


def record_found(record: Any) -> Found | None:
    """None for a record of no known shape. Raises WmkError for a call that gave no reply."""
    if not isinstance(record, dict):
        if (found := calls.value_found(record)) is None:
            return None
        chat = Chat.of(record) if isinstance(record, list) else None
        return [*found, NO_REPLY] if chat and chat.awaits_reply else found
    for field, shape in _LOGS.items() if not _LOGS.keys().isdisjoint(record) else ():
        if field in record and (found := shape(record)) is not None:
            return found
    if (found := calls.call_found(record)) is not None:
        return found
    if error := record.get("error") or record.get("error_str"):
        raise failed_request(error)
    if nulls := [name for name in TEXT_FIELDS if record.get(name, "") is None]:
        raise WmkError(
            Note("no_text", f"its {nulls[0]} is null", "remove the record, or name another --field")
        )
    return None


def is_record(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    try:
        if apis.chunk_of(value) or bundle_of(value):
            return True
        if (found := record_found(value)) is not None:
            return any(item != "other_records" for item in found)
    except RECORD_ERRORS:
        if isinstance(value.get("error"), dict):
            return "message" in value["error"]  # what a refused request leaves in its file
        if value.get("error") and not value.keys().isdisjoint(REQUEST_FIELDS):
            return True  # a failed call, whose prompt must not pass for its reply
    return bool(value.keys() & {"custom_id", "token_ids", "choices"})
