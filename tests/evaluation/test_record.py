import json
from pathlib import Path

import lxml.html
import numpy as np
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from scipy import stats

from tests.support import KEY, MARKED, UNMARKED, write_lines
from wmk.evaluation.edits import COPIED, EMBEDDED, LOOK_ALIKES, SPLICED, handled
from wmk.evaluation.figures import area_under_roc
from wmk.reports.evaluation.sentences import area, percent


def figures(run, *flags):
    return json.loads(run("evaluate", "--key", KEY, *flags, "--format", "json").out)


def texts(name, rows, **fields):
    return write_lines(Path(name), ({"text": row["text"], **fields} for row in rows))


def test_copies_of_one_reply_count_once(run):
    found = figures(
        run, texts("u.jsonl", UNMARKED[:1] * 40), "--marked", texts("m.jsonl", MARKED[:1] * 40)
    )
    rates = [row["detected"] for row in (*found["by_length"], *found["after_edits"])]
    rates += found["false_alarms"][0]["by_alpha"].values()
    assert {rate["documents"] for rate in rates} == {1}
    assert [source["passed_over"] for source in found["sources"]] == [{"copies": 39}] * 2


def test_texts_that_part_late_share_their_opening_and_are_warned_of(run):
    rows = [{"text": f"{MARKED[0]['text']} That was number {n}."} for n in range(10)]
    found = figures(run, "--marked", texts("m.jsonl", rows))
    counts = {row["tokens"]: row["detected"]["documents"] for row in found["by_length"]}
    assert (counts[50], counts[None]) == (1, 10)
    assert "much alike" in found["warnings"][0]


def test_nearly_all_is_not_all():
    shown = [percent(share) for share in (300 / 301, 1 / 30_000, 1, 0, 0.38)]
    assert shown == ["99.7%", "0.003%", "100%", "0%", "38%"]
    assert (area(0.999999), area(1)) == ("0.9999", "1.0000")


def test_groups_have_their_own_rates_and_a_copy_counts_in_each(run):
    hot, cold = texts("a.jsonl", MARKED, t=1), texts("b.jsonl", [MARKED[0], *UNMARKED[:3]], t=0.2)
    flags = (texts("u.jsonl", UNMARKED[3:], t=1), "--marked", hot, "--marked", cold)
    groups = {own["group"]: own for own in figures(run, *flags, "--group-by", "t")["groups"]}
    assert {name: own["detected"]["rate"] for name, own in groups.items()} == {"0.2": 0.25, "1": 1}
    assert (groups["1"]["auc"], groups["0.2"]["false_alarms"]) == (1, None)
    assert "found no value" in run("evaluate", "--key", KEY, *flags, "--group-by", "u").err


def test_the_auc_is_mann_and_whitneys():
    marked, unmarked = np.random.default_rng(0).integers(10, size=(2, 50)) / [[20], [10]]
    expected = stats.mannwhitneyu(unmarked, marked).statistic / 50**2
    assert area_under_roc(marked, unmarked) == pytest.approx(expected)


def test_handling_changes_the_text_as_named():
    versions = handled(["**Tea**\n\n1. Hot cup.", "A b. C d.", "E f. G h."], ["Before.", "After."])
    assert versions[LOOK_ALIKES][0] == "**T\u0435\u0430**\n\n1. H\u043et \u0441u\u0440."
    assert versions[COPIED][0] == "Tea\nHot cup."
    assert versions[EMBEDDED][1] == "Before.\n\nA b. C d.\n\nAfter."
    assert not {"A b. C d.", "E f. G h."} & set(versions[SPLICED])
    assert handled(["A b. C d."], []).keys() == {LOOK_ALIKES, COPIED}


def test_handled_and_forged_texts_are_detected(run):
    found = figures(run, texts("u.jsonl", UNMARKED), "--marked", texts("m.jsonl", MARKED))
    rates = {
        row["edit"]: row["detected"]["rate"]
        for row in found["after_edits"]
        if row["score"] == found["score"] and not row["share"]
    }
    assert rates.keys() == {LOOK_ALIKES, COPIED, EMBEDDED, SPLICED}
    assert min(rates.values()) > 0.5


def test_the_method_tells_only_what_was_done(run):
    marked = texts("m.jsonl", MARKED, kind="chat")
    flags = ("evaluate", "--key", KEY, "--marked", marked, "--format", "html")
    page = lxml.html.fromstring(run(*flags, "--where", "kind == 'chat'").out)
    assert "--where kind == 'chat'" in page.text_content()
    method = page.find(".//ul").text_content()
    assert "unmarked" not in method
    assert "Cost" not in method
    fuller = run(*flags, texts("u.jsonl", UNMARKED), "--no-locate").out
    assert all(step in fuller for step in ("Twenty other keys", "Inside unmarked", "--no-locate"))


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_signed_record_is_verified_until_it_or_a_file_changes(run, form):
    key, form_of = Ed25519PrivateKey.generate(), (pem.Encoding.PEM, pem.PrivateFormat.PKCS8)
    Path("key.pem").write_bytes(key.private_bytes(*form_of, pem.NoEncryption()))
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    Path("pub.pem").write_bytes(public)
    marked, record = texts("m.jsonl", MARKED[:2], prompt="Q"), Path("record")
    flags = ("--marked", marked, "--control", texts("c.jsonl", UNMARKED[:2], prompt="Q"))
    flags += ("--sign", "key.pem", "--operator", "Audit", "--format", form)
    assert run("evaluate", "--key", KEY, *flags, "-o", "key.pem").status == 2
    assert run("evaluate", "--key", KEY, *flags, "-o", record).status == 0
    verify = ("verify", record, "--public-key", "pub.pem")
    assert "an evaluation" in run(*verify, marked, "c.jsonl").out
    texts("c.jsonl", UNMARKED[:1])
    assert run(*verify, "c.jsonl").status == 1
    record.write_text(record.read_text().replace("weighted-mean", "weighted-meal", 1))
    assert run(*verify).status == 1
