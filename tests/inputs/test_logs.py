import json
import pickle
from pathlib import Path

import pytest

import wmk
from tests.inputs import log_shapes as shapes
from tests.inputs.log_shapes import USER, assistant, chunk, completion, events, lines
from tests.support import DATA, KEY, MARKED, UNMARKED
from wmk.inputs.assembly import Assembler
from wmk.inputs.formats.json import read_json_lines
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.reader import Reader
from wmk.inputs.records.record import Record

TEXT = MARKED[1]["text"].strip()
EXPECTED = json.loads((DATA / "logs" / "expected.json").read_text())


@pytest.fixture(scope="module")
def detector():
    return wmk.Detector(key=KEY)


def read(content, name="a.jsonl", **options):
    Path(name).write_text(content)
    return list(Reader(ReadOptions(**options)).read([name]))


def parts(*records):
    return [(d.part, d.text) if not d.error else "error" for d in read(lines(*records))]


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_logs(detector, name):
    documents = list(Reader().read([str(DATA / "logs" / name)]))
    assert [[d.part, detector.detect(d.text).verdict == "detected"] for d in documents] == EXPECTED[
        name
    ]
    assert not any(document.notes for document in documents)


def test_a_marked_text_is_read_whole_from_every_field_that_a_model_writes():
    missed = []
    for description, name, content, part in shapes.every_placement(TEXT):
        documents = read(content, name, scan_other_text=True)
        found = [d for d in documents if TEXT[200:260] in (d.text or "") or d.error]
        seen = [(d.text, d.part.replace("prompt", "other")) for d in found]
        if description.startswith(("openai tags", "tgi")) and description.endswith("in raw"):
            seen = [(TEXT, "other") for text, _ in seen if TEXT in text][:1]  # with its tags
        if seen != [(TEXT, part)]:
            missed.append(description)
    assert missed == []


def test_marked_history_does_not_pass_the_gate(run):
    gate = ("--key", KEY, "--expect", "watermarked")
    assert run("detect", DATA / "logs" / "gateway.jsonl", *gate).status == 1
    assert run("detect", DATA / "logs" / "gateway-anthropic.jsonl", *gate).status == 0


@pytest.mark.parametrize("shape", shapes.STREAMS)
def test_streams_in_a_row_stay_apart_and_a_cut_one_has_a_note(shape):
    part, stream = shapes.STREAMS[shape]
    whole, cut = stream(TEXT), stream(TEXT[::-1])[:6]
    found = [d for d in read(lines(*whole, *whole, *cut)) if d.part == part]
    assert [(d.text, d.notes) for d in found[:2]] == [(TEXT, ())] * 2
    assert len(found) == 3
    assert TEXT[::-1][:20] in found[2].text
    assert "cut short" in str(found[2].notes[0])


@pytest.mark.parametrize("shape", shapes.STREAMS)
def test_a_file_can_be_cut_at_any_line(shape):
    values = shapes.STREAMS[shape][1](TEXT[:300]) * 2
    records = [Record(value, line) for line, value in enumerate(values, 1)]
    whole = list(Assembler("a", ReadOptions(), PassedOver()).documents(records))
    for cut in range(len(records)):
        first = Assembler("a", ReadOptions(), PassedOver())
        found = list(first.feed(records[:cut]))
        pending = pickle.loads(pickle.dumps(first.pending))
        second = Assembler("a", ReadOptions(), PassedOver(), pending=pending)
        assert found + list(second.feed(records[cut:])) == whole
        assert second.pending.is_empty


def test_lines_are_numbered_from_the_given_start():
    Path("a").write_text('{"a": 1}\n\n{"a": 2}\n')
    with open("a", "rb") as file:
        assert [r.line for r in read_json_lines(TextSource(file, "utf-8", first_line=7))] == [7, 9]


def test_a_stream_with_ids_waits_for_its_usage():
    chunks = [chunk({"content": "a b"}, token_ids=[1, 2], finish_reason="stop")]
    for counted, kept in [(2, True), (3, False)]:
        usage = {"id": "c", "choices": [], "usage": {"completion_tokens": counted}}
        (document,) = read(lines(*chunks, chunk({"role": "assistant"}, "d") | usage))
        assert (document.token_ids is not None, bool(document.notes)) == (kept, not kept)


def test_chunks_after_the_finish_reason_make_no_document():
    finish = chunk({"content": "a"}, finish_reason="stop")
    usage = chunk({"content": ""}, finish_reason="stop") | {"usage": {"completion_tokens": 1}}
    assert parts(finish, chunk({}), usage) == [("answer", "a")]


def test_choices_of_a_stream_may_finish_at_different_times():
    found = read(
        lines(
            chunk({"content": "a"}),
            chunk({"content": "x"}, index=1),
            chunk({"content": "b"}, finish_reason="stop"),
            chunk({"content": "y"}, index=1, finish_reason="stop"),
        )
    )
    assert [(d.index, d.text, d.notes) for d in found] == [(0, "ab", ()), (1, "xy", ())]


def test_one_streams_done_does_not_cut_another():
    first = events(chunk({"content": "x"}, "d"), chunk({"content": "a"}, finish_reason="stop"))
    content = first + "data: [DONE]\n\n" + events(chunk({"content": "y"}, "d")) + "data: [DONE]\n"
    assert [(d.text, d.notes) for d in read(content, "a.sse")] == [("a", ()), ("xy", ())]


def test_http_headers_are_not_text():
    headers = "HTTP/1.1 200 OK\ndate: Mon, 1 Jun 2026\ncache-control: " + "no-cache, " * 20
    stream = f"{headers}\n\n{events(chunk({'content': 'a'}, finish_reason='stop'))}"
    assert [document.text for document in read(stream * 2, "a.txt")] == ["a", "a"]


def test_an_event_after_a_loggers_prefix_is_not_lost():
    content = events(chunk({"content": "a"})) + "09:00:01 " + events(chunk({"content": "b"}))
    assert [document.text for document in read(content, "a.sse")] == ["ab"]


def test_choices_keep_their_own_index():
    record = {"choices": [{"index": 1, "text": "a"}, {"index": 0, "text": "b"}]}
    assert [(d.index, d.text) for d in read(lines(record))] == [(1, "a"), (0, "b")]


EARLIER = [USER, assistant("old"), USER]


def test_a_chat_log_has_answers_and_a_call_has_history():
    turns = [*EARLIER, assistant("new")]
    assert parts({"messages": turns}) == [("answer", "old"), ("answer", "new")]
    assert parts({"messages": turns, "response": None}) == [("answer", "old"), ("answer", "new")]
    assert parts({"messages": turns, "response": "new"}) == [("history", "old"), ("answer", "new")]
    assert parts({"messages": EARLIER, "reply": "new"}) == [("history", "old"), ("answer", "new")]
    assert parts({"messages": turns, "text": "<s>old<s>new"}) == parts({"messages": turns})


@pytest.mark.parametrize(
    "outcome",
    [
        {"response": None},
        {"response": {}},
        {"response": ""},
        {"response": {"error": {"message": "busy"}}},
        {"response": {"choices": []}},
        {"response": completion(assistant(None))},
        {"error": "busy"},
        {"status": "failure"},
        {"status_code": 429},
        {"choices": []},
    ],
    ids=json.dumps,
)
def test_history_does_not_stand_in_for_a_missing_reply(outcome):
    assert parts({"messages": EARLIER} | outcome)[-1] in ("error", ("answer", ""))
    assert ("answer", "old") not in parts({"messages": EARLIER} | outcome)


@pytest.mark.parametrize(
    "beside", [{"response_text": TEXT}, {"outputs": TEXT}, {"status_code": 200}, {}], ids=list
)
def test_a_request_needs_its_reply_only_where_answers_are_judged(beside):
    content = lines({"messages": EARLIER} | beside)
    assert [(d.part, d.text, d.index) for d in read(content)] == [("answer", "old", 1)]
    history, failed = read(content, needs_answers=True)
    assert (history.part, history.text, "no reply" in str(failed.error)) == ("history", "old", True)
    assert all(name in str(failed.error) for name in beside if beside[name] == TEXT)


def test_a_marked_history_with_no_reply_does_not_pass_the_gate(run):
    Path("a.jsonl").write_text(lines({"messages": [USER, assistant(TEXT), USER]}))
    assert run("detect", "a.jsonl", "--key", KEY, "--expect", "watermarked").status == 2


@pytest.mark.parametrize(
    "prompt", [{"prompt": TEXT}, {"inputs": TEXT}, {"request": {"prompt": TEXT}}], ids=list
)
@pytest.mark.parametrize("lead", ["", "<s> "])
def test_an_echoed_prompt_is_noted_or_left_out(prompt, lead):
    content = lines(prompt | {"generated_text": f"{lead}{TEXT} And so on."})
    (kept,), (cut,) = read(content), read(content, needs_answers=True)
    assert (kept.text, cut.text) == (f"{lead}{TEXT} And so on.", " And so on.")
    assert ("own prompt" in str(kept.notes[0]), "left out" in str(cut.notes[0])) == (True, True)


def test_an_answer_that_starts_like_its_reference_is_no_echo():
    (document,) = read(lines({"reference": TEXT, "text": f"{TEXT} More."}), needs_answers=True)
    assert (document.text, document.notes) == (f"{TEXT} More.", ())


def delta(text, *, role=False, **choice):
    return chunk({"content": text} | ({"role": "assistant"} if role else {}), **choice)


def test_a_fresh_role_starts_another_stream():
    opening = [delta("", role=True), delta("a")]
    cut, whole = read(lines(*opening, *opening, delta("b", finish_reason="stop")))
    assert (cut.text, "cut short" in str(cut.notes[0]), whole.text) == ("a", True, "ab")


@pytest.mark.parametrize(
    "chunks",
    [
        [delta("a", role=True), delta("b", role=True), delta("", finish_reason="stop")],
        [delta("a"), delta("b", role=True, finish_reason="stop")],
        [chunk({"reasoning": "x"}), delta("a", role=True), delta("b")],
        [delta("a"), delta("x", role=True, index=1), delta("b")],
    ],
    ids=["every chunk", "the last", "after reasoning", "another choice"],
)
def test_a_role_that_a_server_repeats_does_not(chunks):
    assert ("answer", "ab") in parts(*chunks)


@pytest.mark.parametrize("pieces", [["a", "ab", "abc"], ["a", "b", "c"]])
def test_reasoning_in_a_vllm_stream(pieces):
    outputs = [{"text": "", "reasoning": piece} for piece in pieces] + [{"text": "Yes."}]
    chunks = [{"outputs": [output], "finished": bool(output["text"])} for output in outputs]
    assert parts(*chunks) == [("reasoning", "abc"), ("answer", "Yes.")]


def test_parts_come_in_order():
    reply = assistant("answer", reasoning="thought", tool_calls=[{"arguments": '{"a": "call"}'}])
    found = parts({"messages": EARLIER, "response": completion(reply)})
    assert [text for _, text in found] == ["old", "thought", "answer", "call"]


@pytest.mark.parametrize("field", ["reasoning", "tags", "call beside text"])
def test_ids_that_cover_other_parts_are_not_the_answers(field):
    logprobs = {"content": [{"token": "a", "logprob": -1.0}]}
    record = completion(shapes.MESSAGES[field][1](TEXT), token_ids=[1, 2], logprobs=logprobs)
    assert [(d.token_ids, d.logprobs) for d in read(lines(record))] == [(None, None)] * 2


@pytest.mark.parametrize(
    "text", ["Close it with </think> and go on.", "Use <think>a</think>", "<think></think>Hi"]
)
def test_tags_that_hold_no_reasoning_change_nothing(text):
    assert parts({"text": text}) == [("answer", text)]


def test_a_row_is_no_event_because_its_type_is_named_like_one():
    rows = [{"type": "text-generation", "text": text} for text in "ab"]
    assert parts(*rows) == [("answer", "a"), ("answer", "b")]


def test_settings_are_not_documents():
    record = {"text": "a", "reasoning": "high", "tool_calls": 2, "url": "x" * 200}
    response = {"output": [{"type": "message", "content": "a"}], "reasoning": {"summary": "auto"}}
    found = read(lines(record, response), scan_other_text=True)
    assert [(d.text, d.notes) for d in found] == [("a", ())] * 2


def test_records_with_no_output_are_counted():
    embedding = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "m"}
    Path("a.jsonl").write_text(lines(shapes.otlp({"http.route": "/"}, embedding), USER))
    reader = Reader()
    assert list(reader.read(["a.jsonl"])) == []
    assert reader.passed_over.counts == {"other_records": 3}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (shapes.otlp({"gen_ai.operation.name": "chat"}), "capture"),
        (shapes.otlp({"gen_ai.request.model": "m", "acme.said": TEXT}), "acme.said"),
        (shapes.observation(None, statusMessage="quota"), "quota"),
        (shapes.sample(error={"message": "quota"}), "quota"),
        (shapes.sample(assistant("attachment://5c")), "attachment"),
        ({"custom_id": "a", "result": {"type": "expired"}}, "expired"),
        ({"type": "error", "error": {"message": "Overloaded"}}, "Overloaded"),
        ({"type": "response.failed", "response": {"error": {"message": "quota"}}}, "quota"),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "SAFETY"),
        ({"request": {"prompt": "Go on."}, "status": 429, "response": None}, "status 429"),
        ({"request": {"messages": [USER]}, "response": None}, "request failed"),
        ({"response": {"status_code": 502, "body": "Bad Gateway"}}, "status 502"),
        ({"custom_id": "a", "response": {"status_code": 502, "body": "Bad Gateway"}}, "502"),
    ],
)
def test_a_call_with_no_output_is_an_error(record, cause):
    assert cause in str(read(lines(record))[-1].error)


def test_a_table_with_no_text_column_is_one_error_that_lists_its_columns():
    table = "Essays\n\nName;Essay\nA;Some words.\nB;More words.\n"
    (document,) = read(table, "a.csv", needs_answers=True)
    assert "the fields are: Name, Essay." in str(document.error)


def test_a_column_name_in_a_cell_is_not_the_header():
    (document,) = read("question,answer\nWhy?,Because.\nformat,text\nq,a\n", "a.csv")
    assert "question, answer" in str(document.error)


@pytest.mark.parametrize("role", ["user", " Human", "system", "developer", "tool"])
@pytest.mark.parametrize("flags", [(), ("--field", "text")], ids=["no flag", "a field"])
def test_rows_that_were_given_to_the_model_never_help_a_gate(run, role, flags):
    rows = [{"role": role, "text": row["text"]} for row in MARKED]
    Path("a.jsonl").write_text(lines(*rows, {"role": "assistant", "text": UNMARKED[0]["text"]}))
    gate = ("--key", KEY, "--expect", "watermarked", "--min-rate", "0.5", "--format", "json")
    ran = run("detect", "a.jsonl", *gate, *flags)
    assert (ran.status, json.loads(ran.out)["summary"]["judged"]) == (1, 1)


def test_such_a_row_is_a_prompt_and_a_row_of_any_other_role_is_an_answer():
    assert parts({"role": "tool", "output": TEXT}) == [("prompt", TEXT)]
    assert parts({"role": "customer", "text": TEXT}) == [("answer", TEXT)]
    assert parts({"role": "user", "response": completion(assistant(TEXT))}) == [("answer", TEXT)]


def test_a_row_with_a_prompt_and_its_reply_is_a_call_and_its_role_is_the_callers():
    assert parts({"role": "user", "prompt": "Write.", "response": TEXT}) == [("answer", TEXT)]
    assert parts({"role": "tool", "prompt": "Fetch.", "output": TEXT}) == [("prompt", TEXT)]


def test_a_file_of_such_rows_alone_says_how_to_judge_them(run):
    Path("a.jsonl").write_text(lines({"role": "user", "text": UNMARKED[0]["text"]}))
    gate = ("detect", "a.jsonl", "--key", KEY, "--expect", "unwatermarked")
    refused = run(*gate)
    assert (refused.status, "--field" in refused.err) == (2, True)
    assert run(*gate, "--field", "text").status == 0


def test_an_agents_transcript_has_lines_that_are_no_replies():
    """Claude Code's session files, and the stream-json of its command line"""
    transcript = lines(
        {"type": "summary", "summary": "A chat", "leafUuid": "a"},
        {"type": "file-history-snapshot", "messageId": "u", "snapshot": {}},
        {"type": "user", "sessionId": "s", "message": USER},
        {"type": "assistant", "sessionId": "s", "message": assistant(TEXT)},
        {"type": "result", "session_id": "s", "result": TEXT},
    )
    reader = Reader(ReadOptions(needs_answers=True))
    assert [d.text for d in reader.read_bytes("a.jsonl", transcript.encode())] == [TEXT]
    assert reader.passed_over.counts == {"other_records": 4}
    piece = {"type": "text-delta", "sessionId": "s", "piece": "As"}
    reply = {"type": "generation", "sessionId": "s", "body": TEXT}
    assert [d.error.code for d in read(lines(piece, reply), needs_answers=True)] == ["no_text"] * 2


@pytest.mark.parametrize(
    "ended",
    [
        lambda reason: [{"text": "a", "finish_reason": reason}],
        lambda reason: [completion(assistant(), finish_reason=reason)],
        lambda reason: [assistant(stop_reason=reason)],
        lambda reason: [{"model": "m", "response": "a", "done": True, "done_reason": reason}],
        lambda reason: [{"text": "a", "meta_info": {"finish_reason": {"type": reason}}}],
        lambda reason: [{"candidates": [{"content": assistant(), "finishReason": reason}]}],
        lambda reason: [chunk({"content": "a"}), chunk({}, finish_reason=reason)],
    ],
    ids=["a row", "OpenAI", "Anthropic", "Ollama", "SGLang", "Gemini", "a stream"],
)
def test_a_finish_reason_tells_a_reply_that_was_cut_off(ended):
    found = read(lines(*ended("length"), *ended("MAX_TOKENS"), *ended("stop")))
    assert [document.hit_limit for document in found] == [True, True, False]
