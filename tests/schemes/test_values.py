import numpy as np
import pytest

import wmk
from tests.support import COMPLETIONS, LAYER_KEYS, batch_of, entry, random_ids, vectors
from wmk.core.batch import NGrams
from wmk.schemes.base import Candidates
from wmk.schemes.families.tournament_kernels import run_tournament
from wmk.schemes.watermark import keyed_scheme
from wmk.scoring.scores.layer_sum import unpack_layers


def scheme_of(key, **settings):
    return keyed_scheme(wmk.Watermark(key, **settings))


def test_lcg_vectors(both_paths):
    for case in vectors("lcg_g_values"):
        keys, tokens, expected = case.pop("keys"), case.pop("tokens"), case.pop("g")
        ngrams = batch_of(tokens).ngrams(case["context_width"])
        packed = scheme_of(keys, **case)._g_values(np.array(keys), ngrams)
        g = unpack_layers(packed, len(keys))
        assert ["".join(map(str, row)) for row in g[case["context_width"] :]] == expected


def test_the_keyed_table_of_a_large_batch_equals_layer_by_layer_lookups(both_paths):
    ngrams, scheme = (
        batch_of(random_ids(0, 9000)).ngrams(4),
        scheme_of(LAYER_KEYS, scheme="synthid-hf"),
    )
    few = NGrams(ngrams.flat, 8000, 4, 1)  # too few to repay a keyed table
    assert np.array_equal(scheme.values(ngrams)[:8000], scheme.values(few))


def test_kgw_vectors():
    for case in vectors("kgw"):
        tokens, expected = case.pop("tokens"), case.pop("green")
        scheme = scheme_of(scheme="kgw", **case)
        green = scheme.values(batch_of(tokens).ngrams(scheme.context_tokens))
        assert "".join(map(str, green[scheme.context_tokens :, 0])) == expected


def test_tournament_vectors():
    for case in vectors("tournament"):
        g = np.array([list(map(int, row)) for row in case["g"]], np.uint8)
        probs, packed = np.array(case["probs"]), np.packbits(g, axis=1, bitorder="little")
        run_tournament(probs, packed, g.shape[1], case["leaves"], np.array([0, len(probs)]))
        assert probs == pytest.approx(case["result"], rel=1e-6, abs=1e-12)


def test_scores_match_each_schemes_own_detector(both_paths):
    for row in (row for row in COMPLETIONS if row["watermark"]):
        result = wmk.Detector(entry(row["watermark"]), score="mean", locate=False).detect(
            row["token_ids"]
        )
        expected = row["expected"]
        assert result.scored_tokens == expected["scored_tokens"]
        assert result.score.value == pytest.approx(expected["score"], rel=1e-12)
        if "log10_p" in expected:
            assert result.log10_p == pytest.approx(expected["log10_p"])
        if row["watermark"] == "gumbel":
            assert result.p_value == pytest.approx(expected["p_value"], rel=1e-6, abs=0)


def test_vllms_dual_key_example():
    assert scheme_of(7, scheme="dual-gumbel").philox_keys == (
        3490214442843822077,
        7720047515392181251,
    )
    result = wmk.Detector(key=7, scheme="dual-gumbel").detect([7, 3, 6, 2, 15, 15, 4, 7])
    assert (result.scored_tokens, result.score.value) == (4, pytest.approx(7.550416700307802))
    assert result.p_value == pytest.approx(0.0445, abs=3e-4)


@pytest.mark.parametrize(
    ("settings", "unchanged"),
    [
        ({}, True),
        ({"scheme": "gumbel"}, True),
        ({"scheme": "dual-gumbel"}, True),
        ({"leaves": 3}, False),
    ],
)
def test_sampling_averaged_over_keys_leaves_the_distribution_unchanged(settings, unchanged):
    probs, keys = np.array([0.5, 0.25, 0.15, 0.07, 0.03]), 4000
    candidates = Candidates(
        random_ids(0, 1, 4), np.array([3, 4, 5, 90, 91]), probs, np.array([0, 5])
    )
    mean = np.mean([scheme_of(key, **settings).embed(candidates) for key in range(keys)], axis=0)
    assert (np.abs(mean - probs) < 4 * np.sqrt(probs * (1 - probs) / keys)).all() == unchanged


def test_equal_layer_keys_count_once():
    ids = random_ids(0, 300)
    once = wmk.Detector(key=[1, 2, 3], scheme="synthid-hf").detect(ids)
    assert wmk.Detector(key=[1, 2, 3, 1, 2 + 65536], scheme="synthid-hf").detect(ids) == once


def test_kgw_counts_a_pair_once_for_the_seed_that_the_generator_sees():
    counts = {
        rng: wmk.Detector(key=2**32, scheme="kgw", params={"rng": rng})
        .detect([1, 9, 2, 9])
        .scored_tokens
        for rng in ("cpu", "cuda")
    }
    assert counts == {"cpu": 2, "cuda": 3}
