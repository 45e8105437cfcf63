import csv
import io
import json
from pathlib import Path

import pytest

import wmk
from tests.generation.drawing import marked_ids
from tests.support import DATA, KEY, MARKED, MODEL, UNMARKED, completions, json_lines, write_lines
from wmk.config.published_keys import PUBLISHED_KEYS

LABELS = DATA / "labels"
HOSTILE = '=1+1 <script>alert(1)</script> [red]"x"'


@pytest.fixture
def plain():
    Path("plain.txt").write_text(UNMARKED[0]["text"])
    return "plain.txt"


def hidden(message):
    Path("hidden.txt").write_text("Words." + "".join(chr(0xE0000 + ord(c)) for c in message))
    return "hidden.txt"


@pytest.mark.parametrize("output_format", ["text", "json", "jsonl", "csv", "statement"])
def test_every_format_says_that_finding_nothing_shows_nothing(run, plain, output_format):
    Path("wmk.toml").write_text("not even TOML")
    ran = run("inspect", plain, "--format", output_format)
    said = ran.err if output_format in ("jsonl", "csv") else ran.out
    assert (ran.status, "Finding nothing shows nothing" in said) == (0, True)
    assert "Looked for labels" in said
    assert "No watermark" not in ran.out


def test_status_is_0_whatever_is_found_and_2_on_errors(run):
    assert run("inspect", LABELS).status == 0
    assert run("inspect", LABELS, "missing.txt").status == 2


def test_detect_still_needs_a_key_and_points_here(run, plain):
    ran = run("detect", plain, "--fail-on-label")
    assert (ran.status, "wmk inspect" in ran.err) == (2, True)


@pytest.mark.parametrize("command", [("inspect",), ("detect", "--key", KEY)])
def test_fail_on_label(run, plain, command):
    assert run(*command, plain, "--fail-on-label").status == 0
    ran = run(*command, plain, LABELS / "microsoft.txt", "--fail-on-label")
    assert (ran.status, "Gate failed: a label in 1 of 2 documents." in ran.out) == (1, True)


def test_fail_on_label_sees_every_string_of_a_record(run):
    labelled = (LABELS / "microsoft.txt").read_text()
    path = write_lines(Path("a.jsonl"), [{"text": UNMARKED[0]["text"], "summary": labelled}])
    ran = run("inspect", path, "--fail-on-label", "--format", "jsonl")
    assert (ran.status, [len(record["labels"]) for record in ran.records]) == (1, [0, 1])


def test_a_label_is_a_breach_like_any_other(run, plain):
    path = LABELS / "c2pa-edited.txt"
    detect = ("detect", path, "--key", KEY, "--fail-on-label")
    (entry,) = json.loads(run(*detect, "--format", "sarif").out)["runs"][0]["results"]
    assert entry["ruleId"] == "label"
    assert "<failure message=" in run(*detect, "--format", "junit").out
    assert run(*detect, "--write-baseline", "known.json").status == 0
    assert run(*detect, "--baseline", "known.json").status == 0
    assert run(*detect, "--pool").status == 2
    assert run("detect", path, "--key", KEY, "--expect", "unwatermarked").status == 0
    scan = wmk.Detector(key=KEY).scan([path, plain], fail_on_label=True)
    assert (scan.summary["gate"]["passed"], scan.summary["labelled"]) == (False, 1)


def test_a_pool_lists_its_documents_labels():
    texts = [MARKED[0]["text"], (LABELS / "microsoft.txt").read_text()]
    assert [own.kind for own in wmk.Detector(key=KEY).detect_pooled(texts).labels] == ["microsoft"]


def test_a_labels_fields_stay_text(run):
    path = hidden(HOSTILE)
    assert HOSTILE in " ".join(run("inspect", path).out.split())
    (row,) = csv.DictReader(io.StringIO(run("inspect", path, "--format", "csv").out))
    assert json.loads(row["labels"])[0]["details"]["text"] == HOSTILE
    for command in [("inspect", "statement"), ("detect", "html", "--key", KEY)]:
        page = run(command[0], path, "--format", *command[1:]).out
        assert ("<script>alert" in page, "&lt;script&gt;alert" in page) == (False, True)
    Path("a.md").write_text('<!--AIGC: {"Label": "1", "ContentProducer": "\\u001b[2J"}-->\nWords.')
    shown = run("inspect", "a.md").out
    assert ("\x1b" in shown, "\\x1b[2J" in shown) == (False, True)


def test_a_key_in_a_label_is_not_shown(run):
    ran = run("detect", hidden(f"use {KEY}"), "--key", KEY, "--format", "jsonl")
    assert ran.records[0]["labels"][0]["details"]["text"] == "use " + "*" * len(KEY)


@pytest.mark.parametrize("flags", [(), ("--tokenizer", MODEL)])
def test_a_few_hidden_characters_in_a_long_text_are_reported(run, flags):
    filler = "The harbour was quiet that night, and the boats stayed in. " * 30
    Path("a.txt").write_text(f"{filler}One\u200b more\u202fword. {filler}", "utf-8")
    (record,) = run("inspect", "a.txt", *flags, "--format", "jsonl").records
    found = {own["kind"]: own["ranges"][0][0] - len(filler) for own in record["reformatting"]}
    assert (found, record["tampering"]) == ({"formatting characters": 3, "odd spaces": 9}, [])


def test_a_part_of_a_published_list_is_not_credited_to_the_whole(run):
    first_eight = wmk.Watermark(PUBLISHED_KEYS[0].key[:8], scheme="synthid-hf")
    path = write_lines(Path("ids.jsonl"), [{"token_ids": marked_ids(first_eight, 150)}])
    (record,) = run("inspect", path, "--tokenizer", MODEL, "--format", "jsonl").records
    note = record["notes"][-1]
    assert note.startswith("The text matches the opening keys of")
    assert "does not show how many" in note


def test_published_keys_are_found_named_and_paid_for(run):
    engines = json_lines((DATA / "more-engines.jsonl").read_text())
    rows = {
        "synthid-example": completions("synthid-hf")[0],
        "synthid-text-example": completions("synthid-deepmind")[0],
        "markllm-kgw-default": next(row for row in engines if row["watermark"] == "markllm"),
        None: MARKED[0],
    }
    path = write_lines(Path("texts.jsonl"), [{"text": row["text"]} for row in rows.values()])
    ran = run("inspect", path, "--tokenizer", MODEL, "--format", "jsonl")
    assert (ran.status, [record["watermark"] for record in ran.records]) == (0, list(rows))
    first, *_, secret = ran.records
    assert "SynthID Text's example" in first["notes"][-1]
    assert "Anyone could have used" in first["notes"][-1]
    assert (secret["verdict"], len(secret["tried"])) == ("not_detected", len(PUBLISHED_KEYS))
    alone = wmk.Detector(key=PUBLISHED_KEYS[0].key, scheme="synthid-hf", params={"rng": "cpu"})
    unpaid = alone.detect(rows["synthid-example"]["text"]).p_value
    assert first["p_value"] > unpaid * len(PUBLISHED_KEYS)
    assert "--param" not in ran.err
