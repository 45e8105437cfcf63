import gzip
import json
import lzma
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.support import COMPLETIONS, DATA
from wmk.core.cores import container_quota
from wmk.inputs import limits
from wmk.inputs.assembly import Pending
from wmk.inputs.formats import text_source
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader
from wmk.inputs.shards import lines as line_shards
from wmk.inputs.shards import plan
from wmk.inputs.shards.kinds import Documents
from wmk.inputs.shards.plan import Plan

ROWS = [{"id": number, "text": row["text"]} for number, row in enumerate(COMPLETIONS)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" * (1 + row["id"] % 2) for row in ROWS)
DAMAGED = LINES + '{"text": \n' + LINES.rstrip()
STREAMS = (DATA / "logs" / "two-streams-one-id.jsonl").read_text() * 4
EVENTS = (DATA / "logs" / "anthropic.sse").read_text() * 5
SAMPLES = "".join(json.dumps({"doc_id": r["id"], "resps": [[r["text"]]]}) + "\n" for r in ROWS * 2)
FILES = {
    "plain.jsonl": DAMAGED.encode(),
    "windows.jsonl": DAMAGED.replace("\n", "\r\n").encode("utf-8-sig"),
    "returns.jsonl": DAMAGED.replace("\n", "\r").encode(),
    "undecodable.jsonl": LINES.encode() + b'{"text": "\xe9"}\n' + LINES.encode(),
    "packed.log.xz": lzma.compress((LINES * 3).encode(), preset=0),
    "streams.jsonl": STREAMS.encode(),
    "cut-stream.jsonl": (STREAMS + STREAMS[: STREAMS.index("\n", 2000) + 1]).encode(),
    "events.sse": EVENTS.encode(),
    "samples.jsonl": SAMPLES.encode(),
}


@pytest.fixture(autouse=True)
def small_heads(monkeypatch):
    monkeypatch.setattr(line_shards, "_HEAD_BYTES", 2000)


def in_shards(monkeypatch, name, size, *, loaded=False):
    monkeypatch.setattr(plan, "SHARD_BYTES", size)
    reader, pending = Reader(), Pending()
    shards = list(Plan([name], reader, 1000).shards())
    sent = [shard.loaded(reader) if loaded else shard for shard in shards]
    documents = [document for shard in sent for document in shard.documents(reader, pending)]
    assert pending.is_empty
    return shards, documents


@pytest.mark.parametrize("name", FILES)
def test_shards_give_the_documents_of_the_whole(monkeypatch, name):
    Path(name).write_bytes(FILES[name])
    whole = list(Reader().read([name]))
    for size in (101, 777, 1024, 2500):
        shards, documents = in_shards(monkeypatch, name, size, loaded=size == 777)
        assert documents == whole
        assert len(shards) > 5
        assert not any(isinstance(shard, Documents) for shard in shards)
        assert sum(shard.size for shard in shards) == len(FILES[name])


@pytest.mark.parametrize("rows_in_group", [3, 10_000])
@pytest.mark.parametrize("loaded", [False, True])
def test_parquet_is_cut_within_row_groups_too(monkeypatch, rows_in_group, loaded):
    rows = [{"id": n, "text": f"{n} {ROWS[n % 33]['text'][:200]}"} for n in range(900)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet", rows_in_group)
    shards, documents = in_shards(monkeypatch, "a.parquet", 2000, loaded=loaded)
    assert (len(shards) > 3, documents) == (True, list(Reader().read(["a.parquet"])))


def test_a_large_file_that_breaks_off_ends_in_an_error(monkeypatch):
    Path("a.jsonl.gz").write_bytes(gzip.compress((LINES * 80).encode())[:-5000])
    _, documents = in_shards(monkeypatch, "a.jsonl.gz", 3000)
    assert (len(documents) > 1000, "damaged" in str(documents[-1].error)) == (True, True)


def test_a_line_past_the_limit_spoils_no_other(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 3000)
    monkeypatch.setattr(text_source, "_CHUNK", 500)
    Path("a.jsonl").write_text(LINES + json.dumps({"text": "a" * 50_000}) + "\n" + LINES)
    _, documents = in_shards(monkeypatch, "a.jsonl", 1000)
    assert ["limit" in str(d.error) for d in documents if d.error] == [True]
    assert documents[-1].line == 2 * LINES.count("\n") + 1


def test_a_file_that_shrinks_is_an_error_and_no_gap(monkeypatch):
    Path("a.jsonl").write_text(LINES)
    shards, _ = in_shards(monkeypatch, "a.jsonl", 3000)
    Path("a.jsonl").write_text("")
    (document,) = shards[1].documents(Reader(ReadOptions()), Pending())
    assert ("shrank" in str(document.error), shards[1].file.is_here()) == (True, False)


def test_a_containers_limit_counts(tmp_path):
    for name, text in {
        "cpu.max": "max 100000",
        "pod/cpu.max": "250000 100000",
        "pod/app/cpu.max": "max 100000",
        "cpu,cpuacct/cpu.cfs_quota_us": "400000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert container_quota(tmp_path, "0::/pod/app\n") == 2.5
    assert container_quota(tmp_path, "3:cpu,cpuacct:/docker/a\n") == 4
    assert container_quota(tmp_path, "0::/\n") > 1e9
