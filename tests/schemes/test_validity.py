"""The promise, for every scheme: unmarked text is flagged at no more than the rate alpha."""

import numpy as np
import pytest

import wmk
from tests.schemes.promise import (
    VOCABULARY,
    WAYS,
    build,
    marked_ids,
    p_values,
    random_keys,
    too_often,
    watermark,
)
from wmk.schemes.parameters import settings_of
from wmk.schemes.registry import BUILT_IN


def seedings(kind):
    field = settings_of(kind).get("seeding")
    return [{"seeding": name} for name in field.metadata["choices"]] if field else [{}]


every_scheme = pytest.mark.parametrize(
    ("kind", "params"),
    [
        pytest.param(kind, params, id="-".join([kind.name, *params.values()]))
        for kind in BUILT_IN.values()
        for params in seedings(kind)
    ],
)


def random_texts(*shape, vocabulary=VOCABULARY):
    return np.random.default_rng(2).integers(vocabulary, size=shape, dtype=np.uint32)


def best_after_zeros(scheme):
    """The tokens that score highest after a context of zeros, each after such a context."""
    texts = np.zeros((VOCABULARY, scheme.context_tokens + 1), np.uint32)
    texts[:, -1] = np.arange(VOCABULARY)
    return texts[p_values(scheme, texts, ways=["plain"])[0].argsort()[:48]].ravel()


def awkward_texts(other):
    return {
        "a loop": np.tile(random_texts(12), 30),
        "a loop with a counter": np.ravel([[5, 6, 7, 8, 9, n] for n in range(60)]),
        "one token": np.full(100, 7),
        "zeros": np.zeros(100),
        "zero before every token": np.ravel([[0, n] for n in range(100)]),
        "chosen after zeros": best_after_zeros(other),
        "counting": np.arange(200),
        "two tokens": random_texts(200, vocabulary=2),
        "five tokens": random_texts(300, vocabulary=5),
        "marked under another key": marked_ids(other, 12),
    }


def awkward_keys(kind):
    largest = 2**kind.key_bits - 1
    singles = [key for key in (0, 1, 2**32, largest) if key <= largest]
    if kind.new_keys == 1:
        return singles
    steps = [step for step in (1, 2**16, 2**32, 2**58) if step * kind.new_keys <= largest]
    spaced = [[step * layer for layer in range(kind.new_keys)] for step in steps]
    return [*([key] * kind.new_keys for key in singles), *spaced]


@every_scheme
def test_awkward_texts_over_many_keys(kind, params):
    other, *keys = random_keys(kind, 51)
    texts = awkward_texts(build(kind, other, **params))
    found = np.stack([p_values(build(kind, key, **params), texts.values()) for key in keys], -1)
    for way, rows in zip(WAYS, found, strict=True):
        for name, row in zip(texts, rows, strict=True):
            assert not too_often(row), (name, way)


@every_scheme
def test_awkward_keys_over_random_texts(kind, params):
    texts = random_texts(600, 20)
    for key in awkward_keys(kind):
        for way, row in zip(WAYS, p_values(build(kind, key, **params), texts), strict=True):
            assert not too_often(row), (key, way)


@every_scheme
def test_validity_is_not_bought_with_all_the_power(kind, params):
    scheme = build(kind, random_keys(kind, 1)[0], **params)
    assert (p_values(scheme, [marked_ids(scheme, 2)]) < 0.01).all()
    assert (p_values(scheme, random_texts(600, 30)) <= 0.1).mean() > 0.02


@every_scheme
@pytest.mark.parametrize(("locate", "shape"), [(False, (2000, 12)), (True, (150, 60))])
def test_the_detector_pays_for_its_variants_and_windows(kind, params, locate, shape):
    mark = watermark(kind, random_keys(kind, 1)[0], **params)
    results = wmk.Detector(mark, locate=locate).detect_many(random_texts(*shape))
    assert not too_often(np.array([result.p_value for result in results]))


def test_a_repeated_sentence_accuses_nobody():
    ids = random_texts(12).tolist() * 50
    results = [wmk.Detector(key=key, alpha=0.01).detect(ids) for key in range(300)]
    assert sum(result.verdict == "detected" for result in results) <= 7
    assert results[0].scored_tokens == 12
