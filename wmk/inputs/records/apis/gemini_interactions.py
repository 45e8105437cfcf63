"""Gemini's Interactions API, whose output is a list of steps."""

from typing import Any

import msgspec

from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.turns.chats import as_history
from wmk.inputs.records.turns.messages import add_block
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_INPUT_STEPS = ("user_input", "system_input")
_STEPS = (*_INPUT_STEPS, "model_output", "thought", "function_call")


class Interaction(msgspec.Struct):
    id: Any = None
    model: Any = None
    steps: list[Fields] | None = None


class Event(msgspec.Struct):
    event_type: str
    index: int = 0
    step: Fields | None = None
    delta: Fields | None = None
    interaction: Interaction | None = None


def _reply(steps: list[Fields]) -> Reply:
    reply = Reply()
    for step in steps:
        if step.get("type") == "model_output":
            for block in step.get("content") or []:
                add_block(reply, block)
        elif step.get("type") not in _INPUT_STEPS and step.get("arguments") != {}:
            add_block(reply, step)
    return reply


def whole(record: Fields) -> Found | None:
    if first_object(record["steps"]).get("type") not in _STEPS:
        return None
    body = msgspec.convert(record, Interaction)
    steps = body.steps or []
    asked = max((n for n, step in enumerate(steps) if step.get("type") in _INPUT_STEPS), default=0)
    history = [item for step in steps[:asked] for item in as_history(_reply([step]).found())]
    response = Response({0: _reply(steps[asked:])}, body.id, body.model, numbered=False)
    return history + response.found()


def chunk(record: Fields, in_events: bool) -> Chunk | None:
    if not str(record["event_type"]).startswith(("step.", "interaction.")):
        return None
    if record.keys().isdisjoint(("index", "interaction", "interaction_id")):
        return None
    event = msgspec.convert(record, Event)
    body, delta = event.interaction or Interaction(), event.delta or {}
    reply = _reply([event.step] if event.step else body.steps or [])
    if delta.get("type") == "arguments_delta":
        reply.add_call_fragment(event.index, str(delta.get("arguments") or ""))
    elif delta:
        add_block(reply, delta)
    begins = event.event_type == "interaction.created"
    ends = event.event_type == "interaction.completed"
    is_first_step = event.event_type == "step.start" and event.index == 0
    return Chunk(
        "interactions",
        Response({0: reply}, body.id, body.model, numbered=False),
        begins=begins,
        with_role=(0,) if is_first_step else (),
        trails=not begins,
        ends=ends,
        repeats=ends,
    )
