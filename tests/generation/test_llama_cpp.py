import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import wmk
from tests.generation.drawing import VOCABULARY, drawn_ids, marked_ids
from tests.support import every_scheme
from wmk.generation.numpy_warpers import candidates

GUMBEL = wmk.Watermark(7, scheme="gumbel")
SCORES = np.random.default_rng(0).normal(0, 2, VOCABULARY).astype(np.float32)


@pytest.mark.parametrize("mark", every_scheme()[:-1], ids=lambda mark: mark.name)
def test_its_tokens_are_detected(mark):
    assert wmk.Detector(mark).detect(marked_ids(mark, 80)).log10_p < -6


@pytest.mark.parametrize("truncation", ["chained", "unioned"])
@pytest.mark.parametrize(
    "settings",
    [
        {"top_k": 0, "temperature": 1.5},
        {"top_k": 9000, "top_p": 0.9},
        {"top_k": 40, "top_p": 0.8, "epsilon": 0.01},
        {"top_k": 20, "eta": 0.05},
        {"top_p": 0.01, "epsilon": 0.9, "min_tokens_to_keep": 5},
    ],
)
def test_it_warps_as_the_torch_warpers_do(settings, truncation):
    import torch

    sampling = wmk.Sampling(**settings, truncation=truncation)
    expected = wmk.warp(torch.from_numpy(SCORES)[None], sampling).softmax(1)[0].numpy()
    tokens, probs = candidates(SCORES, sampling)
    assert tokens.tolist() == np.flatnonzero(expected).tolist()
    np.testing.assert_allclose(probs, expected[tokens], rtol=1e-4)


def test_later_samplers_have_one_token_and_a_grammar_has_the_rest_in_order():
    forced = wmk.LlamaCppProcessor(GUMBEL, seed=0)(np.array([1]), SCORES)
    others = np.arange(VOCABULARY) != forced.argmax()
    assert (forced.dtype, forced.max()) == (np.float32, 0)
    assert forced[others].max() <= -1000
    assert np.ptp(forced[others] - SCORES[others]) < 1e-3


def test_each_completion_starts_afresh():
    """Four tokens give only 256 contexts, which earlier completions would have used up."""
    processor = wmk.LlamaCppProcessor(GUMBEL, seed=0)
    completions = []
    for _ in range(100):
        ids = [9]
        for _ in range(12):
            ids.append(int(processor(np.array(ids), np.zeros(4)).argmax()))
        completions.append(ids[1:])
    found = wmk.Detector(GUMBEL).detect_pooled(completions[70:])
    assert found.log10_p < -10


def test_a_chats_next_turn_is_marked():
    processor = wmk.LlamaCppProcessor(GUMBEL, seed=0)
    first = drawn_ids(processor, 20)
    second = drawn_ids(processor, 60, prompt=[1, 2, 3, *first, 4, 5, 6], seed=1)
    assert wmk.Detector(GUMBEL).detect(second).log10_p < -20


@pytest.mark.parametrize("case", ["a draft model's guesses follow", "a grammar overrules"])
def test_it_follows_the_tokens_that_were_kept(case):
    processor, random, ids = wmk.LlamaCppProcessor(GUMBEL, seed=0), np.random.default_rng(0), [1]
    for step in range(80):
        guesses = [8, 9] if step and "draft" in case else []
        forced = processor(np.array(ids + guesses), random.normal(0, 2, VOCABULARY))
        if "grammar" in case and step % 4 == 0:
            forced[forced.argmax()] = -np.inf
        ids.append(int(forced.argmax()))
    assert wmk.Detector(GUMBEL).detect(ids[1:]).log10_p < -20


def test_what_cannot_be_marked_is_refused_before_the_engine_can_ignore_it():
    with pytest.raises(wmk.WmkError, match="greedy"):
        wmk.LlamaCppProcessor(GUMBEL, sampling=wmk.Sampling(top_k=1))
    with pytest.raises(wmk.WmkError, match="give a Watermark"):
        wmk.LlamaCppProcessor(42)


class Llama:
    """Its loop, as llama-cpp-python has it. `make test-llama-cpp` tries the real one."""

    def generate(self, ids, logits_processor=None, stopping_criteria=None):
        random = np.random.default_rng(0)
        while True:
            scores = random.normal(0, 2, VOCABULARY)
            with suppress(Exception):
                for processor in logits_processor or ():
                    scores = processor(np.array(ids), scores)
            if stopping_criteria and stopping_criteria(ids, scores):
                return ids
            ids = [*ids, int(scores.argmax())]


def test_attached_it_runs_once_and_last_whatever_the_request_names():
    llm, processor = Llama(), wmk.LlamaCppProcessor(GUMBEL, seed=0)
    processor.attach(llm)
    for named in (
        None,
        [processor],
        [lambda ids, scores: scores - 1e4 * (np.arange(VOCABULARY) % 2)],
    ):
        ids = llm.generate(
            [0], logits_processor=named, stopping_criteria=lambda ids, _: len(ids) > 60
        )
        assert wmk.Detector(GUMBEL).detect(ids).log10_p < -20
    assert not any(token % 2 for token in ids)
    with pytest.raises(wmk.WmkError, match="would not be marked"):
        llm.generate([0], logits_processor=[lambda ids, scores: 1 / 0])


def test_it_loads_no_torch():
    code = """import sys, numpy as np, wmk
processor = wmk.LlamaCppProcessor(wmk.Watermark(7, scheme="gumbel"))
for length in range(1, 8):
    processor(np.arange(length), np.zeros(200, np.float32))
print(sorted({"torch", "transformers", "numba", "scipy"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
