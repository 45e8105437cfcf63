"""Long documents are searched for passages unasked."""

import math
from pathlib import Path

import numpy as np
import pytest

import wmk
from tests.schemes.promise import too_often
from tests.support import KEY, MARKED, random_ids, write_lines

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


def test_the_search_has_a_tenth_of_alpha_from_500_scored_tokens():
    def log10_p(ids, locate):
        return wmk.Detector(key=KEY, locate=locate).detect(ids).log10_p

    assert log10_p(HIDDEN, None) - log10_p(HIDDEN, True) == pytest.approx(math.log10(5))
    marked = [token for row in MARKED for token in row["token_ids"]]
    assert log10_p(marked[:500], None) == log10_p(marked[:500], False)
    cost = log10_p(marked[:700], None) - log10_p(marked[:700], False)
    assert cost == pytest.approx(-math.log10(0.9))


def test_it_holds_alpha():
    results = wmk.Detector(key=KEY).detect_many(random_ids(2, 1000, 520))
    assert not too_often(np.array([result.p_value for result in results]))
