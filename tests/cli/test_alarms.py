"""`--fail-fast` and `--metrics`, on a pipe that stays open."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import wmk
from tests.service.serving import ROOT, counters, wait_until
from tests.support import KEY, MARKED, UNMARKED, write_lines
from wmk.detector import Kind
from wmk.inputs.shards import plan
from wmk.reports.metrics import MAX_GROUPS, Metrics

DETECT = [sys.executable, "-m", "wmk", "detect", "-", "--key", KEY, "--format", "jsonl"]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"text": True}
YES, NO, SHORT = MARKED[0]["token_ids"], UNMARKED[0]["token_ids"], [5, 6, 7]
RECORDS = {
    "y": {"token_ids": YES, "pod": "a"},
    "n": {"token_ids": NO, "pod": "a"},
    "Y": {"token_ids": YES, "pod": "b"},
    "s": {"token_ids": SHORT, "pod": "a"},
    "l": {"token_ids": [*YES, *[7, 8, 9] * 100]},
    "e": {"token_ids": [-1]},
    "?": {"token_ids": NO},
}


def send(process, letters):
    process.stdin.write("".join(json.dumps(RECORDS[letter]) + "\n" for letter in letters))
    process.stdin.flush()
    for _ in letters:
        assert process.stdout.readline()


def test_the_sixth_breach_in_a_row_ends_a_followed_log():
    gate = ["--expect", "watermarked", "--min-rate", "0.95", "--max-run", "5", "--fail-fast"]
    with subprocess.Popen([*DETECT, *gate], **PIPES) as process:
        for letters in ("nnnnn", "y", "nnn", "nn", "n"):
            send(process, letters)
        assert process.wait(60) == 1
        said = process.stderr.read()
    assert "any later input was not checked" in said
    assert re.search(r"Gate failed: 6 breaches come in a row, from \S+:7, and at most 5 may.", said)


@pytest.mark.parametrize(
    ("gate", "letters", "read"),
    [
        ({"expect": "watermarked"}, "ysyny", 4),
        ({"expect": "unwatermarked"}, "nnyn", 3),
        ({"expect": "watermarked", "min_rate": 0.5}, "nnyy", None),
        ({"expect": "watermarked", "min_judged": 0.5}, "ssyy", None),
        ({"expect": "watermarked", "min_judged": 1}, "ysy", 2),
        ({"expect": "watermarked", "min_rate": 0, "max_run": 1}, "nynsny", 5),
        ({"expect": "watermarked", "min_rate": 0, "max_run": 1, "group_by": "pod"}, "nYnY", 3),
        ({"expect": "watermarked", "group_by": "pod"}, "?y", 1),
        ({"expect": "watermarked"}, "yey", 2),
        ({"fail_on_repetition": True}, "yly", 2),
    ],
)
def test_it_stops_only_when_no_more_input_could_pass(monkeypatch, gate, letters, read):
    monkeypatch.setattr(plan, "SHARD_BYTES", 1000)  # so that each file is a batch
    paths = [write_lines(Path(f"{n}.jsonl"), [RECORDS[c]]) for n, c in enumerate(letters)]
    detector = wmk.Detector(key=KEY)
    whole, fast = (detector.scan(paths, **gate, fail_fast=flag).summary for flag in (False, True))
    assert fast["documents"] == (read or len(letters))
    assert fast["gate"]["passed"] == whole["gate"]["passed"] == (read is None)
    assert fast["gate"]["stopped_early"] == (read is not None)
    assert not any("--group-by" in reason for reason in fast["gate"]["failures"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--fail-fast", "needs a gate"),
        ("--fail-fast --expect watermarked --pool", "drop --fail-fast"),
        ("--fail-fast --expect watermarked --write-baseline b.json", "drop --fail-fast"),
        ("--fail-fast --expect watermarked --format statement", "drop --fail-fast"),
        ("--metrics 0 --pool", "drop --metrics"),
        ("--metrics 70000", "0 to 65535"),
    ],
)
def test_flags_that_do_not_go_together(run, flags, cause):
    log = write_lines(Path("log.jsonl"), [RECORDS["y"]])
    ran = run("detect", log, "--key", KEY, *flags.split())
    assert (ran.status, cause in ran.err) == (2, True)


def test_a_port_in_use_is_an_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = run("detect", os.devnull, "--key", KEY, "--metrics", taken.getsockname()[1])
    assert (ran.status, "give --metrics another port" in ran.err) == (2, True)


def test_a_followed_log_is_counted_as_it_grows():
    with subprocess.Popen([*DETECT, "--metrics", "0", "--group-by", "pod"], **PIPES) as process:
        address = process.stderr.readline().split()[-1]
        assert address.startswith("http://127.0.0.1:")
        assert set(counters(address).values()) == {0}
        send(process, "yynYs")
        wait_until(lambda: sum(counters(address).values()) == 5)
        found = counters(address)
        process.stdin.close()
        assert process.wait(60) == 0
    assert found["not_detected", "", "b"] == 0
    assert {labels: count for labels, count in found.items() if count} == {
        ("detected", "synthid", "a"): 2,
        ("detected", "synthid", "b"): 1,
        ("not_detected", "", "a"): 1,
        ("inconclusive", "", "a"): 1,
    }


def test_groups_are_bounded_and_hold_no_text():
    metrics = Metrics("detect", ["q1"])
    odd = ["Write me a poem about rain", "请帮我写一封辞职信", "Am I ill?", "a\nb", "\ud800"]
    names = ['Team "A"', "北京-1", *map(str, range(1000))]
    metrics.count({Kind("detected", "q1", group, "answer"): 1 for group in (*odd, *names)})
    with metrics.served(0) as address:
        found = {group: n for (_, _, group), n in counters(address).items() if n}
    assert (len(found), sum(found.values())) == (MAX_GROUPS + 1, len(odd) + len(names))
    assert sum(group.startswith("sha256:") for group in found) == len(odd)
    assert found['Team "A"'] == found["北京-1"] == 1 < found["(other)"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_the_example_rules_notice_an_outage_and_one_dead_instance():
    def instance(name, judged, level=None, alarms=None):
        counted = f'instance="{name}", command="detect", part="answer", verdict="not_detected"'
        series = {
            f"wmk_documents_total{{{counted}}}": judged,
            f'wmk_alarm_level{{instance="{name}"}}': level,
            f'wmk_alarms_total{{instance="{name}"}}': alarms,
        }
        return [{"series": own, "values": values} for own, values in series.items() if values]

    def firing(minute, **alerts):
        labels = (f'{{alertname="{alert}", instance="{name}"}}' for name, alert in alerts.items())
        expr = 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
        samples = [{"labels": own, "value": 1} for own in labels]
        return {"expr": expr, "eval_time": f"{minute}m", "exp_samples": samples}

    stopped, blind = "WmkMarkingStopped", "WmkNoReference"
    case = {
        "interval": "1m",
        "input_series": [
            *instance("well", "0+60x60", "0.3x60", "0x60"),
            *instance("out", "0+60x60", "0x10 1.5x50", "0x10 1x50"),
            *instance("brief", "0+60x60", "0x60", "0x10 1x50"),
            *instance("dead", "0+60x10", "0x10", "0x10"),
            *instance("plain", "0+60x60"),
        ],
        "promql_expr_test": [
            firing(9, plain=blind),
            firing(14, plain=blind, out=stopped, brief=stopped),
            firing(45, plain=blind, out=stopped, dead="WmkNothingChecked"),
        ],
    }
    rules = ROOT / "examples" / "prometheus-alerts.yml"
    Path("test.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [case]}))
    ran = subprocess.run(["promtool", "test", "rules", "test.yml"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
