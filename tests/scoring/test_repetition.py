import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wmk
from tests.support import batch_of, vectors
from wmk.scoring.contexts import fresh_contexts
from wmk.scoring.repetition.batch import find_repetitions
from wmk.scoring.repetition.tracker import NO_REPETITION, RepetitionSettings

MODES = ["first_hit", "largest"]


def in_batch(tokens, **given):
    batch = batch_of(tokens[:3], tokens, [])
    return find_repetitions(batch, RepetitionSettings.parse(given)).get(1, NO_REPETITION)


@pytest.mark.parametrize("mode", MODES)
def test_vectors(both_paths, mode):
    for case in vectors("repetition"):
        expected = case[mode] | {"start": None, "end": None}
        tracker = wmk.RepetitionTracker(mode=mode, **case["config"])
        assert msgspec.to_builtins(tracker.run(case["tokens"])) == expected
        assert (
            msgspec.to_builtins(in_batch(case["tokens"], mode=mode, **case["config"])) == expected
        )


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.lists(st.sampled_from([0, 1, 4096]), max_size=12), st.integers(1, 5))),
    st.fixed_dictionaries(
        {
            "mode": st.sampled_from(MODES),
            "min_repeats": st.integers(3, 4),
            "min_duplicate_tokens": st.integers(0, 20),
            "max_period": st.integers(1, 12),
            "non_contiguous_min_span": st.integers(8, 10),
            "non_contiguous_min_occurrences": st.integers(2, 3),
        }
    ),
)
def test_compiled_search_equals_the_tracker(units, given):
    import wmk.core.kernel

    tokens = [token for unit, copies in units for token in unit * copies]
    assert in_batch(tokens, **given) == wmk.RepetitionTracker(**given).run(tokens)


def test_tracker_reports_as_it_goes_and_resets():
    tracker = wmk.RepetitionTracker(min_duplicate_tokens=4)
    assert [tracker.update(token).hit for token in [1, 2] * 3 + [1]] == [False] * 5 + [True] * 2
    assert tracker.result.duplicate_token_count == 4
    assert tracker.finish().duplicate_token_count == 5
    tracker.reset()
    assert not tracker.result.hit


@pytest.mark.parametrize("bad", [{"max_period": 16_385}, {"period": 3}, {"mode": "all"}])
def test_bad_settings_are_named(bad):
    with pytest.raises(wmk.WmkError, match=next(iter(bad))):
        wmk.RepetitionTracker(**bad)


@pytest.mark.parametrize("width", [1, 2, 4, 9])
@pytest.mark.parametrize("pooled", [False, True])
def test_each_context_is_scored_once(both_paths, width, pooled):
    documents = [case["tokens"] for case in vectors("repetition")[:30]] * 2 + [[], [5]]
    expected, seen = [], set()
    for ids in documents:
        seen = seen if pooled else set()
        for at in range(len(ids)):
            context = tuple(ids[at - width : at]) if at >= width else None
            expected.append(context is not None and context not in seen)
            seen.add(context)
    assert fresh_contexts(batch_of(*documents, pooled=pooled), width).tolist() == expected
