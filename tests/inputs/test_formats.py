import csv
import gzip
import io
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import wmk
from tests.support import KEY, MARKED, MODEL, write_lines
from wmk.inputs import limits
from wmk.inputs.formats import text_source
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader
from wmk.text.tokenizer import load_tokenizer

TEXT = MARKED[1]["text"] + ' "caf\xe9", \u2028; end'
IDS = load_tokenizer(MODEL).encode([TEXT]).ids.tolist()
SPELLED = [f"token_id:{token}" for token in IDS]
USER = {"role": "user", "content": "Hello"}
TOOL_CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]}


def chat(**choice):
    return {"id": "x", "choices": [{"index": 0, "message": {"content": TEXT}} | choice]}


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def events(*records):
    return "".join(f"data: {lines(record)}\n" for record in records) + "data: [DONE]\n\n"


def table(*rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def chunk(text, name="x", **choice):
    return {"id": name, "choices": [{"index": 0, "delta": {"content": text}} | choice]}


RESPONSE = {"type": "message", "content": [{"type": "output_text", "text": TEXT}]}
FILES = {
    "a.md": TEXT,
    "a.jsonl": "\n" + lines({"id": "x", "completion": TEXT}) + " \n",
    "upper.JSONL": lines({"ID": "x", "Text": TEXT}),
    "ids.jsonl": lines({"id": "x", "text": "a label", "token_ids": IDS}),
    "array.json": json.dumps([{"id": "x", "generated_text": TEXT}], indent=2),
    "lines.json": lines({"id": "x", "output": TEXT}),
    "chat.json": json.dumps(chat(), indent=1),
    "chat.txt": json.dumps(chat(), indent=1),
    "chat-ids": lines(chat(message={"content": None}, token_ids=IDS)),
    "spelled.json": lines(
        chat(logprobs={"content": [{"token": t, "logprob": -1} for t in SPELLED]})
    ),
    "legacy.json": lines({"id": "x", "choices": [{"text": "", "logprobs": {"tokens": SPELLED}}]}),
    "gaps.json": lines(chat(token_ids=IDS[::2]) | {"usage": {"completion_tokens": len(IDS)}}),
    "responses.json": lines({"id": "x", "output": [{"type": "reasoning"}, RESPONSE]}),
    "responses.txt": events(
        {"type": "response.output_text.delta", "delta": "As"},
        {"type": "response.completed", "response": {"id": "x", "output": [RESPONSE]}},
    ),
    "batch.jsonl": lines({"id": "b", "custom_id": "x", "response": {"body": chat() | {"id": "c"}}}),
    "stream.txt": ": ping\n\n"
    + events(chunk(TEXT[:99]), chunk(TEXT[99:]), {"id": "x", "choices": []}),
    "chunks.jsonl": lines(chunk(TEXT[:99]), chunk(TEXT[99:])),
    "log.jsonl": lines(
        {
            "id": "x",
            "messages": [USER, TOOL_CALL, {"role": "assistant", "content": [{"text": TEXT}]}],
        }
    ),
    "reply.jsonl": lines({"id": "x", "messages": [USER], "response": TEXT}),
    "sharegpt.json": lines([{"id": "x", "conversations": [{"from": "gpt", "value": TEXT}]}]),
    "samples.jsonl": lines(*({"doc_id": "x", "resps": [[TEXT]], "filter": f} for f in "ab")),
    "a.csv": table(["id", "text"], ["x", TEXT]),
    "titled.csv": table(["Output"], [], ["ID", " Response"], ["x", TEXT], ["", ""], delimiter=";"),
    "a.tsv": table(["id", "token_ids"], ["x", IDS], delimiter="\t"),
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture(scope="module")
def expected():
    return wmk.Detector(key=KEY).detect(TEXT).log10_p


def read(content, name, **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(Reader(ReadOptions(**options)).read([name]))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_every_format_gives_the_same_p_value(run, expected, name, saved_as):
    path = Path(name + ".gz" * (saved_as == "gzip"))
    path.write_bytes(SAVED_AS[saved_as](FILES[name]))
    (record,) = run("detect", path, "--key", KEY, "--format", "jsonl").records
    assert (record["log10_p"], record["id"]) == (expected, None if name == "a.md" else "x")
    assert bool(record["notes"]) == (name in ("gaps.json", "chunks.jsonl"))


def test_parquet(run, expected):
    rows = {"id": [7, 8], "text": [TEXT, None], "token_ids": [None, IDS], "other": [1, 2]}
    pyarrow.parquet.write_table(pyarrow.table(rows), "a.parquet")
    records = run("detect", "a.parquet", "--key", KEY, "--format", "jsonl").records
    assert [(r["id"], r["row"], r["log10_p"]) for r in records] == [
        (7, 1, expected),
        (8, 2, expected),
    ]


@pytest.mark.parametrize("name", ["array.json", "a.csv", "stream.txt", "chat.json"])
def test_chunk_edges_change_nothing(monkeypatch, name):
    content = SAVED_AS["windows"](FILES[name])
    whole = read(content, name)
    for size in range(101, 125):
        monkeypatch.setattr(text_source, "_CHUNK", size)
        assert read(content, name) == whole


def test_interleaved_streams_are_joined_by_id_and_choice():
    chunks = [chunk("a"), chunk("b", "y"), chunk("c", index=1), chunk("d"), chunk("e", "y")]
    found = [(d.id, d.index, d.text) for d in read(events(*chunks), "s.sse")]
    assert found == [("x", 0, "ad"), ("x", 1, "c"), ("y", 0, "be")]


def test_field_takes_a_path_and_leaves_other_ids_alone():
    (document,) = read(lines({"a": [{"b": "hi"}], "token_ids": [1]}), "a.jsonl", field="a.0.b")
    assert (document.text, document.token_ids) == ("hi", None)


def test_every_text_field_is_read_and_an_unused_flag_is_named():
    asked, answered = read(lines({"text": "asked", "response": "answered"}), "a.jsonl")
    assert (asked.text, answered.text) == ("asked", "answered")
    assert "the field response" in str(answered.notes[0])
    assert "not used" in str(read("Prose.", "a.txt", field="a")[0].notes[0])


def test_wide_text_in_a_folder_is_not_taken_for_binary():
    Path("a.txt").write_bytes("wide".encode("utf-16-le"))
    assert "--encoding" in str(next(Reader().read(["."])).error)


@pytest.mark.parametrize("text", ["a" + " " * 900_000 + "b", '",' * 200], ids=["spaces", "quotes"])
def test_text_that_would_make_a_pattern_backtrack_is_read(text):
    assert read(text, "answer")[0].text == text


def test_json_that_a_model_wrote_stays_text():
    assert read('{"name": "Ada"}', "answer.txt")[0].text == '{"name": "Ada"}'


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"text": ', "not valid JSON"),
        (b'{"body": "a", "tokens": [1]}', "body, tokens. Name the text's field with --field"),
        (b'{"token_ids": [1, -100]}', "negative"),
        (b'{"token_ids": [1.5]}', "whole numbers"),
        (b'{"text": "caf\xe9"}', "--encoding"),
        (b'{"custom_id": "a", "response": null, "error": {"message": "quota"}}', "quota"),
        (b'{"choices": [{"message": 5}]}', "unexpected type"),
        (b'{"text": null}', "--field"),
        (b"7", "not a JSON object"),
        (b'{"text": "a", "b": ' + b"[" * 101 + b"]" * 101 + b"}", "nested"),
        pytest.param(b'{"a":' * 100_000, "nested", id="very deep"),
    ],
)
def test_one_bad_record_spoils_no_other(bad, cause):
    first, failed, last = read(b'{"text": "a"}\n\n' + bad + b'\n{"text": "b"}', "a.jsonl")
    assert (first.text, failed.line, last.text, last.line) == ("a", 3, "b", 4)
    assert cause in str(failed.error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", " \n", "empty"),
        ("a.json", "[]", "empty"),
        ("a.txt", '{"error": {"message": "over quota"}}', "over quota"),
        ("a.txt", 'event: delta\ndata: {"delta": {"text": "a"}}\n', "--field"),
        ("a.txt", b"\x89PNG\0\0", "picture"),
        ("a.txt", "wide".encode("utf-16"), "--encoding"),
        ("a.gz", gzip.compress(b"some words")[:-9], "damaged"),
        ("a.json", '[{"text": "a"}, {"text": "b"', "not valid JSON"),
        ("a.csv", "id,body\n1,a", "id, body"),
        ("a.csv", "id,text\n1,a,b", "more cells"),
        ("a.csv", 'id,text\n1,"a\n2,b', "quotes"),
        ("a.parquet", "text", "Parquet"),
    ],
)
def test_bad_files_name_their_cause(name, content, cause):
    assert cause in str(read(content, name)[-1].error)


def test_another_encoding():
    assert read("caf\xe9".encode("utf-16"), "a.txt", encoding="utf-16")[0].text == "caf\xe9"


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 2**20)
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 2**21)
    long = lines({"text": "a" * 2**22})
    assert "limit" in str(read("a" * 2**22, "a.txt")[0].error)
    assert "limit" in str(read(f"[{long}]", "a.json")[0].error)
    assert [d.text for d in read(long + lines({"text": "b"}), "a.jsonl")] == [None, "b"]
    assert "decompresses" in str(read(gzip.compress(b"\n" * 2**24), "a.jsonl.gz")[-1].error)


def test_folders(tmp_path):
    for name in (
        "b.txt",
        "a/z.txt",
        "a/keep.log",
        "a/x.log",
        "skip/c.txt",
        "d.md",
        "wmk.toml",
        "p.key",
    ):
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("words")
    Path(".git").mkdir()
    Path(".gitignore").write_text("*.log\nskip/\n")
    Path("out/a/.gitignore").write_text("!keep.log\n")
    Path("out/image.png").write_bytes(b"\x89PNG\0")
    Path("out/loop").symlink_to(tmp_path)
    write_lines(Path("out/tools.jsonl"), [{"messages": [USER, TOOL_CALL]}])
    reader = Reader(ReadOptions(exclude=["*.md"]))
    found = [document.source for document in reader.read(["out", "out/a/x.log"])]
    assert found == ["out/a/keep.log", "out/a/z.txt", "out/b.txt", "out/a/x.log"]
    counts = {"ignored": 3, "binary_files": 1, "special_files": 1, "wmk_files": 2, "tool_calls": 1}
    assert reader.passed_over.counts == counts
    assert [d.source for d in Reader(ReadOptions(include=["z.*"])).read(["out"])] == ["out/a/z.txt"]
