"""LangSmith's runs."""

from typing import Any

import msgspec

from wmk.inputs.records.calls import TEXT_FIELDS, labelled, value_found
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Fields, Found
from wmk.inputs.records.turns.chats import CHAT_FIELDS, Chat
from wmk.inputs.records.turns.messages import add_message
from wmk.inputs.records.turns.reply import Reply, Response


class Run(msgspec.Struct):
    inputs: Fields | None = None
    outputs: Fields | None = None
    error: Any = None


def _flat(listed: Any) -> list[Fields]:
    """LangChain keeps a list for each prompt of a batch."""
    groups = msgspec.convert(listed or [], list[list[Fields] | Fields])
    return [item for group in groups for item in (group if isinstance(group, list) else [group])]


def _message(saved: Fields) -> Fields:
    """LangChain writes a message as the arguments of its class."""
    message: Fields = saved["kwargs"] if "lc" in saved and "kwargs" in saved else saved
    extra = message.get("additional_kwargs") or {}
    return {name: value for fields in (extra, message) for name, value in fields.items() if value}


def _generation(saved: Fields) -> Reply:
    reply = Reply()
    add_message(reply, _message(saved.get("message") or {"content": saved.get("text")}))
    return reply


def run(record: Fields) -> Found | None:
    is_row = not record.keys().isdisjoint((*TEXT_FIELDS, *CHAT_FIELDS, "choices"))
    if is_row or dict not in (type(record.get("inputs")), type(record.get("outputs"))):
        return None
    if record["run_type"] != "llm":
        return ["other_records"]
    saved = msgspec.convert(record, Run)
    if not saved.outputs:
        raise failed_request(saved.error)
    if generations := _flat(saved.outputs.get("generations")):
        found: Found | None = Response(dict(enumerate(map(_generation, generations)))).found()
    else:  # the SDK's wrappers keep the API's own response
        found = value_found(saved.outputs)
    if found is None:
        return None
    chat = Chat.of(list(map(_message, _flat((saved.inputs or {}).get("messages")))))
    return labelled(chat.before(found) if chat else found, {"id": record.get("id")})
