"""The schemes on the LCG hash, whose layers and tokens are not quite independent."""

import math

import numpy as np
import pytest

import wmk
from tests.schemes.promise import build, marked_ids, p_values, random_keys, too_often
from tests.support import DATA, LAYER_KEYS, batch_of, json_lines, random_ids
from wmk.core.batch import NGrams
from wmk.prf.lcg.formula import MULTIPLIER
from wmk.schemes.families.layer_keyed import key_null
from wmk.schemes.families.tournament import SCORES
from wmk.schemes.synthid_deepmind import SynthIdDeepMind
from wmk.schemes.synthid_hf import SynthIdHf
from wmk.scoring.nulls.hashed_sums import HashedSums
from wmk.scoring.nulls.wave_dispersion import wave_dispersion
from wmk.scoring.scores.layer_sum import unpack_layers
from wmk.scoring.tails.permutation import permutation_log_tail

CORRELATED_KEYS = [layer << 58 for layer in range(30)]


def hashed(scheme, ids, weights=1):
    batch = batch_of(ids)
    edges = batch.offsets[:1], batch.offsets[1:]
    return HashedSums.of(batch.ngrams(4), scheme.scored(batch) * weights, *edges)


def layer_sums(scheme, ids, weights=1):
    batch = batch_of(ids)
    g_values = unpack_layers(scheme.batch_values(batch), scheme.scored_layers)
    return (scheme.scored(batch) * weights * 1.0) @ g_values


def replayed_log_p(scheme, ids, *, corrected):
    """With a model that finds each token as likely as three others."""
    batch = batch_of(ids)
    contexts = np.stack(batch.ngrams(4).slots()[:-1], 1)[4:, None].astype(np.int64)
    with_decoys = np.concatenate([contexts, random_ids(0, len(contexts), 31, 4)], 1)
    tokens = np.column_stack([ids[4:], random_ids(1, len(contexts), 3)])
    ratios = scheme.log_ratios(with_decoys, tokens, np.full(tokens.shape, 0.25, np.float32))
    log_p = permutation_log_tail(np.rint(ratios / 0.05))
    dispersion = scheme.replay_dispersion(
        batch, scheme.scored(batch), batch.offsets[:1], batch.offsets[1:]
    )[0]
    return log_p / dispersion if corrected else log_p


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("depth", [3, 30])
def test_one_shared_layer_is_no_stronger_than_its_chance(score, depth):
    own = build(SynthIdHf, LAYER_KEYS[:3])
    other = build(SynthIdHf, [LAYER_KEYS[0], *range(9001, 9000 + depth)])
    ids = marked_ids(own, 60)
    texts = [ids[:150], ids[:600], ids]
    assert p_values(other, texts, score).min() > 1e-6
    assert p_values(own, texts[1:], score).max() < 1e-6


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("size", [1024, 999])
def test_a_small_table_accuses_neither_long_nor_otherwise_marked_text(score, size):
    params = {"table_size": size, "table_seed": 15}
    marking = build(SynthIdHf, LAYER_KEYS, **params)
    assert marking.rate > 0.52
    texts = [random_ids(0, 5000), marked_ids(marking, 10)]
    schemes = (build(SynthIdHf, key[:8], **params) for key in random_keys(SynthIdHf, 40))
    found = np.stack([p_values(scheme, texts, score, ["plain"])[0] for scheme in schemes], 1)
    assert not any(map(too_often, found))


def test_tokens_that_share_a_table_index_accuse_nobody():
    ids = 65536 * np.arange(40)
    found = [p_values(build(SynthIdHf, key), [ids])[:, 0] for key in random_keys(SynthIdHf, 60)]
    assert not any(map(too_often, np.transpose(found)))


@pytest.mark.parametrize("size", [65536, 999, 7])
def test_layer_sums_are_those_of_the_keys(both_paths, size):
    scheme = build(SynthIdHf, [3, -2, 2**62 + 2, 6 + 7 * 2**40], table_size=size)
    ids, weights = random_ids(0, 301), np.arange(301) % 4
    found = scheme._table_null.layer_sums(hashed(scheme, ids, weights), scheme._offsets)[0]
    depth = scheme.scored_layers
    assert found[:depth].tolist() == layer_sums(scheme, ids, weights).tolist()
    for offset in (0, 1, 511):
        key = (offset * pow(MULTIPLIER, -1, 2**64) + 2**63) % 2**64 - 2**63
        decoy = build(SynthIdHf, key, table_size=size)
        assert found[depth + offset] == layer_sums(decoy, ids, weights)[0]


@pytest.mark.parametrize("score", SCORES)
def test_correlated_layers_are_flagged_at_alpha(score):
    found = p_values(build(SynthIdDeepMind, CORRELATED_KEYS), random_ids(0, 6000, 12), score)
    assert not any(map(too_often, found))
    assert (found <= 0.01).mean() > 0.004


@pytest.mark.parametrize("score", SCORES)
def test_the_sampled_null_leaves_no_bias_for_a_long_text(score):
    scheme = build(SynthIdDeepMind, CORRELATED_KEYS)
    statistic, tokens = scheme.statistic(score, None), 1e12
    if score == "bayesian":
        sample = scheme.values(NGrams.of(random_ids(0, 400_000, 4), random_ids(1, 400_000)))
        linear = (unpack_layers(sample, 30) - np.float32(0.5)) @ statistic.layer_weights
        mean = (statistic.token_scores(sample) - linear).mean()
    else:
        mean = statistic.moments[0]
    null = key_null(scheme, statistic)
    found = math.exp(null.log_tails(np.array([mean * tokens]), np.array([[tokens]]))[0])
    assert found > 0.5 if score == "bayesian" else found == pytest.approx(0.5, abs=0.01)


def test_waves_give_a_marked_texts_variance_over_keys(both_paths):
    scheme = build(SynthIdDeepMind, LAYER_KEYS)
    ids = marked_ids(scheme, 50)
    text = hashed(scheme, ids)
    others = (build(SynthIdDeepMind, key) for key in random_keys(SynthIdDeepMind, 30))
    measured = np.var([layer_sums(other, ids) for other in others]) / (len(text.states) / 4)
    assert measured > 2
    assert wave_dispersion(text)[0] == pytest.approx(measured, rel=0.15)


@pytest.mark.parametrize("kind", [SynthIdHf, SynthIdDeepMind])
def test_both_paths_agree_to_the_last_bit(choose_path, kind):
    """Or a report would depend on which kernels each worker had loaded by then."""
    scheme, found = build(kind, LAYER_KEYS), []
    texts = [*random_ids(0, 60, 900), *(marked_ids(scheme, n) for n in (1, 2, 9))]
    for path in ("numpy", "kernels"):
        choose_path(path)
        key_null.cache_clear()
        found.append(p_values(scheme, texts).tolist())
    assert found[0] == found[1]


def test_long_text_marked_under_another_key_accuses_nobody():
    other, *keys = (build(SynthIdDeepMind, key) for key in random_keys(SynthIdDeepMind, 41))
    ids = marked_ids(other, 150)
    assert not too_often(np.array([p_values(scheme, [ids], ways=["plain"]) for scheme in keys]))
    assert p_values(other, [ids]).max() < 1e-9


def test_the_replay_pays_for_a_shared_layer():
    ids = marked_ids(build(SynthIdHf, LAYER_KEYS[:1], leaves=8), 1, length=200)
    other = build(SynthIdHf, [LAYER_KEYS[0], *range(9001, 9008)])
    assert replayed_log_p(other, ids, corrected=False) < math.log(1e-9)
    assert replayed_log_p(other, ids, corrected=True) > math.log(1e-6)


@pytest.mark.parametrize("kind", [SynthIdHf, SynthIdDeepMind])
def test_the_replay_pays_only_for_related_tokens(kind):
    scheme = build(kind, LAYER_KEYS)
    batch = batch_of([], random_ids(0, 200), marked_ids(scheme, 40))
    empty, plain, marked = scheme.replay_dispersion(
        batch, scheme.scored(batch), batch.offsets[:-1], batch.offsets[1:]
    )
    assert empty == 1 <= plain < 1.2 < marked


def test_negative_layer_keys_match_sglang():
    (row,) = json_lines((DATA / "vectors" / "negative_keys.jsonl").read_text())
    detector = wmk.Detector(key=row["key"], scheme="synthid-deepmind", score="mean")
    result = detector.detect(row["token_ids"])
    assert (result.verdict, result.scored_tokens) == ("detected", row["scored_tokens"])
    assert result.score.value == pytest.approx(row["score"])


@pytest.mark.parametrize("key", [[1, -(2**63) - 1], [1, 2**63]])
def test_layer_keys_are_signed_64_bit_numbers(key):
    wmk.Watermark([-(2**63), 2**63 - 1], scheme="synthid-hf")
    with pytest.raises(wmk.WmkError, match="out of range"):
        wmk.Watermark(key, scheme="synthid-hf")
