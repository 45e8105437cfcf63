"""Shapes that follow their makers' own types. Each test names the package that it follows."""

import io
import json
import warnings
import zipfile

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from tests.inputs import log_shapes as shapes
from tests.inputs.log_shapes import FILLER, USER, assistant, chunk, lines, pieces
from tests.support import MARKED, UNMARKED
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

TEXT, THOUGHT = MARKED[1]["text"].strip(), UNMARKED[0]["text"].strip()
ANSWER, REASONED = [("answer", TEXT)], [("reasoning", THOUGHT), ("answer", TEXT)]
CALL = [("tool_call", TEXT)]


def parts(content, name="a.jsonl"):
    """They must be the same under either gate, with no note."""
    data = content if isinstance(content, bytes) else content.encode()
    found = []
    for gate in ({"needs_answers": True}, {"scan_other_text": True}):
        reader = Reader(ReadOptions(unreadable_is_error=True, **gate))
        documents = list(reader.read_bytes(name, data))
        assert [d.error or d.notes for d in documents if d.error or d.notes] == []
        found.append([(document.part, document.text) for document in documents])
    assert found[0] == found[1]
    return found[0]


def openai_helper_events(deltas):
    state, events = ChatCompletionStreamState(), []
    chunks = [*map(chunk, [{"role": "assistant"}, *deltas]), chunk({}, finish_reason="stop")]
    for saved in chunks:
        typed = ChatCompletionChunk(**saved, created=1, object="chat.completion.chunk")
        events += [json.loads(event.model_dump_json()) for event in state.handle_chunk(typed)]
    return events


@pytest.mark.parametrize("kept", ["", "chunk", "content.", "content.done"])
def test_openais_stream_helper(kept):
    """The events are made by the installed openai, first 3.76."""
    events = openai_helper_events({"content": piece} for piece in pieces(TEXT))
    assert parts(lines(*(e for e in events * 2 if kept in e["type"]))) == ANSWER * 2


def test_a_tool_call_through_openais_stream_helper():
    call = {"index": 0, "id": "a", "type": "function", "function": {"name": "f", "arguments": ""}}
    calls = [{"index": 0, "function": {"arguments": p}} for p in pieces(shapes.arguments(TEXT))]
    assert parts(lines(*openai_helper_events({"tool_calls": [c]} for c in [call, *calls]))) == CALL


@pytest.mark.parametrize("kept", [None, "text", "message_stop"])
def test_anthropics_stream_helper(kept):
    """anthropic 2.25"""
    block, events, so_far = {"type": "text", "text": TEXT}, [], ""
    for event in shapes.anthropic_stream(TEXT, {"type": "text", "text": ""}, "text"):
        if event["type"] == "message_delta":
            events.append({"type": "content_block_stop", "index": 0, "content_block": block})
        events.append(event)
        if piece := event.get("delta", {}).get("text"):
            events.append({"type": "text", "text": piece, "snapshot": (so_far := so_far + piece)})
    events[-1]["message"] = assistant([block])
    content = lines(*(event for event in events * 2 if kept in (None, event["type"])))
    assert [d.text for d in Reader().read_bytes("a.jsonl", content.encode())] == [TEXT] * 2
    assert kept or parts(content) == ANSWER * 2


def test_coheres_streams():
    """cohere 7.4, both versions of its chat API"""

    def event(kind, **message):
        return {"type": kind, "index": 0, "delta": {"message": message}}

    start = event("message-start", role="assistant", content=[], tool_calls=[]) | {"id": "a"}
    end = {"type": "message-end", "delta": {"finish_reason": "COMPLETE"}}
    thought = [event("content-delta", content={"thinking": piece}) for piece in pieces(THOUGHT)]
    answer = [event("content-delta", content={"text": piece}) for piece in pieces(TEXT)]
    plan = [event("tool-plan-delta", tool_plan=piece) for piece in pieces(THOUGHT)]
    call = [
        event("tool-call-delta", tool_calls={"function": {"arguments": piece}})
        for piece in pieces(shapes.arguments(TEXT))
    ]
    content = shapes.events(start, *thought, *answer, end, start, *plan, *call, end)
    assert parts(content, "a.sse") == [*REASONED, ("reasoning", THOUGHT), *CALL]
    first = [
        {"event_type": "stream-start", "generation_id": "a"},
        *({"event_type": "text-generation", "text": piece} for piece in pieces(TEXT)),
        {"event_type": "stream-end", "finish_reason": "COMPLETE", "response": {"text": TEXT}},
    ]
    assert parts(lines(*first, *first)) == ANSWER * 2
    failed = lines(start, {"type": "message-end", "delta": {"error": "overloaded"}}).encode()
    assert "overloaded" in str(list(Reader().read_bytes("a.jsonl", failed))[-1].error)


def test_geminis_interactions():
    """google-genai 3.12"""

    def step(index, kind, deltas):
        return [
            {"event_type": "step.start", "index": index, "step": {"type": kind}},
            *({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas),
            {"event_type": "step.stop", "index": index},
        ]

    def text(piece):
        return {"type": "text", "text": piece}

    steps = [
        {"type": "user_input", "content": [text("Write.")]},
        {"type": "thought", "summary": [text(THOUGHT)]},
        {"type": "model_output", "content": [text(TEXT)]},
    ]
    whole = {"id": "a", "status": "completed", "steps": steps}
    summaries = [{"type": "thought_summary", "content": text(p)} for p in pieces(THOUGHT)]
    events = [
        {"event_type": "interaction.created", "interaction": {"id": "a"}},
        *step(0, "thought", summaries),
        *step(1, "model_output", map(text, pieces(TEXT))),
        {"event_type": "interaction.completed", "interaction": whole},
    ]
    assert parts(lines(*events, whole | {"output_text": TEXT}, *events)) == REASONED * 3


def test_azures_filters_and_groqs_drifting_ids():
    """Azure OpenAI's 2024-10-21 API, and Groq's compound models"""
    verdict = {"id": "", "object": "", "choices": [], "prompt_filter_results": [{}]}
    stream = shapes.openai_stream(TEXT, lambda piece: {"content": piece})
    drifting = [each | {"id": f"c{number}"} for number, each in enumerate(stream)]
    assert parts(lines(verdict, *stream, *drifting, *drifting)) == ANSWER * 3


def test_bedrocks_invocation_log():
    """Schema version 1.0, with the bodies of botocore 1.45"""
    request = {"messages": [USER, assistant([{"text": THOUGHT}]), USER]}
    converse_stream = [
        {"messageStart": {"role": "assistant"}},
        *({"contentBlockDelta": {"delta": {"text": piece}}} for piece in pieces(TEXT)),
        {"messageStop": {"stopReason": "end_turn"}},
        {"metadata": {"usage": {"outputTokens": 5}}},
    ]
    bodies = [
        {"output": {"message": assistant([{"text": TEXT}])}, "stopReason": "end_turn"},
        shapes.anthropic_stream(TEXT, {"type": "text", "text": ""}, "text"),
        converse_stream,
        {"generation": TEXT},
    ]
    call = {"schemaType": "ModelInvocationLog", "input": {"inputBodyJson": request}}
    content = lines(*(call | {"output": {"outputBodyJson": body}} for body in bodies))
    assert parts(content) == [("history", THOUGHT), *ANSWER] * 4
    assert parts(lines(*converse_stream)) == ANSWER


def test_langsmiths_runs():
    """langchain-core 1.9, and the OpenAI wrapper of langsmith 0.18"""

    def message(kind, content, **extra):
        arguments = {"content": content, "type": kind, "additional_kwargs": extra}
        return {"lc": 1, "type": "constructor", "kwargs": arguments}

    turns = [message("human", "Hi."), message("ai", FILLER), message("human", "Write.")]
    generation = {"text": TEXT, "message": message("ai", TEXT, reasoning_content=THOUGHT)}
    runs = [
        {"inputs": {"messages": [turns]}, "outputs": {"generations": [[generation]]}},
        {"inputs": {"messages": [USER]}, "outputs": shapes.completion(assistant(TEXT))},
        {"run_type": "tool", "inputs": {}, "outputs": {"output": "21"}},
    ]
    content = lines(*({"run_type": "llm"} | run for run in runs))
    assert parts(content) == [("history", FILLER), *REASONED, *ANSWER]


def test_opentelemetrys_console_and_openinferences_reasoning():
    """opentelemetry-sdk 1.46, openinference-semantic-conventions 0.1.48"""
    choice = {"body": {"message": assistant(TEXT)}, "attributes": {}, "resource": {}}
    attributes = {}
    for number, (kind, text) in enumerate([("reasoning", THOUGHT), ("text", TEXT)]):
        name = f"llm.output_messages.0.message.contents.{number}.message_content"
        attributes |= {f"{name}.type": kind, f"{name}.text": text}
    content = lines(choice | {"event_name": "gen_ai.choice"}, shapes.otlp(attributes))
    assert parts(content) == ANSWER + REASONED


FUNCTION = {"name": "f", "arguments": shapes.arguments(TEXT)}


@pytest.mark.parametrize(
    "output",
    [
        {"role": "assistant", "tool_calls": [{"type": "function", "function": FUNCTION}]},
        [{"id": "a", "type": "function", "function": FUNCTION}],
        {"type": "function_call", "call_id": "a"} | FUNCTION,
        json.dumps([{"toolCallId": "a", "toolName": "f", "input": FUNCTION["arguments"]}]),
        {"content": "", "tool_calls": [{"name": "f", "args": {"body": TEXT}}]},
    ],
    ids=["message", "bare", "one item", "Vercel's", "no role"],
)
def test_langfuses_tool_calls_are_no_answers(output):
    """langfuse 5.3"""
    assert parts(lines(shapes.observation(output))) == CALL


def test_an_empty_generation_has_failed_only_if_langfuse_says_so():
    content = lines(shapes.observation(None), shapes.observation(None, level="ERROR"))
    empty, failed = Reader().read_bytes("a.jsonl", content.encode())
    assert (empty.text, empty.error, failed.error.code) == ("", None, "failed_request")


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<|channel>thought\n", "<channel|>"),
        ("", "<channel|>"),
        ("<mm:think>", "</mm:think>"),
        ("", "</seed:think>"),
        ("<ifm|think_fast>", "</ifm|think_fast>"),
        ("<think:6124c78e>", "</think:6124c78e>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
        ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
        ("<|message_model|><|content_thinking|>", "<|end_message|>"),
        (" to=self<|message|>", "<|eom|>"),
        ("Here is my thought process: ", " Here is my response: "),
    ],
)
def test_the_reasoning_tags_of_vllms_parsers(opening, closing):
    """vllm 0.36"""
    assert parts(lines({"text": f"{opening}{THOUGHT}{closing}{TEXT}"})) == REASONED


def test_an_inspect_log_after_a_retry_and_a_new_tag():
    """inspect-ai 0.3.298"""
    saved, header = io.BytesIO(), json.dumps({"eval": {"task": "a" * 200}})
    with zipfile.ZipFile(saved, "w") as log, warnings.catch_warnings(action="ignore"):
        log.writestr("_journal/start.json", header)
        log.writestr("samples/1_epoch_1.json", lines(shapes.sample(error={"message": "quota"})))
        log.writestr("samples/1_epoch_1.json", lines(shapes.sample(assistant(TEXT))))
        log.writestr("header.json", header)
        log.filelist.remove(log.NameToInfo.pop("header.json"))
        log.writestr("header.json", header)
    assert parts(saved.getvalue(), "a.eval") == ANSWER
