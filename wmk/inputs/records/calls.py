"""A logged call: a reply under one of the usual names, perhaps beside its request."""

import re
from collections.abc import Collection
from typing import Any

from wmk.core.batch import as_token_ids
from wmk.core.notes import caveat
from wmk.inputs.document import Document
from wmk.inputs.records.apis import openai
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.deltas import deltas_found
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import (
    NO_REPLY,
    Fields,
    Found,
    documents_in,
    first_object,
    text_of,
)
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.prose import joined_pieces
from wmk.inputs.records.raw_streams import streamed_body
from wmk.inputs.records.turns.chats import (
    CHAT_FIELDS,
    REQUEST_FIELDS,
    Chat,
    as_history,
    chat_in,
    nested_requests,
    role_of,
)
from wmk.inputs.records.turns.messages import PART_FIELDS, REASONING_FIELDS, add_message
from wmk.inputs.records.turns.reply import Reply, sampled_logprobs, saved_logprobs

TEXT_FIELDS = ("text", "completion", "output", "response", "generated_text")
# Too vague to be read in any record, but a request that awaits its reply gives them a meaning.
REPLY_FIELDS = ("reply", "answer", "result", "response_body", "output_text", "model_response")
_TELLING_FIELDS = frozenset(
    {
        *(*TEXT_FIELDS, *CHAT_FIELDS, *REQUEST_FIELDS, *REPLY_FIELDS, *PART_FIELDS),
        *(*apis.RESPONSE_FIELDS, "custom_id", "token_ids", "logprobs"),
        *("error", "error_str", "status"),
    }
)
BLOCK_TYPES = ("text", "thinking", "reasoning", "tool_use", "function_call", "message")
_SETTING = re.compile(r"[\w-]*", re.ASCII)
_ENDING = re.compile(
    '"(?:finish_reason|stop_reason|finishReason|done_reason)"|"object": ?"response"'
)
_LISTED_REPLY = re.compile(rf'"(?:{"|".join(TEXT_FIELDS)})": ?\[')


def record_id(record: Any) -> Any:
    if not isinstance(record, dict):
        return None
    if "custom_id" in record:
        return record["custom_id"]
    return record.get("doc_id") if "resps" in record else record.get("id")


def labelled(found: Found, record: Fields) -> Found:
    """Give the documents the record's own id, model and prompt."""
    identifier, model = record_id(record), record.get("tokenizer") or record.get("model")
    prompt = record.get("prompt")
    if not isinstance(prompt, str | None):
        chat = Chat.of(prompt)
        prompt = chat.prompt if chat else None
    for document in documents_in(found):
        document.id = document.id if identifier is None else identifier
        document.model = model if isinstance(model, str) else document.model
        document.prompt = document.prompt or prompt
    return found


def call_found(record: Fields) -> Found | None:
    if len(telling := _TELLING_FIELDS.intersection(record)) == 1:
        (field,) = telling
        if found := _found_in_one_field(record, field):
            return labelled(_with_nested_history(found, record, telling), record)
    return _found_in_several_fields(record)


def _found_in_one_field(record: Fields, field: str) -> Found | None:
    """A short cut for a bare completion or a bare chat, with no other field to weigh."""
    if field == "choices":
        return openai.whole(record)
    chat = Chat.of(record[field]) if field in CHAT_FIELDS else None
    return chat.found() if chat and not chat.awaits_reply else None


def _found_in_several_fields(record: Fields) -> Found | None:
    if (batched := _batch_row(record)) is not None:
        return labelled(batched, record)
    chat_field, chat = chat_in(record)
    parts = _part_fields(record)
    read = {chat_field or "", *parts}
    names = _reply_fields(record, chat, read)
    reply = _reply(record, names, read)
    if parts and (reply or "tool_calls" in parts):
        reply = _with_parts(reply, parts)
    if "token_ids" in record or "logprobs" in record:
        reply = _with_saved_tokens(reply, record)
    if chat and not reply and _is_only_a_chat(record, chat, chat_field):
        found = _with_parts(chat.found(), parts)
        found += [NO_REPLY] if found and chat.awaits_reply else []
    elif chat and not reply:
        error = _failure(record, names)
        unknown_reply = not error and (chat_field not in CHAT_FIELDS or any(map(record.get, names)))
        found = [] if unknown_reply else chat.before([Document(error=failed_request(error).note)])
    else:
        found = chat.before(reply) if chat else reply
    if found:
        return labelled(_with_nested_history(found, record, read), record)
    lowered = {name.strip().lower(): value for name, value in record.items()}
    return call_found(lowered) if lowered.keys() != record.keys() else None


def _with_nested_history(found: Found, record: Fields, read: Collection[str]) -> Found:
    """A gateway may keep its request under any name, and may keep it twice."""
    chats = []
    for name, value in record.items():
        if type(value) is dict:
            if name not in read and name != "usage":  # which is in nearly every response
                chats += nested_requests(value)
        elif type(value) is str and value[:1] == "{" and name not in read:
            chats += nested_requests(decoded(value))
    if not chats:
        return found
    seen = {text_of(item).strip() for item in found}
    turns = [turn for chat in chats for turn in as_history(chat.found())]
    return found + [turn for turn in turns if text_of(turn).strip() not in seen]


def _typed_deltas_found(blocks: Any) -> Found | None:
    """Deltas may be typed as a message's blocks are. A tool call or a message has more inside."""
    is_flat = isinstance(blocks, list) and all(
        isinstance(block, dict) and {dict, list}.isdisjoint(map(type, block.values()))
        for block in blocks
    )
    return deltas_found(blocks) if is_flat else None


def _batch_row(record: Fields) -> Found | None:
    """OpenAI's and vLLM's batches, and Anthropic's."""
    if "custom_id" not in record:
        return None
    response, result = record.get("response"), record.get("result")
    if isinstance(response, dict) and "body" in response:
        body, error = response["body"], record.get("error")
    elif isinstance(result, dict) and "type" in result:
        body, error = result.get("message"), result.get("error") or result["type"]
    elif response is None and record.get("error"):
        body, error = None, record["error"]
    else:
        return None
    if not isinstance(body, dict) or not body:
        raise failed_request(error)
    found = call_found(body)
    if found is None and body.get("error"):
        raise failed_request(body["error"])
    chat = chat_in(record)[1]
    return chat.before(found) if chat and found else found


def _reply_fields(record: Fields, chat: Chat | None, read: set[str]) -> list[str]:
    names = [name for name in TEXT_FIELDS if name in record]
    if chat is None:
        return names
    if isinstance(text := record.get("text"), str):
        # Data sets keep the whole chat again as `text`.
        said = [turn["content"] for turn in chat.prompt if turn["role"] == "assistant"]
        repeats = any(content.strip() in text for content in said if content.strip())
        if repeats or (said and not chat.awaits_reply):
            names.remove("text")
            read.update(["text"] if repeats else [])
    if not names and chat.awaits_reply:
        bodies = [n for n, v in record.items() if n not in read and _is_body(v)]
        return bodies or [name for name in REPLY_FIELDS if name in record][:1]
    return names


def _is_body(value: Any) -> bool:
    return apis.is_response(value) or bool(streamed_body(value))


def _is_only_a_chat(record: Fields, chat: Chat, chat_field: str | None) -> bool:
    """Whether there never was a reply to log. A table's unused columns are null."""
    slots = [record[n] for n in (*TEXT_FIELDS[1:], *REPLY_FIELDS, "choices") if n in record]
    lacks_reply = bool(slots) if chat.awaits_reply else {} in slots
    return chat_field in CHAT_FIELDS and not lacks_reply and not _failure(record, [])


def _failure(record: Fields, names: list[str]) -> Any:
    replies = [record[name] for name in names if isinstance(record[name], dict)]
    errors = [record.get("error"), record.get("error_str"), *(r.get("error") for r in replies)]
    failed = record.get("status") in ("failure", "failed", "error")
    return next(filter(None, errors), record.get("status") if failed else None)


def _reply(record: Fields, names: list[str], read: set[str]) -> Found:
    """All that the record has of a reply, each text once. Adds the fields it reads to `read`."""
    api_field, found = apis.whole_response(record)
    if names and (
        found == ["other_records"] or (api_field == "role" and role_of(record) != "assistant")
    ):
        api_field, found = None, []
    if api_field == "output":
        found = _typed_deltas_found(record["output"]) or found
    if api_field:
        read.update([api_field], record if api_field == "role" else [])
    if api_field in ("choices", "output"):  # beside these, `text` is a prompt or a setting
        names = [name for name in names if name not in ("text", api_field)]
    for name in sorted(names, key=lambda name: not isinstance(record[name], str)):
        value = record[name]
        is_label = found and isinstance(value, list) and dict not in map(type, value)
        if not is_label and (more := _text_or_response(name, value)) is not None:
            read.add(name)
            found = _with_new(found, more, name)
    failed = not (api_field or any(map(_has_content, found))) and _failure(record, [])
    return [] if failed else found


def _has_content(item: Any) -> bool:
    if isinstance(item, Document):
        return bool(item.text) or item.token_ids is not None
    return isinstance(item, str)


def _with_new(found: Found, more: Found, name: str) -> Found:
    if not any(map(_has_content, found)):
        return more if any(map(_has_content, more)) or not found else found
    seen = {(document.text or "").strip() for document in documents_in(found)} | {""}
    new = [m for m in more if not isinstance(m, Document) or (m.text or "").strip() not in seen]
    for document in documents_in(new):
        said = f"This is the field {name}, one of several with text."
        document.notes += (caveat("several_fields", said, "see --field"),)
    return found + new


def _part_fields(record: Fields) -> Fields:
    """Reasoning and tool calls beside the text. These names also hold settings, such as "high"."""
    parts: Fields = {}
    for name in record.keys() & PART_FIELDS:
        value = decoded(record[name]) if name not in REASONING_FIELDS else record[name]
        if name in REASONING_FIELDS:
            if isinstance(value, list) or (
                isinstance(value, str) and not _SETTING.fullmatch(value)
            ):
                parts[name] = value
        elif first_object(value if name == "tool_calls" else [value]):
            parts[name] = value
    return parts


def _with_parts(found: Found, parts: Fields) -> Found:
    reply = Reply(may_lack_answer=True)
    add_message(reply, parts)
    seen = {item.text if isinstance(item, Document) else item for item in found}
    more = reply.found()
    return found + [m for m in more if (m.text if isinstance(m, Document) else m) not in seen]


def _with_saved_tokens(found: Found, record: Fields) -> Found:
    ids = None if record.get("token_ids") is None else as_token_ids(record["token_ids"])
    documents = documents_in(found)
    if any(document.part != "answer" for document in documents):
        return found  # the ids and logprobs cover the other parts too
    if first_object(record.get("choices")):
        return found  # each choice has its own
    if ids is not None and not (documents and documents[0].index is None):
        documents.insert(0, Document())
        found = [documents[0], *found]
    if not documents or documents[0].index is not None:
        return found
    first = documents[0]
    if ids is not None and (len(ids) or not first.text):
        first.token_ids = ids
    if isinstance(positions := record.get("logprobs"), list):
        first.logprobs = saved_logprobs(sampled_logprobs(positions))
    return found


def _text_or_response(name: str, value: Any) -> Found | None:
    """A gateway may keep the response's body as a string: its JSON, or its stream."""
    may_be_json = isinstance(value, str) and name != "text" and value.startswith(("{", "["))
    if may_be_json and is_logged_call(value):
        return streamed_body(value) or value_found(decoded(value)) or value_found(value)
    return value_found(value)


def is_logged_call(saved: str) -> bool:
    """As opposed to JSON that a model wrote: it says why it ended, or has its reply in pieces."""
    if _ENDING.search(saved):
        return True
    call = decoded(saved) if _LISTED_REPLY.search(saved) else None
    return isinstance(call, dict) and any(joined_pieces(call.get(name)) for name in TEXT_FIELDS)


def value_found(value: Any) -> Found | None:
    """A value that is known to be the model's: text, ids, a response, or a list of those."""
    if isinstance(value, str):
        return streamed_body(value) or deltas_found(value) or Reply([value]).found()
    if isinstance(value, dict):
        return call_found(value)
    if not isinstance(value, list) or not value:
        return None
    if not first_object(value) and (joined := streamed_body(value) or deltas_found(value)):
        return joined
    if all(isinstance(item, str) for item in value):
        return [item for index, text in enumerate(value) for item in Reply([text]).found(index)]
    if all(type(item) is int for item in value):
        return [Document(None, as_token_ids(value))]
    if chat := Chat.of(value):
        return chat.found() or None
    if first_object(value).get("type") in BLOCK_TYPES:
        return _typed_deltas_found(value) or apis.whole_response({"output": value})[1]
    if joined := streamed_body(value) or deltas_found(value):
        return joined
    each = [value_found(item) for item in value if item is not None]
    return None if None in each else [item for found in each for item in found or []] or None
