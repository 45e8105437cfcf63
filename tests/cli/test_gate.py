import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wmk
from tests.inputs.files import docx, odt, paragraph, xlsx
from tests.support import CONFIG, KEY, MARKED, UNMARKED, random_ids, write_lines
from wmk.detector.gate.totals import Streaks
from wmk.detector.result import Result

YES, NO = MARKED[0]["text"], UNMARKED[0]["text"]
WATERMARKED = ("--key", KEY, "--expect", "watermarked")


@pytest.fixture
def outage(tmp_path):
    """268 records, of which the last 12 are unmarked and from another pod."""
    rows = [
        {"text": YES if n < 256 else NO, "pod": "a" if n < 256 else "b", "at": 3600 * (n // 128)}
        for n in range(268)
    ]
    return write_lines(tmp_path / "log.jsonl", rows)


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 0),
        ("--max-run 5", 1),
        ("--max-run 11", 1),
        ("--max-run 12", 0),
        ("--group-by pod", 1),
        ("--group-by at:hour", 1),
        ("--group-by at:day", 0),
        ("--pool --max-run 5", 1),
        ("--pool --group-by pod", 1),
    ],
)
def test_an_outage_that_the_overall_rate_hides(run, outage, flags, status):
    assert run("detect", outage, *WATERMARKED, "--min-rate", 0.95, *flags.split()).status == status


def test_groups_have_rates_with_intervals(run, outage):
    report = json.loads(
        run("detect", outage, *WATERMARKED, "--group-by", "pod", "--format", "json").out
    )
    assert [result["group"] for result in report["results"][255:257]] == ["a", "b"]
    found = [(g["group"], g["rate"], g["low"], g["high"]) for g in report["summary"]["groups"]]
    assert found == [
        ("a", 1, pytest.approx(0.025 ** (1 / 256)), 1),
        ("b", 0, 0, pytest.approx(1 - 0.025 ** (1 / 12))),
    ]
    page = run("detect", outage, *WATERMARKED, "--group-by", "pod", "--format", "html").out
    assert ("Rate along the log" in page, "Rate by group" in page) == (True, True)
    assert page.index("log.jsonl:257<") < page.index("log.jsonl:1<")


def test_every_setting_can_stand_in_the_config(run, outage):
    def status(settings, *flags):
        table = f'[detect]\nexpect = "watermarked"\nmin_rate = 0.95\n{settings}\n'
        Path("wmk.toml").write_text(f'{table}[[watermark]]\nkey = "{KEY}"')
        return run("detect", outage, *flags).status

    assert (status("min_judged = 1.0"), status("max_run = 5")) == (0, 1)
    assert status('group_by = "pod"') == 1
    assert status("max_run = 5\nwhere = \"pod == 'a'\"") == 0
    assert status('max_run = 5\nbaseline = "known.json"', "--write-baseline", "known.json") == 0
    assert status('max_run = 5\nbaseline = "known.json"') == 0


def test_a_configs_rate_is_not_for_the_opposite_expectation(run, tmp_path):
    table = '[detect]\nexpect = "watermarked"\nmin_rate = 0.5\n'
    Path("wmk.toml").write_text(f'{table}[[watermark]]\nkey = "{KEY}"')
    path = write_lines(tmp_path / "a.jsonl", [{"text": YES}, {"text": NO}])
    assert run("detect", path, "--expect", "watermarked").status == 0
    assert run("detect", path, "--expect", "unwatermarked").status == 1


def test_a_pool_does_not_excuse_the_documents_that_can_be_judged_alone(run, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [*MARKED[:2], *UNMARKED])
    assert run("detect", path, *WATERMARKED, "--pool").status == 0
    assert run("detect", path, *WATERMARKED, "--pool", "--min-rate", 0.95).status == 1
    scraps = ({"token_ids": r["token_ids"][at : at + 9]} for r in MARKED for at in range(0, 190, 9))
    path = write_lines(tmp_path / "b.jsonl", scraps)
    assert run("detect", path, *WATERMARKED, "--pool", "--min-rate", 0.95).status == 0


def test_a_pool_does_not_hide_one_marked_document_and_spends_alpha_once(run, tmp_path):
    rows = [{"token_ids": ids} for ids in random_ids(0, 1000, 200).tolist()]
    flags = ("--key", KEY, "--pool", "--format", "json", "--expect", "unwatermarked")
    clean = run("detect", write_lines(tmp_path / "a.jsonl", rows), *flags)
    report = json.loads(clean.out)
    assert (clean.status, len(report["results"])) == (0, 1)
    assert report["summary"]["expected_false_alarms"] == pytest.approx(0.001)

    marked = {"token_ids": MARKED[0]["token_ids"]}
    path = write_lines(tmp_path / "b.jsonl", [*rows[1:], marked])
    ran = run("detect", path, *flags)
    pool, alone = json.loads(ran.out)["results"]
    assert (ran.status, pool["verdict"], alone["line"]) == (1, "not_detected", 1000)
    plain = wmk.Detector(key=KEY, locate=False).detect(marked["token_ids"])
    assert alone["p_value"] / plain.p_value == pytest.approx(2 * 1000)
    assert run("detect", path, *flags, "--min-rate", 0.99).status == 0


def test_min_judged_holds_in_every_group(run, tmp_path):
    rows = [{"text": YES, "pod": "a"}] * 9 + [{"text": "Yes.", "pod": "b"}]
    flags = ("detect", write_lines(tmp_path / "a.jsonl", rows), *WATERMARKED)
    assert run(*flags, "--group-by", "pod").status == 0
    assert (run(*flags, "--min-judged", 0.9).status, run(*flags, "--min-judged", 1).status) == (
        0,
        1,
    )
    assert run(*flags, "--min-judged", 0.5, "--group-by", "pod").status == 1


@pytest.mark.parametrize("mode", [[], ["--pool"], ["--min-rate", 0.5]])
def test_marked_history_does_not_stand_in_for_unmarked_replies(run, tmp_path, mode):
    turns = [{"role": "assistant", "content": YES}, {"role": "user", "content": "More."}] * 5
    reply = {"choices": [{"message": {"role": "assistant", "content": NO}}]}
    path = write_lines(tmp_path / "a.jsonl", [{"messages": turns, "response": reply}])
    assert run("detect", path, *WATERMARKED, *mode).status == 1
    assert run("detect", path, "--key", KEY, "--expect", "unwatermarked", *mode).status == 1


def test_a_baseline_accepts_known_texts_wherever_they_move(run, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"text": NO}, {"text": YES}])
    assert run("detect", ".", *WATERMARKED, "--write-baseline", "known.json").status == 0
    assert NO[:20] not in Path("known.json").read_text()
    write_lines(path, [{"text": YES}, {"text": YES}, {"text": NO.replace("\n", "\r\n")}])
    accepting = ("detect", ".", "--key", KEY, "--baseline", "known.json", "--expect")
    assert run(*accepting, "watermarked").status == 0
    write_lines(path, [{"text": NO}, {"text": UNMARKED[1]["text"]}])
    ran = run(*accepting, "watermarked", "--quiet", "--format", "jsonl")
    assert (ran.status, [record["line"] for record in ran.records]) == (1, [2])


TYPESET = (
    "The lighthouse keep\xader climbed 112\u202fsteps each night\xa0to trim the wi\u200bck, "
    "and wrote in his log:\n- Wind from the west\n- two ships seen\n\n"
    "Then he slept \u200b until noon.\n"
)
FILES = {
    "docx": lambda text: docx(paragraph(text.replace("\n", " "))),
    "odt": lambda text: odt(f"<text:p>{text}</text:p>"),
    "rtf": lambda text: (
        b"{\\rtf1 %s}" % re.sub("[^ -~]", lambda c: f"\\u{ord(c[0])}?", text).encode()
    ),
    "xlsx": lambda text: xlsx([["text"], [text]]),
}


@pytest.mark.parametrize(
    ("kind", "digest"),
    [
        ("docx", "adeec9c57ddb12b2ebbe2e38e71e5b88985d3b022885b428738427d60e2adb62"),
        ("odt", "8673fd6a5bfd22f7230a97f99d196d19b0e25f61b3b1108b652c0dadcbaba085"),
        ("rtf", "b7296df10abf7ca9b1a59cb336c418b38174d95e2dd96f3935ea402d6cd0d1b0"),
        ("xlsx", "9bc501766679adac788fc3944a54c335dee0c20f658a96b3e7fcb32697cbeabc"),
    ],
)
def test_a_baseline_written_by_the_first_release_accepts_the_same_file(run, tmp_path, kind, digest):
    known = {"rule": "watermark-missing", "sha256": digest}
    Path("known.json").write_text(json.dumps({"format": "wmk-baseline-1", "breaches": [known]}))
    for text, status in ((TYPESET, 0), (TYPESET.replace("west", "east"), 1)):
        (path := tmp_path / f"a.{kind}").write_bytes(FILES[kind](text))
        assert run("detect", path, *WATERMARKED, "--baseline", "known.json").status == status


def test_a_baseline_does_not_raise_the_rate_of_watermarked_documents(run, tmp_path):
    rows = [{"text": text, "pod": "a"} for text in (YES, NO, NO, NO)]
    flags = ("detect", write_lines(tmp_path / "a.jsonl", rows), *WATERMARKED, "--group-by", "pod")
    run(*flags, "--write-baseline", "known.json")
    ran = run(*flags, "--baseline", "known.json")
    assert (ran.status, "Group a: 25.0% watermarked" in ran.out) == (0, True)


def test_a_run_with_errors_leaves_the_baseline_alone(run, outage):
    flags = (*WATERMARKED, "--write-baseline", "known.json")
    assert run("detect", outage, *flags).status == 0
    saved = Path("known.json").read_text()
    ran = run("detect", "missing.jsonl", *flags)
    assert (ran.status, "was not written" in ran.err) == (2, True)
    assert Path("known.json").read_text() == saved


@pytest.mark.parametrize("path", ["no/such/known.json", "."])
def test_an_unwritable_baseline_is_refused_before_the_scan(run, outage, path):
    ran = run("detect", outage, *WATERMARKED, "--write-baseline", path)
    assert (ran.status, ran.out, "--write-baseline" in ran.err) == (2, "", True)


@pytest.mark.parametrize("flags", ["", "--expect watermarked --min-rate 0.9", "--pool"])
def test_a_group_that_no_record_has_is_an_error(run, outage, flags):
    ran = run("detect", outage, "--key", KEY, "--group-by", "pdo", *flags.split())
    shown = ran.out + ran.err
    assert (ran.status, "--group-by found no" in shown, "passed" in shown) == (2, True, False)


def test_max_run_holds_within_a_group(run, tmp_path):
    rows = [{"text": YES, "pod": "a"}, {"text": NO, "pod": "b"}] * 4
    path = write_lines(tmp_path / "a.jsonl", rows)
    flags = ("detect", path, *WATERMARKED, "--min-rate", 0, "--max-run")
    assert (run(*flags, 3).status, run(*flags, 4, "--group-by", "pod").status) == (0, 0)
    ran = run(*flags, 3, "--group-by", "pod")
    assert (ran.status, "in the group b, 4 breaches" in ran.out) == (1, True)


def test_the_config_selects_and_an_empty_flag_sets_that_aside(run, tmp_path):
    table = '[detect]\nfield = "body"\nwhere = "ok"\ninclude = ["*.jsonl"]\nexclude = ["b.*"]\n'
    Path("wmk.toml").write_text(f'{table}[[watermark]]\nkey = "{KEY}"')
    write_lines(tmp_path / "a.jsonl", [{"body": YES, "ok": True}, {"body": NO, "ok": False}])
    write_lines(tmp_path / "b.jsonl", [{"body": NO, "ok": True}])
    Path("c.txt").write_text(NO)
    assert run("detect", ".", "--expect", "watermarked").status == 0
    assert run("detect", ".", "--expect", "watermarked", "--where", "").status == 1


def test_quiet_shows_only_breaches_and_the_summary(run, outage):
    shown = run("detect", outage, *WATERMARKED, "--quiet").out
    assert (shown.count("log.jsonl"), "268 documents" in shown) == (12, True)


@pytest.mark.parametrize("flag", ["--min-rate 1", "--max-run 1", "--min-judged 1", "--baseline b"])
def test_a_rule_with_no_gate_is_refused(run, outage, flag):
    ran = run("detect", outage, "--key", KEY, *flag.split())
    assert (ran.status, "--expect" in ran.err) == (2, True)


@given(st.lists(st.lists(st.booleans(), max_size=6), max_size=6))
def test_runs_are_the_same_however_the_input_is_cut(shards):
    merged, line = Streaks(), 0
    for shard in shards:
        own = Streaks()
        for breaches in shard:
            line += 1
            own.add(Result(line=line), breaches)
        merged.merge(own)
    flat = "".join("x" if breaches else " " for shard in shards for breaches in shard)
    longest = max(flat.split(), key=len, default="")
    assert merged.longest.length == len(longest)
    assert not longest or merged.longest.first.line == flat.index(longest) + 1


def test_saved_logprobs_can_excuse_a_predictable_miss(run, tmp_path):
    def status(logprob, *flags):
        tokens = [{"token": word, "logprob": logprob} for word in re.split("(?= )", NO)]
        choice = {"message": {"content": NO}, "logprobs": {"content": tokens}}
        path = write_lines(tmp_path / "a.jsonl", [{"text": YES}, {"choices": [choice]}])
        return run("detect", path, *WATERMARKED, *flags).status

    allow = "--allow-predictable"
    assert (status(-0.001), status(-0.001, allow), status(-1.5, allow)) == (1, 0, 1)
    assert status(-0.001, allow, "--no-logprobs") == 2
    assert status(-0.001, allow, "--expect", "unwatermarked") == 2


def test_a_key_that_marked_nothing_is_counted_too(run, outage):
    ran = run(
        "detect", outage, "--config", CONFIG, "--watermark", "synthid", "--watermark", "gumbel"
    )
    assert "By watermark: synthid 256, gumbel 0." in ran.out
