import math

import numpy as np
import pytest

import wmk
from tests.support import KEY, MARKED, UNMARKED
from wmk.detector.decide import Trials, paid_p_values
from wmk.detector.trials.outcomes import Trial
from wmk.scoring.scores.layer_sum import LayerSum


def paid(trials, owners, documents, alpha):
    tested = [Trials("", *pair) for pair in zip(trials, owners, strict=True)]
    return paid_p_values(tested, documents, alpha, locate=True)


def trial(method, readings, p_values, tests=1):
    return Trial(method, np.array(readings), np.log(p_values), tests)


def test_each_test_pays_for_its_share():
    # Document 0 has two alternative readings; document 1 has weights and two lengths of window.
    owners = np.array([0, 1, 2, 0, 0])
    own = [
        trial("whole", range(5), [0.01, 0.001, 0.2, 0.5, 1e-4]),
        trial("weighted", [1], [0.5]),
        trial("windows", [1, 1], [1e-3, 1e-6], np.array([10, 5])),
    ]
    other = [trial("whole", range(3), [1, 1, 0.1])]
    decision = paid([own, other], [owners, np.arange(3)], 3, 0.001)
    assert np.exp(decision.log_p.min(0)) == pytest.approx([2 * 4e-4, 2 * 2 * 2 * 5e-6, 0.2])
    assert (decision.best.tolist(), decision.reading[0].tolist()) == ([0, 0, 1], [4, 1, 2])
    assert decision.passes.tolist() == [[True, True, False], [False] * 3]


def test_independent_tests_of_every_kind_hold_alpha_and_nearly_use_it():
    documents, random = 100_000, np.random.default_rng(0)
    firsts = np.arange(documents)
    owners = np.concatenate([firsts, firsts, firsts])
    searched = np.repeat(firsts, 3)
    trials = [
        trial("whole", np.arange(len(owners)), random.random(len(owners))),
        trial("weighted", firsts, random.random(documents)),
        trial("windows", searched, random.random((len(searched), 4)).min(1), 4),
    ]
    assert 0.009 < paid([trials], [owners], documents, 0.01).passes.mean() < 0.011


def test_a_reading_that_is_tested_twice_over_is_refused():
    twice = [trial("whole", [0], [0.5])] * 2
    with pytest.raises(AssertionError, match="more than 1"):
        paid([twice], [np.arange(1)], 1, 0.01)


@pytest.mark.parametrize("options", [{}, {"locate": True}])
def test_a_nan_is_an_error_even_beside_a_sound_test(monkeypatch, options):
    monkeypatch.setattr(LayerSum, "log_tail", lambda _, totals, __: totals * math.nan)
    marks = [wmk.Watermark(1, scheme="gumbel"), wmk.Watermark(KEY)]
    (result,) = wmk.Detector(marks, **options).detect_many([MARKED[0]["text"]])
    assert (result.verdict, result.p_value) == ("error", None)


def test_a_watermark_with_nothing_to_score_is_no_clean_miss():
    detector = wmk.Detector([wmk.Watermark(KEY), wmk.Watermark(2, name="wide", context_width=999)])
    found, missed = detector.detect_many([MARKED[0]["text"], UNMARKED[0]["text"]])
    assert (found.verdict, found.notes) == ("detected", ())
    assert (missed.verdict, missed.reason) == ("inconclusive", "nothing_to_score")
    assert "'wide'" in missed.notes[0]
