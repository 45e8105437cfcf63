"""The library's scan gates as the command does, and a baseline names what was scored."""

import hashlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import wmk
from tests.support import CONFIG, KEY, MARKED, UNMARKED, write_lines

LONG_PLACEHOLDER = "The gateway's privacy filter removed this reply. " * 3


@pytest.mark.parametrize(
    "settings",
    [
        {"expect": "watermarked"},
        {"expect": "watermarked", "min_rate": 0.5, "max_run": 9, "min_judged": 0.9, "jobs": 1},
        {"expect": "unwatermarked", "group_by": "watermark", "jobs": 2},
    ],
)
def test_the_summary_is_the_commands(run, settings):
    path = write_lines(Path("a.jsonl"), [*MARKED, *UNMARKED[:2]])
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    ran = run("detect", path, "--key", KEY, "--format", "json", *flags)
    scan = wmk.Detector(key=KEY).scan(path, **settings)
    assert scan.summary == json.loads(ran.out)["summary"]
    assert scan.summary["gate"]["passed"] == (ran.status == 0)
    assert len(list(scan)) == len(MARKED) + 2


@pytest.mark.parametrize(
    "settings", [{"min_rate": 0.9}, {"expect": "marked"}, {"jobs": 0}, {"baseline": "known.json"}]
)
def test_a_gate_that_makes_no_sense_is_refused(settings):
    with pytest.raises(wmk.WmkError):
        wmk.Detector(key=KEY).scan(".", **settings)


def passes(records, **settings):
    path = write_lines(Path("a.jsonl"), records)
    scan = wmk.Detector(key=KEY).scan(path, expect="unwatermarked", **settings)
    return scan.summary["gate"]["passed"]


@pytest.mark.parametrize("placeholder", ["[REDACTED]", LONG_PLACEHOLDER])
def test_a_placeholder_in_a_baseline_accepts_no_other_record(placeholder):
    old, new = ({"text": placeholder, "token_ids": row["token_ids"]} for row in MARKED[:2])
    assert passes([old], write_baseline="known.json")
    assert (passes([old], baseline="known.json"), passes([new], baseline="known.json")) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("text", "ids", "is_accepted"),
    [
        (MARKED[0]["text"], None, True),
        (MARKED[0]["text"], MARKED[0]["token_ids"], True),
        (MARKED[0]["text"], UNMARKED[0]["token_ids"][:20] + MARKED[0]["token_ids"], True),
        ("[REDACTED]", MARKED[0]["token_ids"], False),
    ],
    ids=["text", "with ids", "with the prompt's ids", "placeholder"],
)
def test_a_stored_baseline_goes_on_accepting_ordinary_texts(text, ids, is_accepted):
    entry = {"rule": "watermark-found", "sha256": hashlib.sha256(text.encode()).hexdigest()}
    Path("known.json").write_text(json.dumps({"format": "wmk-baseline-1", "breaches": [entry]}))
    assert passes([{"text": text, "token_ids": ids}], baseline="known.json") == is_accepted


def test_a_detector_that_has_been_used_works_in_another_process():
    Path("background.txt").write_text(UNMARKED[0]["text"])
    detector = wmk.Detector(config=CONFIG, score="bayesian", background="background.txt")
    expected = detector.detect(MARKED[0]["text"])
    program = (
        "import pickle, sys; detector, text = pickle.load(sys.stdin.buffer);"
        "sys.stdout.buffer.write(pickle.dumps(detector.detect(text)))"
    )
    sent = pickle.dumps((detector, MARKED[0]["text"]))
    found = pickle.loads(subprocess.check_output([sys.executable, "-c", program], input=sent))
    assert (found.watermark, found.log10_p) == ("synthid", pytest.approx(expected.log10_p))


def test_dir_lists_the_public_names():
    assert {"Detector", "TokenScheme", "BatchWatermarker", "testing"} <= set(dir(wmk))
    assert not {"import_module", "detector", "Any"} & set(dir(wmk))
    assert all(getattr(wmk, name) for name in dir(wmk))
