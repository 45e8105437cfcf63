"""`--healthy`, on really marked token ids of which about half are detected alone."""

import json
import math
import subprocess
from functools import cache
from pathlib import Path

import httpx2
import numpy as np
import pytest
from scipy import stats

import wmk
from tests.cli.test_alarms import DETECT, PIPES
from tests.schemes.promise import build, marked_ids
from tests.service.serving import wait_until
from tests.support import KEY, MARKED, MODEL, UNMARKED, random_ids, write_lines
from wmk.detector.gate.cusum import LOG10_CUTS, Steps, replies_needed
from wmk.detector.scan import in_order
from wmk.inputs.shards import plan
from wmk.schemes.synthid import SynthId

GATE = ("--key", KEY, "--expect", "watermarked", "--healthy", "healthy.jsonl", "--quiet")
FAILED = {"kind": "chat", "error": {"message": "Rate limit reached", "code": 429}}


@cache
def traffic():
    """Each reply has a marked opening, which is short in `code`, and then forced tokens."""
    ids = marked_ids(build(SynthId, KEY), 1500, length=30, choices=4).reshape(1500, -1)
    rows, random = [], np.random.default_rng(0)
    for number, (marked, forced) in enumerate(zip(ids, random_ids(0, 1500, 40), strict=True)):
        kind = ("chat", "chat", "mail", "code")[number % 4]
        free = random.integers(4, 12) if kind == "code" else random.integers(10, 35)
        rows.append({"kind": kind, "token_ids": [*marked[:free].tolist(), *forced[free:].tolist()]})
    return rows


def healthy(count):
    return traffic()[600 : 600 + count]


def unmarked(count, kind="chat"):
    return [{"kind": kind, "token_ids": ids} for ids in random_ids(1, count, 40).tolist()]


@pytest.fixture
def gate(run):
    """Gives the status and the summary of a gate on these records."""

    def check(rows, *flags, reference=None, made_with=("--group-by", "kind")):
        old = write_lines(Path("old.jsonl"), reference or traffic()[:600])
        run("detect", old, "--key", KEY, "--format", "jsonl", "-o", "healthy.jsonl", *made_with)
        ran = run("detect", write_lines(Path("log.jsonl"), rows), *GATE, "--format", "json", *flags)
        return ran.status, json.loads(ran.out)["summary"] if ran.out else ran.err

    return check


def alarms(summary):
    return summary["gate"]["healthy"]["alarms"]


@pytest.mark.parametrize("flags", [(), ("--group-by", "kind")])
def test_healthy_traffic_passes_though_most_of_it_is_missed(gate, flags):
    status, summary = gate(healthy(900), *flags)
    assert (status, 0.3 < summary["detected"] / summary["judged"] < 0.55) == (0, True)
    assert gate(healthy(900), *flags, "--min-rate", 0.95)[0] == 1
    assert gate(healthy(900), *flags, "--max-run", 2)[0] == 1


def test_a_short_outage_in_a_long_log_is_placed(gate):
    status, summary = gate([*healthy(900)[:400], *unmarked(40), *healthy(900)[400:]])
    (alarm,) = alarms(summary)
    assert (status, alarm["whole_log"]) == (1, True)
    assert 395 <= alarm["began"]["line"] <= 405 < alarm["raised"]["line"] <= 440
    assert alarm["detected"] / alarm["replies"] < 0.1 < 0.3 < alarm["rate_before"]
    said = "; ".join(summary["gate"]["failures"])
    assert f"log.jsonl:{alarm['began']['line']}:" in said
    assert "a change in the traffic can look the same" in said


def test_half_an_outage_fails(gate):
    rows = [row for pair in zip(healthy(150), unmarked(150), strict=True) for row in pair]
    assert gate(rows)[0] == 1


def test_an_outage_in_a_thin_group_shows_only_by_group(gate):
    rows = [row for row in healthy(900) if row["kind"] != "mail"]
    for number, row in enumerate(unmarked(30, "mail")):
        rows.insert(20 * number, row)
    status, summary = gate(rows, "--group-by", "kind")
    assert (gate(rows)[0], status, [a["group"] for a in alarms(summary)]) == (0, 1, ["mail"])


def test_a_burst_of_a_weak_group_is_no_outage(gate):
    rows = sorted(healthy(900), key=lambda row: row["kind"])
    assert (gate(rows)[0], gate(rows, "--group-by", "kind")[0]) == (1, 0)


def test_a_group_that_the_reference_lacks_is_named_and_watched_in_the_whole(gate):
    status, summary = gate([*healthy(100), *unmarked(40, "new")], "--group-by", "kind")
    assert (status, [alarm["whole_log"] for alarm in alarms(summary)]) == (1, [True])
    assert any("part of the whole" in line and "new" in line for line in summary["warnings"])


def test_copies_of_a_reply_are_no_evidence_either_way(gate):
    assert gate([*healthy(100), *unmarked(3) * 100])[0] == 0
    status, summary = gate([{"token_ids": MARKED[0]["token_ids"]}] * 200)
    assert (status, summary["gate"]["healthy"]["counted"]) == (1, 1)


@pytest.mark.parametrize(("count", "flags"), [(12, ()), (9, ("--group-by", "kind"))])
def test_a_drop_that_only_copies_follow_is_no_pass(gate, count, flags):
    status, summary = gate([*healthy(100), *unmarked(count)], *flags)
    assert (status, "show less of the mark" in str(summary["warnings"])) == (0, True)
    status, summary = gate([*healthy(100), *unmarked(count) * 10], *flags)
    assert (status, alarms(summary), "copies" in summary["gate"]["failures"][0]) == (1, [], True)


def test_sarif_has_a_result_where_an_outage_began(run, gate):
    (alarm,) = alarms(gate([*healthy(100), *unmarked(40)])[1])
    (scan,) = json.loads(run("detect", "log.jsonl", *GATE, "--format", "sarif").out)["runs"]
    (result,) = scan["results"]
    assert scan["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    assert (
        result["locations"][0]["physicalLocation"]["region"]["startLine"] == alarm["began"]["line"]
    )


def test_a_strong_reference_may_have_no_misses(gate):
    rows = [
        {"token_ids": row["token_ids"] + row["token_ids"][::-1][:n]}
        for row in MARKED
        for n in range(30)
    ]
    status, summary = gate(rows, reference=rows, made_with=("--no-locate",))
    assert (status, summary["gate"]["healthy"]["reference_rate"]) == (0, 1)


def test_a_reference_grouped_by_another_field_is_suspected(gate):
    _, summary = gate([row | {"server": "a"} for row in healthy(100)], "--group-by", "server")
    assert "the same --group-by" in summary["warnings"][-1]


def test_stock_replies_do_not_raise_the_alarm_as_a_run_opens(gate):
    stock, random = unmarked(25), np.random.default_rng(0)
    strong = [row for row in traffic() if row["kind"] != "code"]
    rows = [r for row in strong for r in (*random.choice(stock, 4), row)]
    assert gate(rows[4000:], reference=rows[:4000])[0] == 0


def test_too_few_replies_fail_and_are_told_how_many_it_takes(gate):
    status, summary = gate(healthy(5))
    needed = summary["gate"]["healthy"]["needed"]
    assert (status, f"it takes {needed} " in summary["gate"]["failures"][0]) == (1, True)
    assert (gate(healthy(needed - 1))[0], gate(healthy(needed))[0]) == (1, 0)


def test_failed_calls_are_counted_and_never_stop_the_scan(gate):
    rows = [FAILED] * 50 + healthy(100)
    status, summary = gate(rows, "--fail-fast")
    assert (status, summary["failed_calls"], summary["error"], summary["too_short"]) == (
        0,
        50,
        0,
        0,
    )
    status, summary = gate(rows, "--fail-fast", "--min-judged", 1, "--group-by", "kind")
    assert (status, summary["gate"]["stopped_early"]) == (1, False)
    assert "in the group chat, 50 of 100" in summary["gate"]["failures"][0]
    ungrouped = [{"error": FAILED["error"]}] * 50
    flags = ("--min-judged", 0.9, "--group-by", "kind")
    assert [gate(ungrouped[:n] + healthy(100), *flags)[0] for n in (1, 50)] == [0, 1]
    assert gate([FAILED] * 50)[0] == 1
    assert gate([*healthy(100), {"token_ids": [-1]}])[0] == 2


@pytest.mark.parametrize(
    ("reference", "made_with", "flags", "cause"),
    [
        (lambda: healthy(20) * 20, (), (), "too small: it has 20 different"),
        (lambda: unmarked(200), (), (), "too little mark"),
        (lambda: healthy(600), ("--expect", "watermarked", "--quiet"), (), "without --quiet"),
        (lambda: healthy(600), ("--quiet",), (), "lacks its misses"),
        (lambda: healthy(100), ("--scheme", "gumbel"), (), "tried gumbel"),
        (lambda: healthy(100), ("--score", "mean"), (), "has the score mean"),
        (lambda: healthy(100), ("--columns", "verdict"), (), "is not wmk's results"),
        (lambda: healthy(100), (), ("--healthy", "log.jsonl"), "is not wmk's results"),
        (lambda: healthy(100), (), ("--healthy", "absent"), "cannot read the reference"),
        (lambda: healthy(100), (), ("--pool",), "drop --pool"),
        (lambda: healthy(100), (), ("--locate",), "drop --locate"),
        (lambda: healthy(100), (), ("--expect", "unwatermarked"), "needs --expect watermarked"),
        (lambda: healthy(100), (), ("-o", "healthy.jsonl"), "also an input"),
    ],
)
def test_a_reference_that_will_not_do(gate, reference, made_with, flags, cause):
    status, said = gate(healthy(100), *flags, reference=reference(), made_with=made_with)
    assert (status, cause in said) == (2, True)


def test_a_run_with_a_model_refuses_a_reference_without(gate):
    pytest.importorskip("transformers")
    status, said = gate(healthy(1), "--model", MODEL, reference=healthy(100))
    assert (status, "the same --score and --model" in said) == (2, True)


def test_the_config_and_the_library_take_a_json_report_in_the_scanned_folder(run, gate):
    _, summary = gate([*healthy(100), *unmarked(40)], made_with=("--format", "json"))
    Path("old.jsonl").unlink()
    scan = wmk.Detector(key=KEY).scan(".", expect="watermarked", healthy="healthy.jsonl")
    assert alarms(scan.summary) == alarms(summary) != []
    table = '[detect]\nexpect = "watermarked"\nhealthy = "healthy.jsonl"\n'
    Path("wmk.toml").write_text(f'{table}[[watermark]]\nkey = "{KEY}"')
    assert "the mark dropped" in run("detect", ".").out
    assert "100% must be" in run("detect", ".", "--healthy", "").out


def test_workers_change_nothing(gate, monkeypatch):
    rows, flags = [*healthy(300), FAILED, *unmarked(60), *healthy(300)], ("--group-by", "kind")
    alone = gate(rows, *flags, "--jobs", 1)[1]
    monkeypatch.setattr(plan, "SHARD_BYTES", 5000)
    monkeypatch.setattr(in_order, "_TOKENS_THAT_REPAY_WORKERS", 0)
    assert gate(rows, *flags, "--jobs", 2)[1]["gate"] == alone["gate"]
    stopped = gate(rows, *flags, "--jobs", 2, "--fail-fast")[1]
    assert (alarms(stopped)[0], stopped["documents"] < 400) == (alarms(alone)[0], True)


def test_a_followed_log_shows_its_levels_and_prints_only_the_alarm(gate):
    gate(healthy(100))
    flags = [*GATE[2:], "--metrics", "0", "--group-by", "kind"]
    with subprocess.Popen([*DETECT, *flags], **PIPES) as process:
        address = process.stderr.readline().split()[-1]

        def after(rows, condition):
            process.stdin.write("".join(json.dumps(row) + "\n" for row in rows))
            process.stdin.flush()

            def scraped():
                lines = httpx2.get(address, trust_env=False).text.splitlines()
                found = dict(line.split() for line in lines if line.startswith("wmk_alarm"))
                level = float(found.get('wmk_alarm_level{group="chat"}', "nan"))
                return condition(level) and found

            return wait_until(scraped)

        during = after([FAILED, *unmarked(40)], lambda level: level >= 1)
        assert float(during['wmk_alarm_level{group="mail"}']) == 0
        assert process.stderr.readline().startswith("wmk: alarm: ")
        later = after(healthy(200), lambda level: level < 0.5)
        assert float(later['wmk_alarms_total{group="chat"}']) == 1
        process.stdin.close()
        assert (process.wait(60), process.stdout.read()) == (1, "")


@pytest.mark.parametrize("shares", [(0.44, 0.57, 0.7, 0.82), (0.05, 0.3, 0.35, 0.4), (0.97,) * 4])
@pytest.mark.parametrize("size", [30, 100, 2000])
def test_a_likelihood_ratio_has_a_mean_of_at_most_1_for_99_references_in_100(shares, size):
    masses = np.diff([0, *shares, 1])
    seen = np.random.default_rng(0).multinomial(size, masses, 400).cumsum(1)[:, :-1] / size
    steps = np.array([Steps.fit(own, size, 0.01, 1).by_bin for own in seen])
    means = masses @ np.exp(steps * math.log(2e6))
    assert (means > 1 + 1e-9).any(1).sum() <= stats.binom.ppf(0.99, 400, 0.01)


@pytest.mark.parametrize("shares", [(0.44, 0.57, 0.7, 0.82), (0.1, 0.25, 0.4, 0.55), (1,) * 4])
@pytest.mark.parametrize("size", [60, 2000])
def test_the_replies_needed_show_99_outages_in_100(shares, size):
    steps = Steps.fit(np.array(shares), size, 0.01, 1)
    p = np.random.default_rng(0).random((2000, replies_needed({steps: 1})))
    sums = np.array(steps.by_bin)[np.searchsorted(LOG10_CUTS, np.log10(p))].cumsum(1)
    levels = sums - np.minimum(np.minimum.accumulate(sums, 1), 0)
    assert (levels.max((1, 2)) >= 1).mean() >= 0.99


def test_without_a_reference_weak_breaches_point_to_one(run):
    weak = write_lines(Path("weak.jsonl"), healthy(50))
    plain = write_lines(Path("plain.jsonl"), UNMARKED)
    said = [run("detect", log, *GATE[:4]).out for log in (weak, plain)]
    assert ["--healthy" in text for text in said] == [True, False]
