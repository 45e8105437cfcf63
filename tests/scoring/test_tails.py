import itertools
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from wmk.scoring.scores.gumbel_sum import gumbel_sum
from wmk.scoring.scores.layer_sum import mean_score, weighted_mean_score
from wmk.scoring.tails.discrete_laws import DiscreteLaws
from wmk.scoring.tails.permutation import permutation_log_tail
from wmk.scoring.tails.sums import binomial_log_tail, gamma_log_tail, normal_log_tail


def exact_tail(weights, rate=0.5):
    mass = np.zeros(sum(weights) + 1)
    mass[0] = 1
    for weight in weights:
        mass[weight:], mass[:weight] = (
            (1 - rate) * mass[weight:] + rate * mass[:-weight],
            (1 - rate) * mass[:weight],
        )
    return np.cumsum(mass[::-1])[::-1]


@pytest.mark.parametrize(
    ("depth", "tokens"),
    [(32, 1), (32, 2), (32, 3), (32, 25), (30, 8), (9, 12), (4, 200), (3, 90), (2, 5), (2, 250)],
)
def test_weighted_mean_tail_from_centre_to_extreme(depth, tokens):
    score = weighted_mean_score(depth)
    tail = exact_tail(score.weights * tokens)
    totals = np.unique(np.linspace(0, len(tail) - 1, 601).astype(int))
    found = score.log_tail(totals * 1.0, np.full(len(totals), float(tokens)))
    assert np.abs(found - np.log(tail[totals])).max() < math.log(1.1)


def test_weights_fall_from_ten_to_one():
    weights = np.array(weighted_mean_score(32).weights)
    assert weights / weights[-1] == pytest.approx(np.linspace(10, 1, 32))


@pytest.mark.parametrize("score", [mean_score(32), mean_score(1, 0.25), weighted_mean_score(2)])
def test_position_weighted_tail_is_never_much_too_small(score):
    counts = [9, 0, 4, 0, 0, 7]
    levels = [level for level, count in enumerate(counts, 1) for _ in range(count)]
    tail = exact_tail([level * w for level in levels for w in score.weights], score.rate)
    totals = np.flatnonzero((tail < 0.2) & (tail > 1e-12))
    found = score.weighted_log_tail(totals * 1.0, np.tile(counts, (len(totals), 1)) * 1.0)
    assert (found - np.log(tail[totals])).min() > math.log(0.9)


def test_tails_stay_finite_and_right_past_underflow():
    terms = stats.binom.logpmf(np.arange(25_000, 32_001), 32_000, 0.5)
    found = binomial_log_tail(np.array([25e3, 32e3]), np.array([32e3, 32e3]), 0.5)
    assert found == pytest.approx([special.logsumexp(terms), 32e3 * math.log(0.5)], abs=0.01)
    terms = stats.poisson.logpmf(np.arange(1000), 4000)
    found = gamma_log_tail(np.array([4e3]), np.array([1e3]))
    assert found == pytest.approx([special.logsumexp(terms)], abs=0.01)
    z = np.array([-40, -1, 0, 5, 29.9, 30.1, 500])
    assert normal_log_tail(z) == pytest.approx(special.log_ndtr(-z), abs=1e-6)


@pytest.mark.parametrize("tokens", [1, 4, 200])
@pytest.mark.parametrize("z", [-0.5, 0, 3, 9, 20])
@pytest.mark.parametrize("mix", [0.1, 0.5])
def test_dual_gumbel_tail(tokens, z, mix):
    total = tokens + z * math.sqrt(tokens * (mix**2 + (1 - mix) ** 2))

    def density(b):
        return stats.gamma.pdf(b, tokens) * special.gammaincc(tokens, (total - mix * b) / (1 - mix))

    exact = integrate.quad(density, 0, total / mix, points=[min(tokens, total)], epsabs=0)[0]
    exact += special.gammaincc(tokens, total / mix)
    found = gumbel_sum(1 - mix, mix).log_tail(np.array([total]), np.array([float(tokens)]))
    assert math.exp(found[0]) == pytest.approx(exact, rel=0.1, abs=0)


@pytest.mark.parametrize("seed", range(6))
def test_permutation_tail_equals_counting(seed):
    draws = np.random.default_rng(seed).integers(-9, 30, (6, 5))
    draws[:, 0] = np.sort(draws)[:, -1 - seed % 3]
    share = np.mean([sum(pick) >= draws[:, 0].sum() for pick in itertools.product(*draws.tolist())])
    assert permutation_log_tail(draws) == pytest.approx(math.log(share))


def test_permutation_tail_has_no_floor_from_its_draws():
    draws = np.tile([0, 0, 0, 50], (3000, 1))
    draws[:1500] = [50, 0, 0, 0]
    exact = special.logsumexp(stats.binom.logpmf(np.arange(1500, 3001), 3000, 0.25))
    assert permutation_log_tail(draws) == pytest.approx(exact)


@pytest.mark.parametrize("spacing", [1, 1000])
def test_a_sampled_law_has_the_tails_of_its_source(both_paths, spacing):
    counts = stats.binom.pmf(np.arange(13), 12, 0.5) * 2**12
    sample = np.repeat(np.arange(13, dtype=np.int32), counts.round().astype(int)) * spacing
    laws = DiscreteLaws.of(sample[None], np.array([6.0 * spacing]))
    tail = exact_tail([1] * 12 * 5 + [3] * 12 * 2)
    totals = np.flatnonzero((tail < 0.99) & (tail > 1e-15))
    draws, first = np.tile([5.0, 2.0], (len(totals), 1)), np.zeros(len(totals), int)
    found = laws.log_tails(first, np.array([1.0, 3.0]), draws, totals * 1.0 * spacing, spacing)
    assert found == pytest.approx(np.log(tail[totals]), abs=0.1)


def test_a_short_weighted_sum_of_one_layer_is_counted_exactly():
    weights, totals = np.repeat([1, 3, 4], [5, 4, 3]), np.arange(14.0, 30)
    greens = np.array(list(itertools.product([0, 1], repeat=len(weights))))
    chances = np.where(greens, 0.25, 0.75).prod(1)
    expected = [chances[greens @ weights >= total].sum() for total in totals]
    counts = np.tile([5.0, 0, 4, 3], (len(totals), 1))
    assert np.exp(mean_score(1, 0.25).weighted_log_tail(totals, counts)) == pytest.approx(expected)
