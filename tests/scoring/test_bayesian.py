import math

import numpy as np
import pytest
import torch
from scipy.special import expit, logsumexp
from transformers import BayesianDetectorConfig, BayesianDetectorModel

import wmk
from tests.support import completions, entry
from wmk.core.batch import TokenBatch
from wmk.schemes.watermark import keyed_scheme
from wmk.scoring.scores.bayesian import bayesian_score
from wmk.scoring.scores.bayesian_params import (
    BayesianParams,
    fit_params,
    load_params,
    shipped_params,
)
from wmk.scoring.scores.layer_sum import unpack_layers


def tilted_tokens(params, depth, count, tilt, seed=0):
    """G-values, their log ratios, and the log weights that take them back to fair coins."""
    random, g = np.random.default_rng(seed), np.zeros((depth, count))
    ratios, weights = np.zeros(count), np.zeros(count)
    for layer in range(depth):
        psi = expit(params.beta[layer] + params.delta[layer, :layer] @ g[:layer])
        chance = expit(tilt * np.log((2 + psi) / (2 - psi)))
        g[layer] = random.random(count) < chance
        ratios += np.log1p(psi * (g[layer] - 0.5))
        weights += np.log(0.5 / np.where(g[layer], chance, 1 - chance))
    return g.T, ratios, weights


@pytest.mark.parametrize(
    ("depth", "tokens", "tilt"),
    [(32, 2, 5), (32, 8, 3.4), (32, 25, 1), (32, 25, 1.9), (32, 100, 0.9), (12, 30, 1.8)],
)
def test_tail_matches_importance_sampling(depth, tokens, tilt):
    _, ratios, weights = tilted_tokens(shipped_params(), depth, 8000 * tokens, tilt)
    sums, weights = ratios.reshape(-1, tokens).sum(1), weights.reshape(-1, tokens).sum(1)
    total = np.median(sums)
    sampled = logsumexp(weights[sums >= total]) - math.log(len(sums))
    found = bayesian_score(shipped_params(), depth).log_tail(np.array([total]), np.array([tokens]))
    assert abs(found[0] - sampled) < math.log(1.1)


def test_null_mean_is_exact_enough_for_a_book():
    score = bayesian_score(shipped_params(), 16)
    every_value = np.arange(2**16, dtype="<u2").view(np.uint8).reshape(-1, 2)
    ratios = score.token_scores(every_value)
    assert score.moments[0] == pytest.approx(ratios.mean(), abs=1e-7)
    assert score.moments[1] == pytest.approx(ratios.var(), rel=0.004)


def test_equal_layers_get_the_binomial_tail():
    score = bayesian_score(BayesianParams(np.zeros(4), np.zeros((4, 4))), 4)
    total = 30 * math.log(1.25) + 10 * math.log(0.75)
    exact = sum(math.comb(40, ones) for ones in range(30, 41)) / 2**40
    found = score.log_tail(np.array([total]), np.array([10.0]))
    assert math.exp(found[0]) == pytest.approx(exact, rel=0.05)


def test_fit_recovers_its_parameters_through_a_file(tmp_path):
    true = BayesianParams(np.array([0.5, 0.3]), np.array([[0, 0], [-1.5, 0]]))
    g_values, _, _ = tilted_tokens(true, 2, 300_000, 1)
    (tmp_path / "fit.json").write_text(fit_params(g_values, l2=1, prior=0.2).to_json())
    fitted = load_params(tmp_path / "fit.json")
    assert fitted.prior == 0.2
    assert fitted.beta == pytest.approx(true.beta, abs=0.1)
    assert fitted.delta == pytest.approx(true.delta, abs=0.15)


def test_posterior_matches_a_transformers_model(tmp_path, both_paths):
    torch.manual_seed(0)
    model = BayesianDetectorModel(BayesianDetectorConfig(watermarking_depth=30, base_rate=0.3))
    model.likelihood_model_watermarked.beta.data.normal_(-3, 0.5)
    model.likelihood_model_watermarked.delta.data.normal_(0, 0.2)
    model.save_pretrained(tmp_path)
    ids, mark = completions("synthid-hf")[0]["token_ids"][:30], entry("synthid-hf")
    batch, scheme = TokenBatch.of([np.array(ids, np.uint32)]), keyed_scheme(mark)
    g = torch.tensor(unpack_layers(scheme.batch_values(batch), 30)[None]).float()
    (expected,) = model(g, torch.tensor(scheme.scored(batch))[None])
    result = wmk.Detector(mark, bayesian_params=tmp_path).detect(ids)
    assert result.score.value == pytest.approx(expected.item(), rel=1e-4)
