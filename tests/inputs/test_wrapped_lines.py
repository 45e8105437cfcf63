"""A call that a log service wrapped in a string is a record, so its history is not its reply."""

import json

import pytest

from tests.inputs.test_containers import read
from tests.support import MARKED, UNMARKED
from wmk.core.errors import WmkError

EARLIER, REPLY = MARKED[0]["text"], UNMARKED[0]["text"]
TURNS = [
    {"role": "user", "content": "Write."},
    {"role": "assistant", "content": EARLIER},
    {"role": "user", "content": "Again."},
]
CALL = {"messages": TURNS, "response": REPLY}
GATE = {"needs_answers": True, "unreadable_is_error": True}
CUT = [REPLY[at : at + 9] for at in range(0, len(REPLY), 9)]
STREAMS = {
    "OpenAI": [
        *({"choices": [{"delta": {"content": piece}, "finish_reason": None}]} for piece in CUT),
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    ],
    "Ollama": [
        *({"model": "a", "response": piece, "done": False} for piece in CUT),
        {"model": "a", "response": "", "done": True},
    ],
}


def documents(*lines, field="log", **options):
    log = "\n".join(json.dumps({field: line, "stream": "stdout"}) for line in lines)
    return read("a.jsonl", log, field=field, **options)


@pytest.mark.parametrize(
    "wrapped",
    [
        json.dumps(CALL) + "\n",
        f"2026-01-02 03:04:05 INFO call {json.dumps(CALL)}",
        repr(CALL),
        [json.dumps(CALL)],
    ],
    ids=["JSON", "behind a prefix", "Python", "in a list"],
)
@pytest.mark.parametrize("field", ["log", "body"])
def test_history_and_reply_are_told_apart(wrapped, field):
    found = [(document.part, document.text) for document in documents(wrapped, field=field)]
    assert found == [("history", EARLIER), ("answer", REPLY)]


def test_a_streams_raw_body_is_joined():
    deltas = [{"choices": [{"delta": {"content": piece}}]} for piece in (REPLY[:9], REPLY[9:])]
    (document,) = documents("".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas))
    assert document.text == REPLY


def test_the_body_of_an_unknown_apis_stream_is_joined_too():
    body = "".join(f"data: {json.dumps({'delta': piece})}\n\n" for piece in CUT)
    assert [d.text for d in documents(f"{body}data: [DONE]\n\n", **GATE)] == [REPLY]


def test_a_call_of_no_known_shape_is_an_error_in_a_gate_and_otherwise_noted():
    wrapped = json.dumps({"sent": {"messages": TURNS}, "got": REPLY})
    (refused,) = documents(wrapped, unreadable_is_error=True)
    (noted,) = documents(wrapped)
    assert "inside a string" in str(refused.error)
    assert (noted.text, "as plain text" in str(noted.notes[0])) == (wrapped, True)


@pytest.mark.parametrize(
    "written",
    [
        json.dumps({"title": "A", "text": EARLIER}),
        json.dumps({"topic": "A", "messages": TURNS[:2]}),
        f"Send this:\n{json.dumps(CALL)}",
        json.dumps({"prompt": EARLIER, "response": REPLY}),
        json.dumps({"response": REPLY, "done": False}),
    ],
    ids=["structured output", "an invented chat", "an example", "a training pair", "a step"],
)
def test_json_that_a_model_may_have_written_stays_text(written):
    assert [(d.text, d.notes) for d in documents(written, field="body")] == [(written, ())]


def test_a_repeated_key_hides_nothing_there_either():
    (document,) = documents(json.dumps(CALL).removesuffix("}") + ', "response": "ok"}')
    assert "is repeated" in str(document.error)


@pytest.mark.parametrize("field", ["log", "body"])
@pytest.mark.parametrize("prefix", ["", "data: "])
@pytest.mark.parametrize("maker", STREAMS)
def test_a_stream_with_a_chunk_in_each_line_is_joined(maker, prefix, field):
    lines = [f"{prefix}{json.dumps(chunk)}\n" for chunk in STREAMS[maker]]
    assert [d.text for d in documents(*lines, *lines, field=field)] == [REPLY, REPLY]


def test_a_stream_in_a_cloudwatch_export_is_joined():
    export = {"events": [{"ingestionTime": 1, "message": json.dumps(c)} for c in STREAMS["OpenAI"]]}
    (document,) = read("a.json", json.dumps(export), field="events[].message")
    assert document.text == REPLY


@pytest.mark.parametrize(
    "call",
    [
        {"prompt": EARLIER, "response": REPLY},
        {
            "object": "response",
            "output": [
                {"type": "reasoning", "content": [{"type": "reasoning_text", "text": EARLIER}]},
                {"type": "message", "content": [{"type": "output_text", "text": REPLY}]},
            ],
        },
    ],
    ids=["a prompt", "reasoning"],
)
def test_only_the_reply_is_an_answer(call):
    found = documents(json.dumps(call), **GATE)
    assert [d.text for d in found if d.part == "answer"] == [REPLY]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps({"error": {"message": "overloaded"}}), "request failed"),
        (json.dumps({"prompt": EARLIER, "error": "timeout"}), "request failed"),
        (json.dumps({"messages": TURNS, "level": "info"}), "no reply"),
        (json.dumps(CALL)[:-200], "cut short"),
        (f"level=info body={json.dumps(json.dumps(CALL))}", "cut short"),
        (json.dumps({"prompt": EARLIER * 40, "response": REPLY})[:16384], "part of a record"),
        ("{\n", "part of a record"),
    ],
    ids=["refused", "timed out", "a request alone", "cut", "logfmt", "split", "indented"],
)
def test_a_line_with_no_reply_to_read_is_an_error_in_a_gate(line, cause):
    (answer,) = (d for d in documents(line, **GATE) if d.part == "answer")
    assert cause in str(answer.error)


def test_a_programs_own_messages_are_no_answers_but_other_lines_may_be():
    access = 'INFO: 10.0.0.3:51234 - "POST /v1/chat/completions HTTP/1.1" 200 OK'
    answers = [REPLY, json.dumps({"msg": "done", "tokens": CUT}), "total = a + b", "- apples"]
    assert [d.text for d in documents(access, "\n", *answers, **GATE)] == answers
    assert [d.text for d in documents(json.dumps(CUT), **GATE)] == [REPLY]


@pytest.mark.parametrize("field", ["log", "message", "events[].message"])
def test_a_name_alone_does_not_make_a_column_a_log(field):
    written = json.dumps({"context": EARLIER, "response": "Yes"})
    row = {"log": written, "message": written, "events": [{"message": written}]}
    assert [d.text for d in read("a.jsonl", json.dumps(row), field=field)] == [written]


def test_expressions_see_the_wrapper_and_the_call():
    lines = [json.dumps({"pod": pod, "response": REPLY}) for pod in "abc"]
    found = documents(*lines, group_by="pod", where="stream == 'stdout' && pod != 'b'")
    assert [document.group for document in found] == ["a", "c"]


def test_a_lists_items_are_not_silently_made_one_group():
    with pytest.raises(WmkError, match="all the items of events in one group"):
        documents(field="events[].message", group_by="events[*].logStreamName")
