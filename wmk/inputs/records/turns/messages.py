"""One message and its content blocks. Makers' forms differ little, and gateways mix them."""

import re
from typing import Any

import msgspec

from wmk.inputs.records.extracted import Fields, joined_strings, strings
from wmk.inputs.records.field_names import is_bookkeeping
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.turns.reply import Reply

REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking", "thought", "thoughts")
PART_FIELDS = (*REASONING_FIELDS, "tool_calls", "function_call")
_MESSAGE_REASONING = ("reasoning_details", "thinking_blocks", "reasoning_items", "tool_plan")
_REASONING_TYPE = re.compile("think|thought|reason")
_CALL_TYPE = re.compile(r"tool_use$|call$|^program$|^function$|approval_request$")
_NOT_WRITTEN_TYPE = re.compile(
    r"result|output$|response$|error$|tools$|image|file|blob|uri|document|reminder"
)
# Where each kind of call keeps its arguments.
_ARGUMENTS = (
    *("arguments", "input", "args", "action", "actions", "code", "operation", "queries"),
    *("parameters", "revised_prompt", "server_tool_call", "partialArgs", "partial_args"),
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


def _add_reasoning_fields(reply: Reply, saved: Fields) -> None:
    """Gateways give the same reasoning under several names, so each text is taken once."""
    names = [name for name in (*REASONING_FIELDS, *_MESSAGE_REASONING) if saved.get(name)]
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
    written = {name: value for name, value in block.items() if not is_bookkeeping(name)}
    return "\n".join(text for _, text in strings(written) if is_prose(text))


def is_call(block: Fields) -> bool:
    is_typed = bool(_CALL_TYPE.search(str(block.get("type") or "")))
    return is_typed or "toolCallId" in block or any(map(block.get, _CALL_FIELDS))


def add_block(reply: Reply, block: str | Fields) -> None:
    """A block of an unknown type is in the model's own turn, so its prose is the model's."""
    if isinstance(block, str):
        reply.answer.append(block)
        return
    kind = str(block.get("type") or "")
    texts = [block.get(name) for name in ("text", "refusal", "transcript")]
    text = "".join(text for text in texts if isinstance(text, str))
    if _REASONING_TYPE.search(kind) or block.get("thought") or "reasoningContent" in block:
        inner = block.get("reasoningContent") or block
        reply.reasoning.append(_reasoning_text(inner) or _prose(block))
    elif is_call(block):
        reply.answer.append(text)
        for call in [block[name] for name in _CALL_FIELDS if block.get(name)] or [block]:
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
