import numpy as np
import pytest
import torch

import wmk
from tests.support import (
    KEY,
    MARKED,
    MODEL,
    UNMARKED,
    batch_of,
    completions,
    entry,
    every_scheme,
    write_lines,
)
from wmk.detector.hypotheses import Setup
from wmk.detector.settings import Settings
from wmk.detector.trials.model.replay import replay_trial
from wmk.generation import predictions
from wmk.generation.model import load_model
from wmk.schemes.synthid_hf import SynthIdHf


@pytest.mark.parametrize(
    "name", ["synthid", "gumbel", "dual-gumbel", "synthid-hf", "synthid-deepmind"]
)
def test_the_model_needs_less_text_and_repeats_itself(name):
    rows = completions(name)[:4]
    openings, prompts = [r["token_ids"][:40] for r in rows], [r["prompt"] for r in rows]
    detector = wmk.Detector(entry(name), model=MODEL, temperature=0.7)
    results = detector.detect_many(openings, prompts=prompts)
    standard = wmk.Detector(entry(name)).detect_many(openings)
    assert {result.score.name for result in results} == {"log-likelihood-ratio"}
    assert sum(r.log10_p for r in results) < sum(r.log10_p for r in standard) - len(rows)
    assert detector.detect_many(openings, prompts=prompts) == results


def test_p_values_are_valid_with_a_wrong_prompt_and_temperature():
    model = load_model(MODEL, "cpu")
    batch = batch_of(*(row["token_ids"][:14] for row in UNMARKED))
    wrong = [model.prompt_ids("Count to ten.", raw=False)] * len(batch)
    predicted, found = predictions.predict(model, wrong, batch, 1.5, 20), []
    for key in range(80):
        for hypothesis in Setup.of(every_scheme(key)[:4], Settings()).hypotheses:
            trial = replay_trial(hypothesis, batch, predicted, np.arange(len(batch)))
            found += np.exp(trial.log_p).tolist()
    assert np.mean(np.array(found) <= 0.01) <= 0.015
    assert 0.45 < np.mean(found) < 0.55


def test_windows_cover_a_text_longer_than_the_context(monkeypatch):
    model, ids = load_model(MODEL, "cpu"), MARKED[0]["token_ids"][:70]
    monkeypatch.setattr(predictions, "_WINDOW", 32)
    found = predictions.predict(model, [[5, 6], []], batch_of(ids, ids[:3]), 1.0, 10)
    assert found.probs.sum(1) == pytest.approx(1, abs=1e-5)
    for at, before in ((0, [5, 6]), (30, [5, 6, *ids[:30]]), (31, ids[23:31]), (72, [1, *ids[:2]])):
        logits, _ = model.forward(torch.tensor([before]), keep=1)
        assert found.tokens[at, 1:].tolist() == logits[0, 0].topk(10).indices.tolist()


def test_the_replay_is_divided_by_the_schemes_dispersion(monkeypatch):
    detector, ids = wmk.Detector(entry("synthid-hf"), model=MODEL), completions("synthid-hf")[0]
    monkeypatch.setattr(SynthIdHf, "replay_dispersion", lambda *_: np.ones(1))
    plain = detector.detect(ids["token_ids"][:30]).log10_p
    monkeypatch.setattr(SynthIdHf, "replay_dispersion", lambda *_: np.full(1, 2.0))
    assert detector.detect(ids["token_ids"][:30]).log10_p == pytest.approx(plain / 2)
    assert plain < -1


def test_saved_logprobs_sharpen_the_score_and_keep_it_valid(run, tmp_path):
    model, rows = load_model(MODEL, "cpu"), []
    for row in MARKED[:5]:
        ids = row["token_ids"][:100]
        prompt = model.prompt_ids(row["prompt"], raw=False)
        logits, _ = model.forward(torch.tensor([prompt + ids[:-1]]), keep=len(ids))
        saved = logits[0].log_softmax(1)[range(len(ids)), ids].tolist()
        content = [
            {"token": model.decode([t]), "logprob": v} for t, v in zip(ids, saved, strict=True)
        ]
        choice = {"message": {"content": model.decode(ids)}, "logprobs": {"content": content}}
        rows.append({"choices": [choice]})
    path = write_lines(tmp_path / "a.jsonl", rows)

    def log10_p(*flags):
        return [r["log10_p"] for r in run("detect", path, "--format", "jsonl", *flags).records]

    assert sum(log10_p("--key", KEY)) < 1.05 * sum(log10_p("--key", KEY, "--no-logprobs"))
    under_other_keys = np.array([log10_p("--key", key) for key in range(80)])
    assert 0.04 < (under_other_keys <= -1).mean() < 0.13
