"""A text that could hold a marked passage is searched for one unasked."""

import math
from pathlib import Path

import numpy as np
import pytest

import wmk
from tests.schemes.promise import too_often
from tests.support import KEY, MARKED, random_ids, write_lines
from wmk.detector.trials import windows

HIDDEN = np.concatenate([random_ids(0, 4000), MARKED[0]["token_ids"], random_ids(1, 4000)])


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ([], "detected"),
        (["--expect", "unwatermarked"], "detected"),
        (["--expect", "watermarked", "--locate"], "detected"),
        (["--no-locate"], "not_detected"),
        (["--expect", "watermarked"], "not_detected"),
        (["--pool"], "not_detected"),
    ],
)
def test_a_passage_in_a_long_document_is_found_unless_a_flag_says_otherwise(run, flags, verdict):
    path = write_lines(Path("a.jsonl"), [{"token_ids": HIDDEN.tolist()}])
    (record,) = run("detect", path, "--key", KEY, "--format", "jsonl", *flags).records
    assert (record["verdict"], len(record["spans"])) == (verdict, int(verdict == "detected"))


@pytest.mark.parametrize(("scored", "share"), [(99, 0), (100, 0.1), (275, 0.3), (700, 0.5)])
def test_the_searchs_share_of_alpha_grows_with_the_text(scored, share):
    marked = [token for row in MARKED for token in row["token_ids"]]
    plain = wmk.Detector(key=KEY, locate=False)
    ids = next(
        marked[:size]
        for size in range(scored, len(marked))
        if plain.detect(marked[:size]).scored_tokens == scored
    )
    result = wmk.Detector(key=KEY).detect(ids)
    assert result.log10_p - plain.detect(ids).log10_p == pytest.approx(-math.log10(1 - share))
    assert len(result.spans) == (scored >= 500)


def test_a_marked_paragraph_in_a_page_is_found_and_placed():
    pages = [
        np.concatenate([random_ids(n, 150), row["token_ids"][:130], random_ids(n + 99, 200)])
        for n, row in enumerate(MARKED)
    ]
    searched, plain = (
        [r for r in wmk.Detector(key=KEY, locate=locate).detect_many(pages) if r.watermark]
        for locate in (None, False)
    )
    assert len(plain) < len(searched) >= len(pages) - 1
    for result in searched:
        (span,) = result.spans
        assert (span.start, span.end) == pytest.approx((150, 280), abs=45)


@pytest.mark.parametrize("length", [120, 400])
def test_it_holds_alpha(length):
    results = wmk.Detector(key=KEY).detect_many(random_ids(2, 2000, length))
    assert not too_often(np.array([result.p_value for result in results]))


def test_skipping_hopeless_windows_changes_no_p_value(monkeypatch):
    marks = [wmk.Watermark(KEY), *(wmk.Watermark(n, name=str(n)) for n in range(2))]
    marks.append(wmk.Watermark(9, name="with tenants", tenants=list("abcdef")))
    rows = [{"token_ids": ids[: 100 + n].tolist()} for n, ids in enumerate(random_ids(3, 300, 400))]
    for row in rows[::2]:
        row["logprobs"] = [-(token % 7) / 3 for token in row["token_ids"]]
    log = write_lines(Path("a.jsonl"), [*rows, {"token_ids": HIDDEN.tolist()}])
    detectors = [wmk.Detector(marks), wmk.Detector(marks[0])]
    skipping = [list(detector.scan(log)) for detector in detectors]
    monkeypatch.setattr(windows, "_HOPELESS", math.inf)
    assert skipping == [list(detector.scan(log)) for detector in detectors]
