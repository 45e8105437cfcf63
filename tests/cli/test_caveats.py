"""A run says what it assumed, what it passed over and which flags it could not obey."""

import json
from pathlib import Path

import pytest

from tests.support import CONFIG, GPT2, KEY, MARKED, MODEL, UNMARKED, completions, write_lines

EXPLICIT = ("--key", KEY, "--scheme", "synthid", "--tokenizer", MODEL)


def assumptions(run, rows, *flags):
    ran = run("detect", write_lines(Path("a.jsonl"), rows), "--format", "json", *flags)
    listed = json.loads(ran.out)["summary"]["assumptions"]
    assert [line for line in ran.err.splitlines() if not line.startswith("Warning")] == listed
    return " ".join(listed)


def test_a_negative_says_once_what_was_assumed(run, monkeypatch):
    said = assumptions(run, UNMARKED, "--key", KEY)
    assert (said.count(MODEL), said.count("wmk's own and no engine's")) == (1, 1)
    assert "49152" in assumptions(run, UNMARKED[:1], "--key", KEY, "--scheme", "kgw")
    assert "gpt-5" in assumptions(run, [UNMARKED[0] | {"model": "gpt-5"}], *EXPLICIT)
    monkeypatch.setenv("WMK_KEY", "987654321")
    said = assumptions(run, MARKED, "--config", CONFIG, "--watermark", "synthid")
    assert ("WMK_KEY" in said, "987654321" in said) == (True, False)


def test_nothing_is_said_of_a_detection_or_of_settings_that_were_given(run):
    assert not assumptions(run, MARKED, "--key", KEY)
    assert not assumptions(run, [UNMARKED[0] | {"model": MODEL.split("/")[1].lower()}], *EXPLICIT)
    assert not assumptions(run, UNMARKED[:1], "--key", 1, "--scheme", "gumbel", "--tokenizer", GPT2)


@pytest.mark.parametrize(
    "form", ["text", "json", "jsonl", "csv", "sarif", "junit", "html", "statement"]
)
def test_every_format_names_the_files_that_were_passed_over(run, form):
    Path("a.txt").write_text(UNMARKED[0]["text"])
    Path("essay.wpd").write_bytes(b"\xffWPC" + bytes(600))  # WordPerfect's
    ran = run("detect", ".", "--key", KEY, "--format", form)
    assert ran.status == 0
    assert "essay.wpd" in (ran.err if form in ("jsonl", "csv") else ran.out)


def test_under_a_gate_only_files_that_may_hold_text_are_errors(run):
    Path("a.txt").write_text(UNMARKED[0]["text"])
    for number in range(60):
        Path(f"{number}.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    gate = ("detect", ".", "--key", KEY, "--expect", "unwatermarked")
    ran = run(*gate)
    assert (ran.status, "and 10 more" in ran.out) == (0, True)
    Path("server.log").write_bytes(b"\0" + MARKED[0]["text"].encode())
    assert (run(*gate).status, run(*gate, "--exclude", "*.log").status) == (2, 0)


def test_a_repeated_watermark_selects_them_all(run, tmp_path):
    rows = [completions(name)[0] for name in ("synthid", "gumbel", "dual-gumbel")]
    flags = ("--config", CONFIG, "--watermark", "synthid", "--watermark", "gumbel")
    path = write_lines(tmp_path / "a.jsonl", rows)
    found = run("detect", path, *flags, "--format", "jsonl").records
    assert [record["watermark"] for record in found] == ["synthid", "gumbel", None]
    assert "choose one" in run("train", path, *flags).err


@pytest.mark.parametrize(
    "flags", ["--key 2", "--temperature 0.5", "--raw", "--scheme gumbel --score mean"]
)
def test_a_flag_that_has_no_effect_is_warned_of(run, tmp_path, flags):
    path = write_lines(tmp_path / "a.jsonl", MARKED[:1])
    assert "warning" in run("detect", path, "--key", 1, *flags.split()).err
