"""The `.stream()` helpers of OpenAI's and Anthropic's SDKs, whose events say each chunk again."""

import re

from wmk.inputs.records.extracted import Fields
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_OPENAI_EVENT = re.compile(
    r"(?:(?:logprobs\.)?(?:content|refusal)|tool_calls\.function\.arguments)\.(?:delta|done)"
)
# For each event, the field that holds its text.
_TEXT_FIELDS = {
    "content.delta": "delta",
    "content.done": "content",
    "refusal.delta": "delta",
    "refusal.done": "refusal",
    "tool_calls.function.arguments.delta": "arguments_delta",
    "tool_calls.function.arguments.done": "arguments",
    "text": "text",
    "thinking": "thinking",
    "input_json": "partial_json",
}
_GATHERED_FIELDS = ("snapshot", "parsed", "arguments", "parsed_arguments")


def echo(record: Fields, in_events: bool) -> Chunk | None:
    """Where a log has such events and not the chunks, they are a stream of their own."""
    kind = str(record["type"])
    if kind in ("text", "thinking", "input_json", "citation", "signature"):
        maker, is_echo = "anthropic", "snapshot" in record or kind == "signature"
    else:
        maker, is_echo = "openai", bool(_OPENAI_EVENT.fullmatch(kind))
    text = record.get(_TEXT_FIELDS[kind]) if kind in _TEXT_FIELDS else ""
    if not (is_echo and isinstance(text, str)):
        return None
    reply, is_done = Reply(may_lack_answer=True), kind.endswith(".done")
    if kind == "input_json" or kind.startswith("tool_calls"):
        reply.add_call_fragment(0, text)
    else:
        (reply.reasoning if kind == "thinking" else reply.answer).append(text)
    repeated = ("content", "refusal") if kind.startswith("logprobs") else ()
    return Chunk(
        f"echo of {maker}",
        Response({0: reply}, numbered=False),
        begins=bool(text) and text == record.get("snapshot"),
        trails=True,
        ends=is_done and bool(text),
        repeats=is_done,
        echo_of=maker,
        repeated_fields=repeated if is_done else (*repeated, *_GATHERED_FIELDS),
    )


def mind_snapshot(chunk: Chunk, record: Fields) -> None:
    """A helper adds the text so far to the chunks that it hands on."""
    if "type" in record:
        chunk.repeated_fields += ("snapshot",)
        chunk.lingers |= record["type"] == "chunk"  # its `done` events are still to come
