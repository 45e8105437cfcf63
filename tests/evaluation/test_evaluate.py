import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.support import KEY, MARKED, UNMARKED, random_ids, write_lines
from wmk.evaluation.edits import EDITS, edited
from wmk.evaluation.figures import Rate, alpha_for_rate


def test_rates_lengths_edits_and_plots(run, tmp_path):
    unmarked = write_lines(
        tmp_path / "u.jsonl", ({"token_ids": r} for r in random_ids(0, 500, 40).tolist())
    )
    marked = write_lines(tmp_path / "m.jsonl", MARKED)
    flags = ("evaluate", unmarked, "--marked", marked, "--key", KEY, "--alpha", 0.01)
    found = json.loads(run(*flags, "--format", "json", "--plots", "plots").out)
    detected = run("detect", unmarked, "--key", KEY, "--alpha", 0.05, "--format", "json")
    flagged = {f["score"]: f["by_alpha"]["0.05"]["flagged"] for f in found["false_alarms"]}
    assert list(flagged) == ["mean", "weighted-mean", "bayesian"]
    assert flagged["weighted-mean"] == json.loads(detected.out)["summary"]["detected"]
    power = {d["tokens"]: d["detected"]["rate"] for d in found["by_length"] if d["score"] == "mean"}
    assert power[15] < power[200] == 1
    assert min(d["detected"]["rate"] for d in found["after_edits"]) < 1
    assert not found["warnings"]
    assert sorted(p.name for p in Path("plots").iterdir()) == [
        "calibration.png",
        "power.png",
        "roc.png",
    ]
    assert "30% insertion" in run(*flags).out


def test_templated_text_is_warned_of(run, tmp_path):
    letters = ({"text": f"Invoice {n}. {UNMARKED[0]['text']} You owe {7 * n}."} for n in range(200))
    ran = run("evaluate", write_lines(tmp_path / "u.jsonl", letters), "--key", 1)
    assert "The unmarked text is templated" in ran.out


def test_interval_and_suggested_alpha():
    p_values = np.arange(1, 1001) / 2000
    rate, exact = Rate.of(p_values, 0.01), stats.binomtest(20, 1000).proportion_ci()
    assert (rate.low, rate.high) == pytest.approx((exact.low, exact.high))
    assert alpha_for_rate(p_values, 0.01) == 0.0054
    assert alpha_for_rate(p_values, 0.0001) is None


def test_edits_change_their_share():
    ids, spare = np.ones(10_000, np.uint32), np.zeros(1, np.uint32)
    after = {edit: edited(ids, edit, 0.2, spare, np.random.default_rng(0)) for edit in EDITS}
    sizes = {edit: (round(len(a), -3), round(int(a.sum()), -3)) for edit, a in after.items()}
    assert sizes == {
        "deletion": (8000, 8000),
        "substitution": (10_000, 8000),
        "insertion": (12_000, 10_000),
    }
