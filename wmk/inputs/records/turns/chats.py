"""A list of turns: a chat log, or the messages of a request."""

from typing import Any

import msgspec

from wmk.core.notes import caveat
from wmk.inputs.document import Document
from wmk.inputs.records.extracted import Fields, Found, documents_in, text_of
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.turns.messages import add_block, add_message
from wmk.inputs.records.turns.reply import Reply

CHAT_FIELDS = ("messages", "conversations", "conversation", "contents")
REQUEST_FIELDS = ("request", "request_body", "input", "prompt", "history")
_PROMPT_TURNS = 200  # keeps a very long chat's prompts linear in size
_ROLES = {
    **dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("chatgpt", "bard", "bing", "claude", "gemini", "llm"), "assistant"),
    "human": "user",
}
_NOT_THE_MODEL = frozenset(
    {
        *("user", "prompter", "customer", "client", "system", "developer", "context", "knowledge"),
        *("tool", "function", "ipython", "observation", "environment", "tool_result"),
        *("tool_response", "function_response", "function-response"),
    }
)
_CALLER_ROLES = ("function_call", "function-call", "tool_call")  # ShareGPT's; the value is JSON


def role_of(turn: Fields) -> str | None:
    """LangChain gives the role as the `type`. Gemini leaves out the user's."""
    named = turn.get("role") or turn.get("from") or turn.get("speaker")
    if not named and turn.get("type") in ("human", "ai", "system", "tool"):
        named = turn["type"]
    if not named:
        return "user" if "parts" in turn else None
    role = str(named).strip().lower()
    return _ROLES.get(role, role)


def is_by_the_model(turn: Fields) -> bool:
    return role_of(turn) not in _NOT_THE_MODEL


def turn_found(turn: Fields, index: int | None) -> Found:
    role, reply = role_of(turn), Reply()
    if role in _CALLER_ROLES:
        reply.add_call(turn.get("content", turn.get("value")))
    elif role is None and "type" in turn:  # an item of a Responses request
        reply.may_lack_answer = True
        add_block(reply, turn)
    else:
        add_message(reply, turn)
    found = reply.found(index)
    if role not in ("assistant", *_CALLER_ROLES) and not reply.may_lack_answer:
        note = f"wmk does not know the role {str(role)[:40]!r}, and took the turn for the model's."
        for document in documents_in(found):
            document.notes += (caveat("unknown_role", note),)
    return found


def _prompt_text(turn: Fields) -> str:
    if type(content := turn.get("content")) is str:
        return content
    content = turn.get("content", turn.get("value", turn.get("parts")))
    if role_of(turn) == "tool" or not isinstance(content, list | None):
        return str(content)  # a tool's result can be any JSON
    texts = (part.get("text") if isinstance(part, dict) else part for part in content or [])
    return "".join(text for text in texts if isinstance(text, str))


class Chat(msgspec.Struct):
    turns: list[Fields]
    prompt: list[dict[str, str]]

    @classmethod
    def of(cls, value: Any) -> "Chat | None":
        turns = decoded(value)
        if not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
            return None
        roles = [role_of(turn) for turn in turns]
        if not any(roles):
            return None
        pairs = zip(roles, turns, strict=True)
        return cls(turns, [{"role": r or "none", "content": _prompt_text(t)} for r, t in pairs])

    @property
    def awaits_reply(self) -> bool:
        return self.prompt[-1]["role"] == "none" or self.prompt[-1]["role"] in _NOT_THE_MODEL

    def found_at(self, index: int) -> Found:
        if self.prompt[index]["role"] in _NOT_THE_MODEL:
            return []
        found = turn_found(self.turns[index], index)
        for document in documents_in(found):
            document.prompt = self.prompt[max(0, index - _PROMPT_TURNS) : index]
        return found

    def found(self) -> Found:
        """Each of the model's turns, as its own completion."""
        return [item for index in range(len(self.turns)) for item in self.found_at(index)]

    def before(self, reply: Found) -> Found:
        """The turns as history, then the reply. A last turn that repeats the reply is left out."""
        replied = {}
        for document in documents_in(reply):
            document.prompt = self.prompt
            replied[(document.text or "").strip()] = document
        history: Found = []
        for earlier in self.found():
            is_last = isinstance(earlier, Document) and earlier.index == len(self.turns) - 1
            repeat = replied.get(text_of(earlier).strip()) if is_last else None
            if repeat and isinstance(earlier, Document):
                repeat.prompt = earlier.prompt
                repeat.index = earlier.index if repeat.index is None else repeat.index
            else:
                history += as_history([earlier])
        return history + reply


def as_history(found: Found) -> Found:
    written = [document for document in documents_in(found) if text_of(document).strip()]
    return [msgspec.structs.replace(document, part="history") for document in written]


def chat_in(record: Fields) -> tuple[str | None, Chat | None]:
    """The request that a record keeps beside its reply, and the field that holds it."""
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


def nested_requests(value: Any) -> list[Chat]:
    """The chats that await a reply, at any depth of an object and whatever it is called."""
    chats = []
    for name, saved in value.items() if type(value) is dict else ():
        if name in CHAT_FIELDS and (chat := Chat.of(saved)):
            chats += [chat] if chat.awaits_reply else []
        elif type(saved) is dict or (type(saved) is str and saved[:1] == "{"):
            chats += nested_requests(decoded(saved))
    return chats
