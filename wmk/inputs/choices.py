"""The choices of an OpenAI-style response, whole or streamed."""

from collections.abc import Iterable
from typing import Any

from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.inputs.document import Document, SavedLogprobs

_ID_PREFIX = "token_id:"
_TOOL_PARTS = ("tool_use", "tool_call", "function_call")


def content_text(content: Any) -> str:
    """A message's content: a string, null, or parts of which some have text."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise WmkError("a message's content is neither text nor a list of parts; try --field")
    return "".join(part if isinstance(part, str) else part.get("text") or "" for part in content)


def calls_tool(message: dict[str, Any]) -> bool:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    in_parts = any(isinstance(part, dict) and part.get("type") in _TOOL_PARTS for part in parts)
    return in_parts or bool(message.get("tool_calls") or message.get("function_call"))


class Choice:
    """Gathers one choice from a response, or from each of a stream's chunks."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._ids: list[Any] = []
        self._pieces: list[bytes] = []
        self._logprobs: list[Any] = []
        self._calls_tool = False

    def add(self, choice: dict[str, Any]) -> int:
        """Returns how many characters it added."""
        if not choice.keys() & {"message", "delta", "text", "token_ids", "finish_reason"}:
            raise WmkError("a choice has no message, delta or text; name the text with --field")
        message = choice.get("message") or choice.get("delta") or {}
        self._text.append(content_text(message.get("content") or choice.get("text")))
        self._calls_tool |= calls_tool(message)
        logprobs = choice.get("logprobs") or {}
        tokens = self.add_logprobs(logprobs.get("content") or [])
        if listed := logprobs.get("tokens"):
            tokens = listed
            self._pieces += (token.encode(errors="replace") for token in tokens)
            self._logprobs += logprobs.get("token_logprobs") or []
        if choice.get("token_ids"):
            self._ids += as_token_ids(choice["token_ids"]).tolist()
        elif all(token.startswith(_ID_PREFIX) for token in tokens):
            self._ids += as_token_ids([int(t.removeprefix(_ID_PREFIX)) for t in tokens]).tolist()
        return len(self._text[-1])

    def add_logprobs(self, entries: list[dict[str, Any]]) -> list[str]:
        """Take entries in the chat form, and return their tokens."""
        tokens = [entry.get("token") or "" for entry in entries]
        for token, entry in zip(tokens, entries, strict=True):
            spelled = isinstance(entry.get("bytes"), list)
            self._pieces.append(
                bytes(entry["bytes"]) if spelled else token.encode(errors="replace")
            )
            self._logprobs.append(entry.get("logprob"))
        return tokens

    @property
    def id_count(self) -> int:
        return len(self._ids)

    def document(self, index: int) -> Document | None:
        """None if the choice only calls a tool."""
        text = "".join(self._text)
        if self._calls_tool and not text.strip():
            return None
        ids = as_token_ids(self._ids) if self._ids else None
        return Document(
            text, ids, index=index, logprobs=saved_logprobs(self._logprobs, self._pieces)
        )


def saved_logprobs(values: list[Any], pieces: list[bytes] | None = None) -> SavedLogprobs | None:
    if values and all(type(value) in (float, int) for value in values):
        return SavedLogprobs(values, pieces if pieces and len(pieces) == len(values) else None)
    return None


def choice_documents(choices: Iterable[tuple[int, Choice]], usage: Any) -> list[Document | None]:
    """Ids that fall short of the usage count have gaps, so the text is used in their place."""
    listed = list(choices)
    documents = [choice.document(index) for index, choice in listed]
    counted = usage.get("completion_tokens") if isinstance(usage, dict) else None
    saved = sum(choice.id_count for _, choice in listed)
    if isinstance(counted, int) and saved < counted:
        for document in documents:
            if document and document.text and document.token_ids is not None:
                document.token_ids = None
                document.notes += (
                    f"The response has {saved} token ids but its usage counts {counted} tokens, "
                    "so the ids were ignored and its text was used.",
                )
    return documents
