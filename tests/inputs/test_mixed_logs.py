import io
import json
from pathlib import Path

import pytest

from tests.inputs import log_shapes as shapes
from tests.inputs.log_shapes import USER, assistant, completion
from tests.support import KEY, MARKED, UNMARKED
from wmk.inputs.formats import text_source
from wmk.inputs.formats.registry import is_settled
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

YES, NO = MARKED[1]["text"].strip(), UNMARKED[0]["text"].strip()
TEXTS = [NO, YES, NO]
STAMP = "2026-01-01 00:00:00 INFO"
WRITERS = {
    "kubectl": lambda record: f"2026-01-01T00:00:00Z {json.dumps(record)}",
    "compose": lambda record: f"gw-1  | {json.dumps(record)}",
    "logging": lambda record: f"{STAMP} {json.dumps(record)} in 3 ms",
    "context first": lambda record: f'{STAMP} {{"pod": 1}} {json.dumps(record)}',
    "indented": lambda record: f"{STAMP} {json.dumps(record, indent=2)}",
    "label": lambda record: f"response: {json.dumps(record)}",
    "print": repr,
    "banner alone": json.dumps,
}
CHATTER = 'INFO: 127.0.0.1:5432 - "POST /v1/chat/completions HTTP/1.1" 200 OK\n' * 3
SDK = f"ChatCompletion(id='c', choices=[Choice(message=Message(content={YES!r}))])\n"


def read(content, name="a.log", **options):
    return list(Reader(ReadOptions(**options)).read_bytes(name, content.encode()))


def logged(writer, texts=TEXTS):
    return "".join(WRITERS[writer](completion(assistant(text))) + "\n" for text in texts)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["a.log", "-", "a.txt"])
def test_records_are_read_behind_a_prefix_or_a_banner(writer, name):
    content = "INFO start\nINFO loading\n" + logged(writer)
    found = read(content, name)
    assert [d.text for d in found] == [content] * (name == "a.txt") + TEXTS
    assert found[-3].line == 3


@pytest.mark.parametrize("expect", ["watermarked", "unwatermarked"])
def test_one_record_among_many_fails_the_gate(run, monkeypatch, expect):
    usual, odd = (YES, NO) if expect == "watermarked" else (NO, YES)
    for texts, status in [([usual] * 9, 0), ([usual] * 9 + [odd], 1)]:
        piped = (CHATTER + logged("kubectl", texts)).encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert run("detect", "-", "--key", KEY, "--expect", expect).status == status


@pytest.mark.parametrize("shape", shapes.STREAMS)
@pytest.mark.parametrize("prefix", ["data: ", f"{STAMP} data: ", f"{STAMP} "])
def test_streams_are_joined(shape, prefix):
    part, stream = shapes.STREAMS[shape]
    body = "".join(f"{prefix}{json.dumps(chunk)}\n\n" for chunk in stream(YES))
    found = read(f"$ curl -v\n* Trying\n< HTTP/1.1 200 OK\n<\n{body}{STAMP} data: [DONE]\n")
    assert [(d.text, d.notes) for d in found if d.part == part] == [(YES, ())]


def test_other_text_is_scanned_but_only_sentences_must_be_marked():
    content = CHATTER + logged("logging", [YES]) + NO
    assert [d.text for d in read(content)] == [CHATTER.strip(), YES, NO]
    assert [d.text for d in read(content, needs_answers=True)] == [YES, NO]
    assert [d.text for d in read(content, needs_answers=True, where="choices")] == [YES]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.log", SDK),
        ("-", SDK),
        ("a.txt", SDK),
        ("a.log", logged("logging", [YES])[:300]),
        ("a.log", f"{STAMP} body={json.dumps(logged('banner alone', [YES]))}"),
    ],
    ids=["objects", "piped objects", "objects as text", "cut", "quoted"],
)
def test_a_record_that_cannot_be_read_is_an_error_under_a_gate(name, content):
    (document,) = read(content, name)
    assert (document.text.strip(), "plain text" in str(document.notes[0])) == (
        content.strip(),
        True,
    )
    assert "json.dumps" in str(read(content, name, unreadable_is_error=True)[-1].error)


EXAMPLE = json.dumps(completion(assistant("Hello.")))
QUOTING = {
    "fenced": f"Call it so:\n```json\n{logged('logging')}```\n",
    "on a line": f"{YES}\n\n{EXAMPLE}\n\n{NO}",
    "a request": f"{YES}\n\n{json.dumps({'messages': [USER]})}\n",
    "a log's line": f"{YES}\n\n{STAMP} {EXAMPLE[:90]}\n\n{NO}",
    "code": f"import json\nreply = {completion(assistant(YES))!r}\n",
    "a quiz": "Sure.\n"
    + json.dumps({"quiz": [{"question": YES, "choices": ["a", "b"]}]}, indent=2),
    "an answer": "Here it is:\n" + json.dumps({"response": "Yes.", "details": YES}),
}


@pytest.mark.parametrize("kind", QUOTING)
@pytest.mark.parametrize("name", ["a.md", "-"])
def test_a_text_that_quotes_a_record_stays_whole(kind, name):
    content = QUOTING[kind]
    (document,) = read(content, name, unreadable_is_error=True, needs_answers=True)
    assert (document.text, document.whole_file, document.notes) == (content, True, ())


def test_a_long_reply_that_a_text_quotes_is_read_too():
    content = f"{NO}\n{NO}\n{logged('label', [YES])}"
    assert [d.text for d in read(content, "a.txt")] == [content, YES]


def test_records_that_come_late_are_found(monkeypatch):
    monkeypatch.setattr(text_source, "_CHUNK", 100)
    assert [d.text for d in read(CHATTER * 3 + logged("logging"))][1:] == TEXTS


def test_a_stamped_pipe_is_settled_by_its_first_record():
    assert is_settled("-", logged("compose", [YES]), None)
    assert not is_settled("-", f"Here it is:\n{EXAMPLE}\n", None)


def test_input_format_decides():
    Path("a.jsonl").write_text(logged("logging"))
    assert [d.text for d in Reader(ReadOptions(input_format="log")).read(["a.jsonl"])] == TEXTS
    assert [d.text for d in read(logged("logging"), input_format="text")] == [logged("logging")]
