import io
import json
import os
import threading
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pyarrow
import pyarrow.parquet
import pytest

from tests.inputs import log_shapes as shapes
from tests.inputs.log_shapes import chunk, events, lines
from wmk import WmkError
from wmk.inputs import assembly
from wmk.inputs.formats.parquet import parquet_batches
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.reader import Reader
from wmk.inputs.record_files import text_documents


def read(content, name="a.jsonl", **options):
    Path(name).write_text(content)
    return list(Reader(ReadOptions(**options)).read([name]))


def test_where_passes_over_and_counts():
    failed = {"status": "failure", "messages": [shapes.USER], "response": {}}
    Path("a.jsonl").write_text(lines(failed, {"status": "success", "text": "a"}) + "{broken\n")
    reader = Reader(ReadOptions(where="status == 'success'"))
    found = [(d.text, bool(d.error)) for d in reader.read(["a.jsonl"])]
    assert found == [("a", False), (None, True)]
    assert reader.passed_over.counts == {"filtered_records": 1}


def test_a_record_that_where_cannot_judge_is_an_error():
    (document,) = read(lines({"text": "secret", "tags": 5}), where="contains(tags, 'a')")
    assert "--where" in str(document.error)


def test_one_record_selects_and_groups_its_whole_stream():
    stream = shapes.STREAMS["anthropic"][1]("word " * 40)
    (document,) = read(lines(*stream), where="delta.stop_reason", group_by="message.model")
    assert (document.text, document.group) == ("word " * 40, "m")
    assert read(lines(*stream), where="message.model == 'other'") == []


def test_spans_are_selected_one_by_one():
    record = shapes.otlp(*({"gen_ai.completion": t, "team": t} for t in "ab"))
    found = read(lines(record), where="attributes.team == 'b'", group_by='resource."k8s.pod.name"')
    assert [(d.id, d.text, d.group) for d in found] == [("s1", "b", "pod-1")]


@pytest.mark.parametrize(
    ("field", "texts"),
    [
        ("a-b.0.c d", ["x"]),
        ("e.f", ["y"]),
        ('"a-b"[-1]."c d"', ["z"]),
        ('"a-b"[?keep]."c d"', ["x"]),
        ('"a-b"[]."c d"', ["x", "z"]),
        ('[missing, "e.f"]', ["y"]),
    ],
)
def test_field_takes_paths_and_expressions(field, texts):
    record = {"a-b": [{"c d": "x", "keep": True}, {"c d": "z"}], "e.f": "y"}
    assert [document.text for document in read(lines(record), field=field)] == texts


def test_the_path_that_an_error_shows_finds_the_text():
    content = lines({"kind": "a", "the-body": [{"words": "the longest text"}]})
    path = read(content, field="body")[0].error.remedy.partition("is at: ")[2].split(", ")[0]
    assert read(content, field=path)[0].text == "the longest text"


SECONDS = 1767319445  # 2026-01-02T02:04:05Z


@pytest.mark.parametrize(
    "time",
    [
        *(SECONDS * 1000**power for power in range(4)),
        SECONDS + 0.5,
        f"{SECONDS}000000000",
        "2026-01-02T02:04:05.123456789Z",
        "2026-01-01T21:04:05-05:00",
        "2026-01-02 02:04:05",
    ],
)
def test_times_fall_in_periods_of_utc(time):
    periods = ("minute", "hour", "day", "week", "month")
    groups = [read(lines({"text": "a", "t": time}), group_by=f"t:{p}")[0].group for p in periods]
    assert groups == ["2026-01-02T02:04Z", "2026-01-02T02:00Z", "2026-01-02", "2026-W01", "2026-01"]


def test_groups_are_text_or_none():
    records = [{"text": "a", "pod-name": value} for value in ("p", 0, False, None)]
    found = read(lines(*records, {"text": "a"}), group_by="pod-name")
    assert [document.group for document in found] == ["p", "0", "false", None, None]
    assert "not a time" in str(read(lines(records[0]), group_by="pod-name:day")[-1].error)


def test_expressions_reach_the_columns_of_tables():
    table = "Text,Pod Name,Status\na,p,ok\nb,q,bad\n"
    found = read(table, "a.csv", where="Status == 'ok'", group_by="Pod Name")
    assert [(document.text, document.group) for document in found] == [("a", "p")]
    rows = {"text": ["a", "b", "c"], "n": [1, 2, 3], "at": [datetime(2026, 1, 2, 3)] * 3}
    pyarrow.parquet.write_table(pyarrow.table(rows), "a.parquet", row_group_size=2)
    found = Reader(ReadOptions(where="n > `2`", group_by="at:day")).read(["a.parquet"])
    assert [(document.text, document.group) for document in found] == [("c", "2026-01-02")]
    (batch,) = parquet_batches(Path("a.parquet"), ReadOptions(), range(1, 2))
    (last,) = batch.records()
    assert (last.row, last.value["text"]) == (3, "c")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "status = 200"}, "JMESPath"),
        ({"where": "lenght(text)"}, "JMESPath"),
        ({"field": "choices[0.text"}, "JMESPath"),
        ({"group_by": "a["}, "JMESPath"),
        ({"group_by": "time:year"}, ":month"),
        ({"input_format": "xml"}, "jsonl"),
    ],
)
def test_bad_options_are_refused_at_once(options, cause):
    with pytest.raises(WmkError, match=cause):
        ReadOptions(**options)


def test_input_format_overrides_the_guess():
    content = lines({"text": "a"})
    assert read(content, input_format="text")[0].text == content
    assert read("text\na\n", "a.md", input_format="csv")[0].text == "a"


@pytest.mark.parametrize(
    "first",
    [
        lines({"text": "a"}),
        'xt": "cut"}\n' + lines({"text": "b"}, {"text": "a"}),
        events(chunk({"content": "a"}, finish_reason="stop")),
        "id,text\n1,a\n",
        json.dumps({"text": "a"}, indent=1) + "\n",
    ],
    ids=["lines", "damaged start", "events", "csv", "pretty"],
)
def test_a_pipe_gives_its_documents_before_it_closes(first):
    reading, writing = os.pipe()
    os.write(writing, first.encode())
    watchdog = threading.Timer(20, os.close, [writing])
    watchdog.start()
    with open(reading, "rb") as pipe:
        documents = text_documents(TextSource(pipe, "utf-8"), "-", ReadOptions(), PassedOver())
        assert any(document.text == "a" for document in documents)
    watchdog.cancel()
    os.close(writing)  # fails if the reader had waited for the watchdog


def test_an_unknown_stream_in_a_pipe_is_joined_when_it_pauses(monkeypatch):
    monkeypatch.setattr(assembly, "_PAUSE", 0.05)
    reading, writing = os.pipe()
    watchdog = threading.Timer(20, os.close, [writing])
    watchdog.start()
    with open(reading, "rb") as pipe:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(pipe))
        documents = Reader().read(["-"])
        for word in ("first", "second"):
            pieces = [f" {word} {number}" for number in range(30)]
            os.write(writing, lines(*({"piece": piece} for piece in pieces)).encode())
            assert any(document.text.endswith("".join(pieces)) for document in documents)
        watchdog.cancel()
        os.close(writing)  # fails if the reader had waited for the watchdog
        assert list(documents) == []


def test_zero_bytes_are_seen_after_a_short_first_line():
    reading, writing = os.pipe()
    os.write(writing, b"#\nsome words\0")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert TextSource(pipe, "utf-8").is_binary


class Trickle:
    """A pipe that gives three bytes at a time."""

    def __init__(self, data):
        self.data = data

    def read1(self, size):
        given, self.data = self.data[: min(size, 3)], self.data[min(size, 3) :]
        return given


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffCaf\xe9.\r\n\r\n{ and more\n" * 3,
        '{"id": 1, "more": [\n{"text": "b"},\n{"text": "c"}\n], "text": "a"}\n',
        json.dumps([{"text": "\xe9"}, {"text": "b"}], indent=2, ensure_ascii=False),
        ": ping\n\n" + events(chunk({"content": "a"})),
    ],
)
def test_a_slow_pipe_reads_as_a_file_does(content, monkeypatch):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=Trickle(content.encode())))
    assert list(Reader().read(["-"])) == list(Reader().read_bytes("-", content.encode()))
