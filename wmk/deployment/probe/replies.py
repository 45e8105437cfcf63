"""The texts in an OpenAI-compatible server's answer, whole or streamed."""

from collections import defaultdict

import msgspec

from wmk.core.errors import WmkError


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    index: int = 0
    message: _Message | None = None
    delta: _Message | None = None
    text: str | None = None  # from /completions
    finish_reason: str | None = None

    @property
    def answer(self) -> str:
        """Without any reasoning, which a client may never show."""
        message = self.message or self.delta
        return (message.content if message else self.text) or ""


class _Completion(msgspec.Struct):
    choices: list[_Choice] = []
    error: object = None


def is_stream(body: bytes) -> bool:
    return any(line.startswith(b"data:") for line in body.splitlines())


def reply_texts(body: bytes) -> list[str]:
    """One for each choice. A part of an answer is an error, so that it is never judged."""
    texts = _streamed(body) if is_stream(body) else [choice.answer for choice in _choices(body)]
    if not texts:
        raise WmkError("the server's answer has no choices")
    return texts


def _streamed(body: bytes) -> list[str]:
    pieces: defaultdict[int, list[str]] = defaultdict(list)
    has_ended = False
    for line in body.splitlines():
        data = line.removeprefix(b"data:").strip() if line.startswith(b"data:") else b""
        if data == b"[DONE]":
            has_ended = True
        elif data:
            for choice in _choices(data):
                pieces[choice.index].append(choice.answer)
                has_ended |= bool(choice.finish_reason)
    if not has_ended:
        raise WmkError("the stream broke off before its end")
    return ["".join(own) for own in pieces.values()]


def _choices(data: bytes) -> list[_Choice]:
    try:
        completion = msgspec.json.decode(data, type=_Completion)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise WmkError("the server's answer is not a completion in OpenAI's form") from None
    if completion.error:
        raise WmkError("the server reported an error in place of a completion")
    return completion.choices
