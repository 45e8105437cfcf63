"""JSON parsers keep a repeated key's last value, which must not hide a marked one."""

import json
from pathlib import Path

import pytest

from tests.support import KEY, MARKED, UNMARKED

TEXT, OTHER, IDS = map(json.dumps, (MARKED[0]["text"], UNMARKED[0]["text"], MARKED[0]["token_ids"]))
HIDING = {
    "text": '{"text": TEXT, "text": OTHER}',
    "spaced": '{"text" : TEXT, "text" : "Note: no"}',
    "middle": '{"text": "a", "text": TEXT, "text": "a"}',
    "ids": '{"token_ids": IDS, "token_ids": [1, 2]}',
    "nested": '{"choices": [{"message": {"content": TEXT, "content": OTHER}}]}',
    "object": '{"choices": [{"text": TEXT}], "choices": [{"text": OTHER}]}',
    "ids within": '{"outputs": [{"token_ids": IDS}], "outputs": [{"token_ids": [1]}]}',
    "unnamed ids": '{"text": "a", "drawn": IDS, "drawn": []}',
    "context": '{"text": "a", "context": {"reply": TEXT}, "context": {}}',
    "piece": '{"choices": [{"delta": {"content": " a", "content": ""}}]}',
    "blocks": '{"role": "assistant", "content": [{"text": "As a"}], "content": []}',
    "lenient": '{"text": TEXT, "text": OTHER, "loss": NaN, "label": "\\ud83d"}',
}
# These resemble no record, so a program's log scans their line as text.
DISGUISING = {
    "role": '{"role": "assistant", "content": TEXT, "role": "user"}',
    "attribute": '{"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": ['
    '{"key": "gen_ai.completion", "value": {"stringValue": TEXT}}, '
    '{"key": "gen_ai.completion", "value": {"stringValue": "ok"}}]}]}]}]}',
}
LAYOUTS = {
    "a.jsonl": "{0}\n{1}\n",
    "crlf.jsonl": "\ufeff{0}\r\n\ufeff{1}\r\n",
    "a.json": "[\n{0}, {1}]",
    "a.sse": "data: {0}\n\ndata: {1}\n\n",
    "a.log": "2026-01-02 03:04:05 INFO {0}\n2026-01-02 03:04:06 INFO {1}\n",
}


def filled(record):
    return record.replace("IDS", IDS).replace("OTHER", OTHER).replace("TEXT", TEXT)


def scanned(run, name, content, *flags):
    Path(name).write_text(content, newline="")
    return run("detect", name, "--key", KEY, "--format", "jsonl", *flags)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("case", HIDING)
def test_a_hidden_value_is_an_error_that_spoils_no_other_record(run, name, case):
    ran = scanned(run, name, LAYOUTS[name].format(filled(HIDING[case]), filled('{"text": TEXT}')))
    assert (ran.status, [r["verdict"] for r in ran.records]) == (2, ["error", "detected"])
    assert "is repeated" in ran.records[0]["error"]


@pytest.mark.parametrize(("name", "verdict"), [("a.jsonl", "error"), ("a.log", "detected")])
@pytest.mark.parametrize("case", DISGUISING)
def test_a_repeated_role_or_attribute_hides_nothing(run, case, name, verdict):
    records = filled(DISGUISING[case]), filled('{"text": TEXT}')
    ran = scanned(run, name, LAYOUTS[name].format(*records))
    assert [r["verdict"] for r in ran.records] == [verdict, "detected"]


def test_the_remedy_finds_the_mark_among_other_rows(run):
    rows = [json.dumps({"text": row["text"]}) for row in UNMARKED]
    content = "\n".join([*rows, filled(HIDING["text"])])
    remedy = scanned(run, "a.jsonl", content).records[-1]["error"].partition("scan both with ")[2]
    ran = scanned(run, "a.jsonl", content, *remedy.split())
    assert [r["verdict"] for r in ran.records] == ["detected"]


@pytest.mark.parametrize(
    "record",
    [
        '{"time": "03:04", "time": "03:05", "text": TEXT}',
        '{"text": TEXT, "text": TEXT}',
        '{"text": null, "text": TEXT}',
        '{"text": "pending", "text": TEXT}',
        '{"text": TEXT, "message": "start", "message": "end", "shape": [1, 2], "shape": [3]}',
        '{"text": TEXT, "request": {"body": OTHER, "n": 1}, "request": {"body": OTHER, "n": 2}}',
        '{"text": TEXT, "traceback": OTHER, "traceback": ""}',
        '{"text": TEXT, "tokens": 3, "tokens": 4, "label": "\\u003a"}',
    ],
)
def test_a_repeat_that_hides_nothing_changes_nothing(run, record):
    clean = scanned(run, "a.jsonl", json.dumps(json.loads(filled(record))) + "\n").records
    repeated = scanned(run, "a.jsonl", filled(record) + "\n").records
    assert ([r["verdict"] for r in repeated], repeated[0]["notes"]) == (
        ["detected"],
        clean[0]["notes"],
    )


def test_every_value_in_a_tool_calls_arguments_is_read(run):
    call = {"function": {"name": "save", "arguments": filled('{"page": TEXT, "page": "End"}')}}
    record = json.dumps({"choices": [{"message": {"tool_calls": [call]}}]})
    ran = scanned(run, "a.jsonl", record, "--expect", "unwatermarked")
    assert (ran.status, [r["part"] for r in ran.records]) == (1, ["tool_call"])


def test_every_value_in_a_spans_messages_is_read(run):
    messages = filled('[{"parts": [{"type": "text", "content": TEXT, "content": "ok"}]}]')
    ran = scanned(run, "a.jsonl", json.dumps({"attributes": {"gen_ai.output.messages": messages}}))
    assert [r["verdict"] for r in ran.records] == ["detected"]
