"""The rule for records: no shape and no field's name keeps a marked string from a gate."""

import json
import math
import random
import re
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.inputs import log_shapes as shapes
from tests.inputs.log_shapes import USER, assistant, completion, lines
from tests.inputs.test_formats import table
from tests.support import KEY, MARKED, UNMARKED
from wmk.inputs.assembly import Pending
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader
from wmk.inputs.records.leaves import JOINED_LENGTH
from wmk.inputs.shards import lines as line_shards
from wmk.inputs.shards import plan

YES, NO = MARKED[1]["text"].strip(), UNMARKED[0]["text"].strip()
OTHERS = [row["text"].strip() for row in UNMARKED[1:]]
GATE = ("--expect", "unwatermarked")
NAMES = (
    *("prompt", "input", "metadata", "usage", "logprobs", "context", "system", "content", "data"),
    *("message", "delta", "body", "value", "payload", "token", "tools", "args", "k", "two words"),
)


def scan(run, content, *flags, name="a.jsonl"):
    Path(name).write_text(content)
    ran = run("detect", name, "--key", KEY, "--format", "json", *flags)
    report = json.loads(ran.out)
    return ran.status, report["results"], report["summary"]


def read(content, name="a.jsonl", **options):
    return list(Reader(ReadOptions(**options)).read_bytes(name, content.encode()))


def outline(results):
    return [(result["part"], result["verdict"]) for result in results]


def cut(text, rng):
    longest, pieces = rng.choice([3, 8, 30, 90]), []
    while text:
        size = rng.randint(1, longest)
        pieces.append(text[:size])
        text = text[size:]
    return pieces


def random_nest(rng):
    """A function that buries any value in the same few layers."""
    layers = [(rng.randrange(6), rng.sample(NAMES, 2)) for _ in range(rng.randint(0, 3))]
    outermost = rng.choice(NAMES)

    def nest(value):
        for kind, (name, sibling) in layers:
            fields = {sibling: "ok", name: value}
            printed = (json.dumps(fields), repr(fields), f"INFO got {json.dumps(fields)}")
            value = (fields, [fields], [7, value], *printed)[kind]
        return {outermost: value}

    return nest


def planted(seed):
    """Records that hold one marked text, between unmarked ones."""
    rng = random.Random(seed)
    text, nest, item = rng.choice(MARKED)["text"], random_nest(rng), random_nest(rng)
    host = rng.choice(
        [{}, {"text": NO}, completion(assistant(NO)), {"messages": [USER, assistant(NO)]}]
    )
    form = rng.choice(["whole", "name", "list", "objects", "numbered", "records", "chunks"])
    pieces = cut(text, rng)
    if form == "records":
        records = [nest(piece) for piece in pieces]
    elif form == "chunks":
        records = [shapes.chunk({"content": "a "}) | {"extra": nest(piece)} for piece in pieces]
    else:
        value = {
            "whole": text,
            "name": {text: 1},
            "list": pieces,
            "objects": list(map(item, pieces)),
            "numbered": {str(number): piece for number, piece in enumerate(pieces)},
        }[form]
        records = [nest(value) | host]
    return [{"text": NO}, *records, {"text": NO}]


def test_a_planted_mark_never_passes_the_gate(run):
    Path("logs").mkdir()
    writers = {
        "jsonl": lambda records: lines(*records),
        "json": lambda records: json.dumps(records, indent=1),
        "sse": lambda records: shapes.events(*records),
    }
    for seed in range(120):
        suffix = list(writers)[seed % len(writers)]
        Path("logs", f"{seed}.{suffix}").write_text(writers[suffix](planted(seed)))
    ran = run("detect", "logs", "--key", KEY, "--alpha", "1e-6", *GATE, "--format", "jsonl")
    found = {int(Path(r["source"]).stem) for r in ran.records if r["verdict"] == "detected"}
    assert (ran.status, set(range(120)) - found) == (1, set())


def chat(prompt, answer=NO):
    return {"messages": [{"role": "user", "content": prompt}, assistant(answer)]}


def test_a_known_shapes_other_strings_in_each_kind_of_run(run):
    content = lines(chat(YES), chat(OTHERS[0]) | {"drafts": [{"body": MARKED[2]["text"]}]})
    answer = ("answer", "not_detected")
    status, results, summary = scan(run, content, *GATE)
    assert outline(results) == [answer, ("prompt", "detected"), answer, ("other", "detected")]
    assert (status, summary["documents"], summary["also_scanned"]) == (1, 4, {"prompt": 1})
    for flags in [(), ("--expect", "watermarked")]:
        _, results, _ = scan(run, content, *flags)
        assert outline(results) == [answer, answer]
        assert "messages[].content, drafts[].body was not read" in results[1]["notes"][0]
    assert scan(run, content, *GATE, "--field", "messages")[0] == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "claude.json",
            json.dumps([{"chat_messages": [{"text": YES, "content": [{"text": YES}]}]}]),
        ),
        ("webui.json", json.dumps([{"chat": {"messages": [USER, assistant(YES)]}}])),
        ("discord.json", json.dumps({"messages": [{"content": "Hi"}, {"content": YES}]})),
        ("docker.jsonl", lines({"log": lines(completion(assistant(YES))), "stream": "stdout"})),
        (
            "a.csv",
            table(["Essays"], ["Name", "Content"], ["A", "None."], ["B", YES], delimiter=";"),
        ),
        ("bare.csv", table([YES])),
        ("twice.csv", table(["note", "note"], [YES, "ok"])),
    ],
    ids=lambda value: value[:12],
)
def test_an_unknown_shape_needs_a_field_only_where_answers_are_judged(name, content):
    for options in ({}, {"scan_other_text": True}):
        (document,) = (d for d in read(content, name, **options) if d.part == "answer")
        assert (document.text, document.notes[0].code) == (YES, "other_string")
    assert "--field" in str(read(content, name, needs_answers=True)[0].error)


def test_every_column_of_a_parquet_file_is_seen():
    pyarrow.parquet.write_table(pyarrow.table({"content": [YES]}), "a.parquet")
    pyarrow.parquet.write_table(pyarrow.table({"text": [NO], "meta": [{"k": YES}]}), "b.parquet")
    found = Reader(ReadOptions(scan_other_text=True)).read(["a.parquet", "b.parquet"])
    assert [(d.part, d.text) for d in found] == [("answer", YES), ("answer", NO), ("other", YES)]


def test_short_records_are_counted_unless_a_file_has_nothing_else():
    reader = Reader()
    (document,) = reader.read_bytes("a.jsonl", lines({"body": "a"}, {"body": YES}).encode())
    assert (document.line, reader.passed_over.counts) == (2, {"short_records": 1})
    assert read(lines({"body": "a"}))[0].error.code == "no_text"


def test_one_records_strings_share_one_alpha(run):
    records = [{"text": NO, "a": YES}, {"text": NO, "a": YES, "b": OTHERS[:3]}]
    _, results, summary = scan(run, lines(*records), *GATE)
    answer, alone, same_answer, among_four = results
    assert among_four["log10_p"] == pytest.approx(alone["log10_p"] + math.log10(4))
    assert answer["p_value"] == same_answer["p_value"]
    assert summary["expected_false_alarms"] == pytest.approx(4 * summary["alpha"])


def test_other_strings_never_help_to_meet_a_rate(run):
    content = lines(chat(OTHERS[0], YES) | {"more": OTHERS[1:]}, chat(OTHERS[1]))
    status, _, summary = scan(run, content, *GATE, "--min-rate", "0.6")
    assert (status, summary["judged"]) == (1, 2)


def test_a_trace_with_no_call_is_still_judged_by_its_text(run):
    for text, status in [(NO, 0), (YES, 1)]:
        assert scan(run, lines(shapes.observation(text, type="SPAN")), *GATE)[0] == status


def test_a_baseline_accepts_a_prompt_and_a_pool_does_not_drown_one(run):
    content = lines(chat(YES), *(chat("Go on.", text) for text in OTHERS))
    assert outline(scan(run, content, *GATE, "--pool")[1])[0] == ("prompt", "detected")
    scan(run, content, *GATE, "--write-baseline", "known.json")
    status, _, summary = scan(run, content, *GATE, "--baseline", "known.json")
    assert (status, summary["judged"]) == (0, 1 + len(OTHERS))


@pytest.mark.parametrize(
    "again",
    [
        {"copy": YES},
        {"preview": YES[:300]},
        {"rendered": f"<|assistant|>{YES}<|end|>"},
        {"tokens": re.findall(r"\s*\S+", YES)},
        {"raw": json.dumps(completion(assistant(YES)))},
    ],
    ids=list,
)
def test_an_answer_that_is_kept_twice_is_one_document(again):
    for options in ({}, {"scan_other_text": True}):
        (document,) = read(lines(completion(assistant(YES)) | again), **options)
        assert (document.text, document.notes) == (YES, ())


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(plan, "SHARD_BYTES", 3000)
    monkeypatch.setattr(line_shards, "_HEAD_BYTES", 2000)


def test_a_recurring_system_prompt_is_reported_once(run, small_shards):
    system = {"role": "system", "content": YES}
    content = lines(*({"messages": [system, USER], "response": text} for text in OTHERS * 2))
    status, results, summary = scan(run, content, *GATE)
    assert [r["line"] for r in results if r["part"] == "prompt"] == [1]
    assert (status, summary["detected"]) == (1, 1)


def test_pieces_are_joined_across_the_edge_of_a_shard(small_shards):
    pieces = re.findall(r"\s*\S+", YES)
    Path("a.jsonl").write_text(lines(*({"at": "0" * 40, "piece": piece} for piece in pieces)))
    reader = Reader()
    shards = list(plan.Plan(["a.jsonl"], reader, 1000).shards())
    apart = [document.text for shard in shards for document in shard.documents(reader, Pending())]
    assert len(shards) > 3
    for start in range(0, len(YES), 10):
        assert any(YES[start : start + 150] in joined for joined in apart)


def test_a_long_run_of_pieces_is_joined_in_overlapping_stretches():
    text = " ".join(OTHERS * 3)
    found = [d.text for d in read(lines(*({"piece": p} for p in shapes.pieces(text, 5))))]
    assert max(map(len, found)) <= JOINED_LENGTH
    for start in range(0, len(text), 97):
        assert any(text[start : start + 400] in joined for joined in found)


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"12:00:00 INFO {json.dumps({'d': piece})}\n" for piece in shapes.pieces(YES, 7)),
        f"12:00:00 INFO Reply(id='a', parts={shapes.pieces(YES, 7)!r})\n",
        f"12:00:00 INFO {json.dumps({'d': shapes.pieces(YES, 7) * 2})}"[:1600] + "\n",
    ],
    ids=["events", "objects", "cut short"],
)
def test_a_log_of_no_known_record_is_opened(content):
    assert any(YES in d.text for d in read(content, "a.log", scan_other_text=True))
