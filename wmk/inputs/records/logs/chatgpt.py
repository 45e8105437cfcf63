"""A conversation of a ChatGPT export: a tree of messages, of which every branch is read."""

from typing import Any

import msgspec

from wmk.inputs.records.extracted import Fields, Found, documents_in, first_object, joined_strings
from wmk.inputs.records.turns.messages import add_block
from wmk.inputs.records.turns.reply import Reply

_NOT_COMPLETIONS = ("reasoning_recap", "model_editable_context")


class Author(msgspec.Struct):
    role: str


class Message(msgspec.Struct):
    author: Author
    content: Fields
    recipient: str | None = None
    channel: str | None = None
    metadata: Fields | None = None


class Node(msgspec.Struct):
    message: Message | None = None


def _reply(message: Message) -> Reply:
    content, reply = message.content, Reply(may_lack_answer=True)
    if "thoughts" in content:
        add_block(reply, {"type": "reasoning", "content": content["thoughts"]})
        return reply
    parts: list[Any] = content.get("parts") or [content.get("text") or ""]
    text = "".join(part if isinstance(part, str) else part.get("text") or "" for part in parts)
    if "parts" not in content and "text" not in content:
        text = joined_strings({n: value for n, value in content.items() if n != "content_type"})
    if message.recipient not in (None, "all"):
        reply.add_call(text)
    else:
        (reply.reasoning if message.channel == "analysis" else reply.answer).append(text)
    return reply


def conversation(record: Fields) -> Found | None:
    mapping = record["mapping"]
    if not isinstance(mapping, dict) or "message" not in first_object(list(mapping.values())):
        return None
    nodes = msgspec.convert(mapping, dict[str, Node]).values()
    found: Found = []
    for index, message in enumerate(node.message for node in nodes if node.message):
        by_the_model = message.author.role not in ("user", "system", "tool")
        if by_the_model and message.content.get("content_type") not in _NOT_COMPLETIONS:
            own = _reply(message).found(index)
            model = (message.metadata or {}).get("model_slug")
            for document in documents_in(own):
                document.id = record.get("conversation_id") or record.get("id")
                document.model = model if isinstance(model, str) else None
            found += own
    return found or ["other_records"]
