import json
import re
from html.parser import HTMLParser
from pathlib import Path

import junitparser
import pytest
from sarif_pydantic import Sarif

from tests.support import KEY, MARKED, UNMARKED, write_lines
from wmk.reports.wording import result_wording

HOSTILE = "<script>alert(1)</script> [red]x[/bold] ]]> &amp; {0} \x1b[2J\x9b\x07\ufffe\u202e"
NAME = "a b#\xe9[1].jsonl"


@pytest.fixture
def hostile(tmp_path):
    rows = [
        {"id": HOSTILE + "\0\ud800", "text": MARKED[0]["text"] + HOSTILE * 9},
        {"text": UNMARKED[0]["text"]},
        {"text": "Short."},
        {HOSTILE: 1},
    ]
    write_lines(tmp_path / NAME, rows)
    return ("detect", NAME, "--key", KEY, "--expect", "unwatermarked", "--fail-on-repetition")


@pytest.mark.parametrize(
    "form", ["text", "text --explain", "json", "jsonl", "sarif", "junit", "html"]
)
def test_scanned_text_stays_text(run, hostile, form):
    ran = run(*hostile, "--format", *form.split())
    assert ran.status == 2
    assert "alert(1)" in ran.out
    assert not re.search("[\x00-\x08\x1b\x9b\ufffe\u202e]", ran.out + ran.err)
    assert KEY not in ran.out + ran.err


def test_no_color(run, hostile, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[1" in run(*hostile).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in run(*hostile).out


def test_sarif(run, hostile):
    text = run(*hostile, "--format", "sarif").out
    Sarif.model_validate_json(text)
    (scan,) = json.loads(text)["runs"]
    assert [result["ruleId"] for result in scan["results"]] == ["watermark-found", "unreadable"]
    assert scan["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%23%C3%A9%5B1%5D.jsonl"},
        "region": {
            "startLine": 1,
            "startColumn": 1,
            "endLine": 1,
            "endColumn": Path(NAME).read_text().index("\n") + 1,
        },
    }
    assert scan["columnKind"] == "unicodeCodePoints"
    assert scan["invocations"][0]["executionSuccessful"] is False


def test_sarif_regions_are_the_spans(run):
    text = "\r\n".join(
        row["text"].replace("\n", "\r\n") for row in [*UNMARKED[:3], MARKED[0], UNMARKED[3]]
    )
    Path("a.txt").write_bytes(text.encode("utf-8-sig"))
    flags = ("detect", "a.txt", "--key", KEY, "--locate", "--format")
    (span,) = run(*flags, "jsonl").records[0]["spans"]
    (result,) = json.loads(run(*flags, "sarif").out)["runs"][0]["results"]
    region, before = (
        result["locations"][0]["physicalLocation"]["region"],
        text[: span["start"]].split("\r\n"),
    )
    assert (region["startLine"], region["startColumn"]) == (len(before), len(before[-1]) + 1)


def test_junit(run, hostile, tmp_path):
    (suite,) = junitparser.JUnitXml.fromstring(run(*hostile, "--format", "junit").out.encode())
    kinds = [[type(result).__name__ for result in case.result] for case in suite]
    assert kinds == [["Failure"], [], ["Skipped"], ["Error"]]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (4, 1, 1, 1)
    write_lines(tmp_path / NAME, [{"text": "Short."}])
    (suite,) = junitparser.JUnitXml.fromstring(run(*hostile, "--format", "junit").out.encode())
    assert suite.failures == 1


def test_html_is_self_contained(run, hostile):
    tags, attributes, text = [], set(), []

    class Collector(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.append(tag)
            attributes.update(name for name, _ in attrs)

        def handle_data(self, data):
            text.append(data)

    Collector().feed(run(*hostile, "--format", "html").out)
    assert not {"script", "link", "img"} & set(tags)
    assert "src" not in attributes
    assert tags.count("figure") == 6
    assert MARKED[0]["text"] + "<script>" in "".join(text)
    assert "helps a forger" in "".join(text)


@pytest.mark.parametrize(
    ("log10_p", "number", "odds"),
    [
        (-3.301, "5.0e-4", "about 1 in 2,000"),
        (-7.00001, "1.0e-7", "about 1 in 10 million"),
        (-400.5, "3.2e-401", "less than 1 in 10^400"),
    ],
)
def test_p_values_in_words(log10_p, number, odds):
    assert (result_wording.p_value(log10_p), result_wording.one_in(log10_p)) == (number, odds)
