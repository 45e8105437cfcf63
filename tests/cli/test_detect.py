import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.support import KEY, MARKED, MODEL, UNMARKED, write_lines
from wmk.core.files import output

WMK = [sys.executable, "-m", "wmk"]
YES, NO = {"text": MARKED[0]["text"]}, {"text": UNMARKED[0]["text"]}
SHORT, SHORT_HIT = {"text": "Yes."}, {"token_ids": MARKED[1]["token_ids"][:28]}
LOOP = {"text": "Hello.\n\n" + "I am stuck in a loop here. " * 30}


@pytest.fixture
def story():
    Path("story.txt").write_text(YES["text"])
    return "story.txt"


def test_one_file_in_plain_words(run, story):
    assert "Watermark detected: story.txt\nVery strong" in run("detect", story, "--key", KEY).out
    shown = " ".join(run("detect", story, "--key", 1).out.split())
    assert "says nothing about who wrote" in shown
    assert f"scheme synthid, tokenizer {MODEL}" in shown


def test_repetition_is_quoted_with_its_line_and_needs_no_key(run):
    Path("loop.txt").write_text(LOOP["text"])
    for ran in (run("repetition", "loop.txt"), run("detect", "loop.txt", "--key", 1)):
        assert "on line 3:" in ran.out
        assert "stuck in a loop" in ran.out
    ran = run("repetition", "loop.txt", "--format", "json", "--fail-on-repetition")
    assert (ran.status, json.loads(ran.out)["results"][0]["repetition"]["repeat_unit_size"]) == (
        1,
        8,
    )


@pytest.mark.parametrize(
    ("rows", "flags", "status"),
    [
        ([YES, NO], "", 0),
        ([YES, SHORT], "--expect watermarked", 0),
        ([YES, NO], "--expect watermarked", 1),
        ([YES, NO], "--expect watermarked --min-rate 0.5", 0),
        ([YES, NO], "--expect unwatermarked", 1),
        ([NO, SHORT], "--expect unwatermarked", 0),
        ([SHORT], "--expect unwatermarked", 1),
        ([SHORT], "--expect unwatermarked --min-tokens 0", 1),
        ([SHORT, SHORT_HIT], "--expect watermarked --alpha 0.2", 1),
        ([NO, SHORT_HIT], "--expect unwatermarked --alpha 0.05", 1),
        ([YES, LOOP], "--fail-on-repetition", 1),
        ([YES, {"oops": 1}], "--expect watermarked", 2),
        ([{"oops": 1}, NO], "--pool", 2),
    ],
)
def test_gate(run, tmp_path, rows, flags, status):
    ran = run("detect", write_lines(tmp_path / "a.jsonl", rows), "--key", KEY, *flags.split())
    assert ran.status == status


def test_gate_in_the_config_and_its_summary(run, tmp_path):
    Path("wmk.toml").write_text(f'[detect]\nexpect = "watermarked"\n[[watermark]]\nkey = "{KEY}"')
    write_lines(tmp_path / "a.jsonl", [YES, NO, SHORT])
    ran = run("detect", ".", "--format", "json", "-o", "report.json")
    summary = json.loads(Path("report.json").read_text())["summary"]
    assert (ran.status, summary["judged"], summary["too_short"]) == (1, 2, 1)
    assert (summary["expected_false_alarms"], summary["passed_over"]) == (0.002, {"wmk_files": 2})
    assert run("detect", "a.jsonl", "--min-rate", 0.5).status == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("story.txt", "no key"),
        (f"story.txt --key {KEY}999", "out of range"),
        (f"story.txt --key {KEY},2", "one key"),
        (f"story.txt --key-file {KEY}", "key file"),
        (f"story.txt --param key={KEY} --key 1", "no setting"),
        ("story.txt --key 1 --tokenizer ./none", "--tokenizer"),
        ("story.txt --key 1 --tokenizer story.txt", "not a tokenizer"),
        ("story.txt --key 1 --alpha 2", "alpha"),
        ("story.txt --key 1 --encoding klingon", "--encoding"),
        ("story.txt --key 1 --format yaml", "--format"),
        ("story.txt --key 1 --format json --explain", "forger"),
        ("story.txt --key 1 -o story.txt", "also an input"),
        ("story.txt --key 1 -o none/out", "cannot write"),
        ("story.txt --key 1 --bayesian-params story.txt", "wmk train"),
        ("missing.txt --key 1", "No such file"),
        (". --key 1 --include *.csv", "no document"),
        pytest.param(
            "story.txt --key 1 --device cuda",
            "--device cpu",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, story, flags, cause):
    ran = run("detect", *flags.split())
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err
    assert KEY not in ran.out + ran.err


def test_an_unexpected_error_is_status_2_and_shows_no_key(run, story, monkeypatch):
    monkeypatch.setattr("wmk.cli.flags.scoring.Examiner", lambda *_, **__: {}[KEY])
    ran = run("detect", story, "--key", KEY)
    assert (ran.status, "internal error" in ran.err, KEY in ran.err) == (2, True, False)


def test_an_interrupted_report_leaves_the_old_file():
    Path("report").write_text("old")
    with pytest.raises(KeyboardInterrupt), output(Path("report")) as out:
        out.write("new")
        raise KeyboardInterrupt
    assert (os.listdir(), Path("report").read_text()) == (["report"], "old")


def test_a_page_on_stdin_loads_nothing_heavy_and_needs_no_network(run, story):
    run("detect", story, "--key", 1)  # caches the tokenizer
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wmk", "detect", "-", "--key", KEY],
        input=YES["text"],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "Watermark detected: stdin" in ran.stdout
    assert "tokenizers" in imported
    assert not imported & {"torch", "transformers", "numba", "scipy", "jinja2", "gigatoken"}


@pytest.mark.parametrize("number", [signal.SIGPIPE, signal.SIGINT])
def test_a_closed_pipe_and_ctrl_c_end_it_quietly(tmp_path, number):
    path = write_lines(tmp_path / "a.jsonl", [{"token_ids": [1, 2]}] * 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def listen():  # a shell's background jobs inherit an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*WMK, "detect", path, "--key", "1"], preexec_fn=listen, **pipes
    ) as process:
        process.stdout.readline()
        process.stdout.close() if number == signal.SIGPIPE else process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (-number, b"")


def test_train_makes_parameters_that_detect_loads(run, tmp_path, story):
    path = write_lines(tmp_path / "a.jsonl", MARKED)
    assert run("train", path, "--key", KEY, "-o", "fit.json").status == 0
    ran = run("detect", story, "--key", KEY, "--bayesian-params", "fit.json", "--format", "jsonl")
    assert (ran.records[0]["score"]["name"], ran.records[0]["verdict"]) == ("bayesian", "detected")
    assert "does not carry" in run("train", path, "--key", 1).err
