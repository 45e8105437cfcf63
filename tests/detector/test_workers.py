import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support import COMPLETIONS, DATA, KEY, MARKED, json_lines, write_lines
from wmk.core import kernel_choice
from wmk.detector.scan import in_order, processes
from wmk.inputs.shards import lines as line_shards
from wmk.inputs.shards import plan


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(plan, "SHARD_BYTES", 3000)
    monkeypatch.setattr(line_shards, "_HEAD_BYTES", 2000)
    monkeypatch.setattr(in_order, "_TOKENS_THAT_REPAY_WORKERS", 0)


@pytest.fixture
def started(monkeypatch):
    groups, start = [], processes.Processes.__init__

    def counting(self, *arguments):
        start(self, *arguments)
        groups.append(self._workers)

    monkeypatch.setattr(processes.Processes, "__init__", counting)
    return groups


@pytest.mark.parametrize("form", ["json", "html"])
def test_output_and_gate_are_the_same_on_workers(run, small_shards, started, form):
    Path("logs").mkdir()
    rows = [{"text": row["text"], "pod": n % 3} for n, row in enumerate(COMPLETIONS)]
    write_lines(Path("logs/a.jsonl"), [*rows, {"oops": 1}, *rows[:9]])
    Path("logs/b.jsonl").write_text((DATA / "logs/two-streams-one-id.jsonl").read_text() * 3)
    Path("logs/c.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    for number in range(5):
        Path(f"logs/{number}.txt").write_text(MARKED[number]["text"])
    flags = ("--expect", "watermarked", "--max-run", 3, "--group-by", "pod", "--format", form)
    alone, shared = (run("detect", "logs", "--key", KEY, *flags, "--jobs", n) for n in (1, 2))
    assert (shared, list(map(len, started))) == (alone, [2])
    assert "in a row" in alone.err
    assert not any(worker.is_alive for worker in started[0])


def test_a_small_input_starts_no_worker(run, started):
    path = write_lines(Path("a.jsonl"), COMPLETIONS)
    assert (run("detect", path, path, "--key", KEY, "--jobs", 4).status, started) == (0, [])


_SPIED = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does before it imports NumPy
from wmk import cli
from wmk.core import subprocesses
from wmk.text import tokenizer
def spy(module, name):
    real = getattr(module, name)
    setattr(module, name, lambda *given: (os.write(1, f"{name} ".encode()), real(*given))[1])
spy(tokenizer, "ByteLevelEncoder"), spy(subprocesses, "_forked")
cli.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only there")
@pytest.mark.parametrize(("field", "built"), [("text", ["ByteLevelEncoder"]), ("token_ids", [])])
def test_workers_share_one_tokenizer_and_ids_need_none(tmp_path, field, built):
    rows = [{field: row[field]} for row in COMPLETIONS]
    write_lines(Path("a.jsonl"), rows * 300)
    command = ["detect", "a.jsonl", "--key", KEY, "--format", "jsonl", "-o", "out.jsonl"]
    # With nothing cached, `tokenizers` runs in the parent too, and must start no thread there.
    caches = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HF_HUB_CACHE": HF_HUB_CACHE}
    ran = subprocess.run(
        [sys.executable, "-c", _SPIED, *command, "--jobs", "2"],
        capture_output=True,
        text=True,
        env=os.environ | caches,
    )
    assert (ran.returncode, ran.stdout.split()) == (0, [*built, "_forked", "_forked"])
    records = json_lines(Path("out.jsonl").read_text())
    assert sum(record["verdict"] == "detected" for record in records) == 300 * len(MARKED)


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
def test_a_worker_that_dies_is_an_error_and_no_gap():
    line = json.dumps({"token_ids": list(range(40_000, 40_100))}) + "\n"
    Path("a.jsonl").write_text(line * 60_000)
    command = [sys.executable, "-m", "wmk", "detect", "a.jsonl", "--key", KEY, "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.readline()
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.kill(int(workers[-1]), signal.SIGKILL)
        _, errors = process.communicate()
    assert (process.returncode, "worker process died" in errors) == (2, True)
    assert not any(Path("/proc", worker).exists() for worker in workers)


def test_kernels_are_chosen_by_what_they_cost(monkeypatch):
    steps = round(1.0 / kernel_choice._SECONDS_SAVED_BY_STEP)  # a second's work

    def chosen(cached, times):
        monkeypatch.setattr(kernel_choice, "_is_cached", lambda _: cached)
        with kernel_choice.repeated(times):
            return kernel_choice.use_kernels(steps, "wmk.prf.unloaded_kernels")

    assert [chosen(True, 1), chosen(False, 1), chosen(False, 10), chosen(False, 1)] == [
        *(True, False, True, False)
    ]


def test_the_cache_is_looked_for_where_numba_keeps_it(tmp_path):
    code = (
        "import numpy; from wmk.core.kernel_choice import _is_cached as cached;"
        "from wmk.scoring.scores import gumbel_kernels as k; name = k.__name__;"
        "before = cached(name);"
        "k.fill_block_products(numpy.ones(1, 'u4'), numpy.ones(1, bool), numpy.arange(2), "
        "numpy.ones(1)); print(before, cached.__wrapped__(name))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"False True\n"


def test_a_trace_is_the_same_on_workers(run, small_shards, started):
    write_lines(Path("log.jsonl"), [{"text": row["text"]} for row in COMPLETIONS] * 5)
    Path("suspect.txt").write_text(MARKED[3]["text"])
    flags = ("--in", "log.jsonl", "--format", "jsonl", "--matches", 7)
    alone, shared = (run("trace", "suspect.txt", *flags, "--jobs", n) for n in (1, 2))
    assert (shared, list(map(len, started))) == (alone, [2])
    assert [match["equal_matches"] for match in shared.records[0]["matches"]] == [5] * 7
