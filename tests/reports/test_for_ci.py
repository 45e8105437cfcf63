import csv
import io
import json

import junitparser
import pytest

from tests.support import KEY, MARKED, UNMARKED, write_lines
from wmk.reports.ci import sarif

YES, NO = MARKED[0]["text"], UNMARKED[0]["text"]
GATE = ("--key", KEY, "--expect", "unwatermarked", "--format")


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_csv_cells_are_never_formulas(run, tmp_path, formula):
    path = write_lines(tmp_path / "a.jsonl", [{"id": formula, "text": YES}])
    (row,) = csv.DictReader(io.StringIO(run("detect", path, *GATE, "csv").out))
    assert (row["id"][0], row["verdict"]) == ("'", "detected")
    assert float(row["log10_p"]) < -9


def test_columns_pick_fields(run, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"id": 'a,"b"', "text": YES}])
    columns = ("--columns", "verdict, ID,score.name")
    wanted = {"verdict": "detected", "id": 'a,"b"', "score.name": "weighted-mean"}
    assert run("detect", path, *GATE, "jsonl", *columns).records == [wanted]
    table = run("detect", path, *GATE, "csv", *columns).out
    assert list(csv.DictReader(io.StringIO(table))) == [wanted]
    assert "p_value" in run("detect", path, *GATE, "csv", "--columns", "pvalue").err
    assert run("detect", path, *GATE, "sarif", *columns).status == 2


def test_sarif_fingerprints_follow_the_text_and_the_limit_is_stated(run, tmp_path, monkeypatch):
    def scanned(*texts):
        path = write_lines(tmp_path / "a.jsonl", ({"text": text} for text in texts))
        (scan,) = json.loads(run("detect", path, *GATE, "sarif").out)["runs"]
        return [r["partialFingerprints"] for r in scan["results"]], scan["invocations"][0]

    first, second = scanned(YES, YES)[0]
    assert first != second
    assert scanned(NO, NO, YES)[0] == [first]
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    fingerprints, invocation = scanned(*[YES] * 5)
    assert len(fingerprints) == 2
    assert "3 more results were left out" in json.dumps(invocation)


def test_junit_names_are_unique(run, tmp_path):
    path = write_lines(tmp_path / "a.json", [[{"text": YES}, {"text": NO}]])
    (suite,) = junitparser.JUnitXml.fromstring(
        run("detect", path, path, *GATE, "junit").out.encode()
    )
    assert len({case.name for case in suite}) == 4
