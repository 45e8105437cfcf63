import numpy as np
import pytest

from tests.schemes.promise import VOCABULARY, build, random_keys, too_often
from tests.schemes.test_validity import awkward_keys
from tests.support import LAYER_KEYS, batch_of
from wmk.core.arrays import offsets_of
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.model.surprise import runners_up_trial, takes_runners_up
from wmk.schemes.base import Candidates
from wmk.schemes.registry import BUILT_IN
from wmk.schemes.synthid_hf import SynthIdHf


def takes(kind, score="weighted-mean"):
    scheme = build(kind, 1)
    return takes_runners_up(Hypothesis(None, scheme, scheme.statistic(score, None), None))


TAKERS = {name: kind for name, kind in BUILT_IN.items() if takes(kind)}
every_taker = pytest.mark.parametrize("kind", TAKERS.values(), ids=TAKERS)


def duels(scheme, texts, length):
    """Texts in which each token had one equally likely rival, and those runners_up."""
    random = np.random.default_rng(3)
    pairs = random.integers(VOCABULARY, size=(texts, length, 2), dtype=np.uint32)
    offsets, probs = offsets_of([2] * texts), np.full(2 * texts, 0.5)
    for at in range(4, length) if scheme else ():
        marked = scheme.embed(
            Candidates(pairs[:, at - 4 : at, 0], pairs[:, at].ravel(), probs, offsets)
        )
        lost = random.random(texts) > marked[::2]
        pairs[lost, at] = pairs[lost, at, ::-1]
    return pairs[..., 0], pairs[..., 1]


def log_p(scheme, ids, runners_up, sureness=1.0, score="weighted-mean"):
    hypothesis, batch = (
        Hypothesis(None, scheme, scheme.statistic(score, None), None),
        batch_of(*ids),
    )
    runners_up = runners_up.reshape(len(batch.ids), -1)
    levels, probs = (3 + batch.ids % 3).astype(np.uint8), np.full(runners_up.shape, sureness)
    return runners_up_trial(hypothesis, batch, np.arange(len(ids)), levels, runners_up, probs).log_p


@every_taker
def test_rivals_that_lost_are_evidence(kind, both_paths):
    scheme = build(kind, random_keys(kind, 1)[0])
    ids, runners_up = duels(scheme, 40, 30)
    assert log_p(scheme, ids, runners_up).mean() < 1.4 * log_p(scheme, ids, runners_up, 0).mean()


@every_taker
@pytest.mark.parametrize("score", ["mean", "weighted-mean"])
def test_awkward_keys_over_random_texts(kind, score):
    ids, runners_up = duels(None, 1500, 10)
    for key in awkward_keys(kind):
        assert not too_often(np.exp(log_p(build(kind, key), ids, runners_up, score=score))), key


@every_taker
def test_awkward_texts_over_many_keys(kind):
    other, *keys = random_keys(kind, 101)
    marked, lost = (own.ravel() for own in duels(build(kind, other), 20, 40))
    ids = np.array([marked, marked, marked, marked % 2])
    runners_up = np.array([lost, marked, marked + 1, 1 - marked % 2])
    twice = np.stack([runners_up, runners_up], -1)
    found = np.exp([log_p(build(kind, key), ids, twice) for key in keys])
    assert not any(map(too_often, found.T))


def test_one_shared_layer_is_no_stronger_than_its_chance():
    ids, runners_up = (
        own.reshape(1, -1) for own in duels(build(SynthIdHf, LAYER_KEYS[:3]), 40, 40)
    )
    assert log_p(build(SynthIdHf, [LAYER_KEYS[0], 9001, 31337]), ids, runners_up) > np.log(1e-6)


def test_only_sums_of_unrelated_g_values_take_rivals():
    assert list(TAKERS) == ["synthid", "synthid-hf"]
    assert not takes(SynthIdHf, "bayesian")
