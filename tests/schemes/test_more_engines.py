import numpy as np
import pytest
import torch

import wmk
from tests.support import DATA, batch_of, json_lines, random_ids
from wmk.core.batch import NGrams
from wmk.prf.murmur.dispatch import murmur
from wmk.prf.murmur.formula import absorb_word
from wmk.prf.textseal.dispatch import score_spreads
from wmk.prf.textseal.formula import first_hash
from wmk.schemes.base import Candidates
from wmk.schemes.watermark import keyed_scheme
from wmk.scoring.contexts import first_occurrences, first_pairs

ROWS = json_lines((DATA / "more-engines.jsonl").read_text())
CONFIG = DATA / "more-engines.toml"
NEW_SETTINGS = [
    {"scheme": "sglang-gumbel"},
    {"scheme": "sglang-gumbel", "key": [7, 8], "share_a": 0.3},
    {"scheme": "textseal"},
    {"scheme": "textseal2"},
    {"scheme": "unigram", "vocab_size": 500},
    {"scheme": "kgw", "seeding": "lmw-selfhash", "vocab_size": 500},
    {"scheme": "kgw", "seeding": "lmw-minhash", "vocab_size": 500},
    {"scheme": "kgw", "seeding": "markllm", "vocab_size": 500, "gpu": "t4"},
]


def scheme_of(key, **settings):
    return keyed_scheme(wmk.Watermark(key, **settings))


def sampled(mark, steps, **options):
    marker, logits, ids = wmk.BatchWatermarker(), torch.Generator().manual_seed(0), []
    marker.add(0, mark, **options)
    for _ in range(steps):
        probs = marker.apply([0], 2 * torch.randn(1, 500, generator=logits)).softmax(1)
        ids.append(int(torch.multinomial(probs, 1, generator=logits)))
        marker.advance([0], ids[-1:])
    return ids


def test_scores_match_the_makers_detectors_and_name_the_right_mark(both_paths):
    results = wmk.Detector(config=CONFIG, score="mean").detect_many([r["token_ids"] for r in ROWS])
    for row, result in zip(ROWS, results, strict=True):
        assert result.watermark == row["watermark"]
        assert result.scored_tokens == row["expected"]["scored_tokens"]
        assert result.score.value == pytest.approx(row["expected"]["score"], rel=1e-12)


def test_known_answers(both_paths):
    one = NGrams.of(np.array([[1, 2, 3]]), np.array([4]))
    assert murmur([], one.slots()) == murmur([1, 2], one.slots()[2:]) == 0x4445AD00
    assert scheme_of(42, scheme="textseal", context_width=3).uniforms(one)[0, 0] == np.float32(
        660 / 8191
    )
    five = NGrams.of(np.array([[1, 2, 3, 4]]), np.array([5]))
    word = scheme_of(0x0123456789ABCDEF, scheme="sglang-gumbel").uniforms(five) * 2**32 - 0.5
    assert word == 0x5F81F799


def test_textseals_remainder_needs_no_division():
    totals = np.random.default_rng(0).integers(-(2**63), 2**63, 200_000)
    product = totals * 15485863 * 40499
    assert np.array_equal(first_hash(totals), (product ^ product >> 13) % 8191)


def test_spreads_are_a_plain_mean_of_squares(both_paths):
    random = np.random.default_rng(0)
    sums, shifts = random.integers(2**50, size=200), random.integers(2**62, size=(9, 2))
    weights, scores = random.integers(1, 4, 200) * 1.0, random.normal(size=(2, 8191))
    ranges = np.array([[0, 200], [5, 50], [7, 7]])
    terms = weights * sum(scores[k][first_hash(sums + shifts[:, k, None])] for k in (0, 1))
    assert score_spreads(sums, weights, ranges, shifts, scores) == pytest.approx(
        [(terms[:, start:end].sum(1) ** 2).mean() for start, end in ranges]
    )


def test_textseal_allows_for_evenly_spaced_ids():
    """Taken as independent, these tokens are flagged at 0.01 under one key in 19."""
    ids = np.ravel([[7, 480 * step] for step in range(100)])
    keys = np.random.default_rng(0).integers(2**63, size=500).tolist()
    p_values = [wmk.Detector(key=key, scheme="textseal").detect(ids).p_value for key in keys]
    assert sum(p < 0.01 for p in p_values) <= 11


def test_ngrams_that_textseal_cannot_tell_apart_count_once():
    ids = [100, 100, 100, 9, 84, 135, 81, 9]
    scheme = scheme_of(1, scheme="textseal", context_width=3)
    values = scheme.values(batch_of(ids).ngrams(3))
    assert np.array_equal(values[3], values[7])
    assert scheme.scored(batch_of(ids)).nonzero()[0].tolist() == [3, 4, 5, 6]


def test_contexts_that_sglang_cannot_tell_apart_count_once(both_paths):
    contexts = random_ids(0, 200_000, 2)
    states = absorb_word(absorb_word(0, contexts[:, 0].astype(int)), contexts[:, 1].astype(int))
    order = np.argsort(states)
    twins = (contexts[order[[at, at + 1]]] for at in np.flatnonzero(np.diff(states[order]) == 0))
    first, second = next(pair for pair in twins if (pair[0] != pair[1]).any())
    scheme = scheme_of(1, scheme="sglang-gumbel", context_width=2)
    assert not scheme.scored(batch_of([*first, 9, *second, 9]))[-1]
    assert scheme.scored(batch_of([*first, 9, *second, 8]))[-1]


@pytest.mark.parametrize("pooled", [False, True])
def test_first_pairs_agree_with_sorting(choose_path, pooled):
    choose_path("kernels")
    batch = batch_of(*(random_ids(n, n, vocabulary=9) for n in (0, 1, 300, 40)), pooled=pooled)
    seeds, eligible = random_ids(1, 341, vocabulary=9).astype(np.uint64), random_ids(2, 341) > 9000
    expected = first_occurrences(batch, [seeds, batch.ids], eligible)
    assert np.array_equal(first_pairs(batch, seeds, eligible), expected)


@pytest.mark.parametrize("settings", NEW_SETTINGS, ids=lambda s: s.get("seeding", s["scheme"]))
def test_a_marked_passage_is_found_and_placed(settings):
    mark = wmk.Watermark(**{"key": 7} | settings)
    before, after = random_ids(0, 2, 60, vocabulary=500).tolist()
    result = wmk.Detector(mark, locate=True).detect(before + sampled(mark, 120) + after)
    assert result.verdict == "detected"
    assert any(span.start < 120 < span.end for span in result.spans)


@pytest.mark.parametrize("scheme", ["sglang-gumbel", "textseal", "textseal2"])
def test_sampling_averaged_over_keys_leaves_the_distribution_unchanged(scheme):
    probs, random = np.array([0.5, 0.25, 0.15, 0.07, 0.03]), np.random.default_rng(0)
    tokens, offsets = np.array([3, 4, 5, 90, 91]), np.array([0, 5])
    candidates = Candidates(random_ids(0, 1, 3), tokens, probs, offsets, [lambda: random])
    keys = random.integers(2**63, size=2000).tolist()
    marked = [scheme_of(key, scheme=scheme, context_width=3).embed(candidates) for key in keys]
    assert (np.abs(np.mean(marked, 0) - probs) < 4 * np.sqrt(probs * (1 - probs) / 2000)).all()


def test_textseal2s_noise_is_fresh_but_follows_a_seed():
    mark = wmk.Watermark(7, scheme="textseal2")
    first, again, other = (sampled(mark, 30, random=np.random.default_rng(n)) for n in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("key", "scheme", "cause"),
    [([1, 2, 3], "sglang-gumbel", "one key or two"), ([5, 5], "textseal2", "are equal")],
)
def test_wrong_pairs_of_keys_are_refused(key, scheme, cause):
    with pytest.raises(wmk.WmkError, match=cause):
        wmk.Watermark(key, scheme=scheme)
