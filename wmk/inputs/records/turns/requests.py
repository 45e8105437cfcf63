"""The request that a record keeps beside its reply."""

from typing import Any

from wmk.inputs.records.extracted import Fields, decoded
from wmk.inputs.records.turns.chats import Chat

CHAT_FIELDS = ("messages", "conversations", "conversation", "contents")
REQUEST_FIELDS = ("request", "request_body", "input", "prompt", "history")


def chat_in(record: Fields) -> tuple[str | None, Chat | None]:
    for name in (*CHAT_FIELDS, *REQUEST_FIELDS):
        if value := record.get(name):
            value = decoded(value)
            if isinstance(value, dict):
                chat = chat_in(value)[1] or chat_in({"request": value.get("body")})[1]
            else:
                chat = Chat.of(value)
            if chat:
                return name, chat
    return None, None


def nested_chats(value: Any) -> list[Chat]:
    """Those at any depth of an object, whatever a logger has called it."""
    chats = []
    for name, saved in value.items() if type(value) is dict else ():
        if name in CHAT_FIELDS and (chat := Chat.of(saved)):
            chats.append(chat)
        elif type(saved) is dict or (type(saved) is str and saved.startswith("{")):
            chats += nested_chats(decoded(saved))
    return chats
