"""One message and its content blocks. Makers' forms differ little, and gateways mix them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from wmk.inputs.records.extracted import Fields, is_bookkeeping, is_prose, joined_strings, strings
from wmk.inputs.records.turns.reply import Reply

REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking", "thought", "thoughts")
PART_FIELDS = (*REASONING_FIELDS, "tool_calls", "function_call")
_REASONING_LISTS = ("reasoning_details", "thinking_blocks", "reasoning_items")
_CALL_TYPE = re.compile(r"tool_use$|call$|^program$|approval_request$")
_NOT_WRITTEN_TYPE = re.compile(
    r"result|output$|response$|error$|tools$|image|file|blob|uri|document|reminder"
)
# Where each kind of call keeps its arguments.
_ARGUMENTS = (
    *("arguments", "input", "args", "action", "actions", "code", "operation", "queries"),
    *("revised_prompt", "server_tool_call", "partialArgs", "partial_args"),
)
# Gemini's and Bedrock's blocks have no type, and are told by their one field.
_CALL_FIELDS = (
    *("functionCall", "function_call", "executableCode", "executable_code"),
    *("toolCall", "tool_call", "toolUse"),
)
_RESULT_FIELD = re.compile(r"(?:Response|Result|Data|_response|_result|_data)$")


class Message(msgspec.Struct):
    content: str | list[str | Fields] | Fields | None = None
    parts: list[str | Fields] | None = None  # Gemini, OpenTelemetry
    value: str | None = None  # ShareGPT
    text: str | None = None
    refusal: str | None = None
    audio: Fields | None = None
    tool_calls: list[Fields] | None = None
    function_call: Fields | None = None


_KNOWN = frozenset(
    {*Message.__struct_fields__, *REASONING_FIELDS, *_REASONING_LISTS, "role", "from", "type"}
)


def bare_text(message: Fields) -> str | None:
    """A message's text, if it holds nothing else. That is usual, and quick to read."""
    text = None
    for name, value in message.items():
        if name in ("content", "value") and type(value) is str and text is None:
            text = value
        elif value and name not in ("role", "from"):
            return None
    return text


def add_message(reply: Reply, saved: Fields, *, streamed: bool = False) -> None:
    if (bare := bare_text(saved)) is not None:
        reply.answer.append(bare)
        return
    message = msgspec.convert(saved, Message)
    _add_reasoning_fields(reply, saved)
    had_reasoning = len(reply.reasoning)
    for content in (message.content, message.parts, message.value, message.refusal):
        for block in content if isinstance(content, list) else [content] if content else []:
            add_block(reply, block)
    if had_reasoning and reply.reasoning[had_reasoning:] == reply.reasoning[:had_reasoning]:
        del reply.reasoning[had_reasoning:]
    for text in (message.text, (message.audio or {}).get("transcript")):
        if isinstance(text, str) and text != "".join(reply.answer):
            reply.answer.append(text)
    calls = (message.tool_calls or []) + ([message.function_call] if message.function_call else [])
    for position, call in enumerate(calls):
        arguments = call_arguments(call)
        if streamed and isinstance(arguments, str):
            number = call.get("index")
            reply.add_call_fragment(number if isinstance(number, int) else position, arguments)
        else:
            reply.add_call(arguments)
    add_other_fields(reply, saved, _KNOWN)


def add_other_fields(reply: Reply, saved: Fields, known: frozenset[str]) -> None:
    if rest := {name: value for name, value in saved.items() if value and name not in known}:
        for path, text in _written(rest):
            reply.other_fields.setdefault(path, []).append(text)


def _written(fields: Fields) -> Iterator[tuple[str, str]]:
    """Inside the model's own turn, a field such as `question` is the model's too."""
    return strings({name: value for name, value in fields.items() if not is_bookkeeping(name)})


def _add_reasoning_fields(reply: Reply, saved: Fields) -> None:
    """Gateways give the same reasoning under several names, so each text is taken once."""
    names = [name for name in (*REASONING_FIELDS, *_REASONING_LISTS) if saved.get(name)]
    texts = list(dict.fromkeys(_reasoning_text(saved[name]) for name in names))
    reply.reasoning += [t for t in texts if not any(t in other for other in texts if other != t)]


def _reasoning_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(_reasoning_text, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    # Where Inspect says `redacted`, the reasoning is encrypted and only its summary is text.
    written = () if value.get("redacted") else ("thinking", "reasoning", "reasoningText", "text")
    return _reasoning_text([value.get(name) for name in (*written, "content", "summary")])


def call_arguments(call: Any) -> Any:
    if not isinstance(call, dict):
        return call
    for wrapper in ("function", "custom"):
        if isinstance(call.get(wrapper), dict):
            return call_arguments(call[wrapper])
    known = [call[name] for name in _ARGUMENTS if call.get(name) is not None]
    return known[0] if len(known) == 1 else known or _prose(call)


def _prose(block: Fields) -> str:
    return "\n".join(text for _, text in _written(block) if is_prose(text))


def add_block(reply: Reply, block: str | Fields) -> None:
    """A block of an unknown type is in the model's own turn, so its prose is the model's."""
    if isinstance(block, str):
        reply.answer.append(block)
        return
    kind = str(block.get("type") or "")
    calls = [block[name] for name in _CALL_FIELDS if block.get(name)]
    texts = [block.get(name) for name in ("text", "refusal", "transcript")]
    text = "".join(text for text in texts if isinstance(text, str))
    if "think" in kind or "reason" in kind or block.get("thought") or "reasoningContent" in block:
        inner = block.get("reasoningContent") or block
        reply.reasoning.append(_reasoning_text(inner) or _prose(block))
    elif calls or _CALL_TYPE.search(kind):
        reply.answer.append(text)
        for call in calls or [block]:
            reply.add_call(call_arguments(call))
    elif text:
        reply.answer.append(text)
    elif not _NOT_WRITTEN_TYPE.search(kind):
        written = {name: value for name, value in block.items() if not _RESULT_FIELD.search(name)}
        if isinstance(block.get("content"), str):
            reply.answer.append(block["content"])
        else:
            reply.answer.append(_prose(written) if kind else _untyped_text(written))


def _untyped_text(block: Fields) -> str:
    """Structured output that a logger has parsed, or a part that holds only a signature."""
    return joined_strings({n: v for n, v in block.items() if "signature" not in n.lower()})
