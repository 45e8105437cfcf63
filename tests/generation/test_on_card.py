"""Marking that stays on a GPU. Torch's meta device raises on any copy to the host."""

import numpy as np
import pytest
import torch

import wmk
from tests.support import GPT2, KEY, MARKED, write_lines
from wmk.core import devices
from wmk.generation import model, on_card

MARKS = [
    wmk.Watermark(7),
    wmk.Watermark(2**64 - 1),
    wmk.Watermark(7, leaves=3, depth=5, context_width=2),
    wmk.Watermark(7, scheme="gumbel"),
    wmk.Watermark(7, scheme="dual-gumbel"),
    None,
]
SAMPLINGS = [
    wmk.Sampling(top_k=20),
    wmk.Sampling(top_k=0),
    wmk.Sampling(top_k=0, top_p=0.9),
    wmk.Sampling(top_k=30, top_p=0.9, epsilon=0.01, eta=0.01, truncation="unioned"),
]


def marker_of(marks):
    marker, rows = wmk.BatchWatermarker(), range(len(marks))
    for row, mark in enumerate(marks):
        marker.add(row, mark)
    for token in range(4):
        marker.advance(rows, [token + row for row in rows])
    return marker, rows


@pytest.mark.parametrize("sampling", [*SAMPLINGS, (SAMPLINGS * 2)[:6]])
def test_warping_and_marking_need_nothing_from_the_card(sampling):
    marker, rows = marker_of(MARKS)
    logits = torch.empty(len(rows), 1000, dtype=torch.bfloat16, device="meta")
    marked = marker.apply(rows, wmk.warp(logits, sampling))
    assert (marked.device, marked.shape, marked.dtype) == (
        logits.device,
        logits.shape,
        logits.dtype,
    )


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_card_marks_as_the_cpu_does(any_card, monkeypatch, sampling):
    logits = torch.randn(7, 3000, generator=torch.Generator().manual_seed(0)) * 3
    marker, rows = marker_of([*MARKS, wmk.Watermark(7, scheme="kgw")])
    found = marker.apply(rows, wmk.warp(logits.to(any_card), sampling)).softmax(1).cpu()
    monkeypatch.delenv(devices.STAND_IN, raising=False)
    expected = marker.apply(rows, wmk.warp(logits, sampling)).softmax(1)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    marker.advance(rows, found.argmax(1))


@pytest.mark.gpu
def test_a_step_never_waits_for_a_real_card():
    marker, rows = marker_of(MARKS)
    logits = torch.randn(len(rows), 50_000, device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        marked = marker.apply(rows, wmk.warp(logits, (SAMPLINGS * 2)[:6]))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    marker.advance(rows, marked.argmax(1))


@pytest.mark.parametrize("value", [-np.inf, np.inf, np.nan, torch.finfo().min])
def test_a_row_that_cannot_be_marked_is_an_error_in_advance(any_card, value):
    marker, rows = marker_of(MARKS[:2])
    logits = torch.zeros(2, 50, device=any_card)
    logits[1] = value
    marker.apply(rows, logits)
    with pytest.raises(wmk.WmkError, match="a row of logits"):
        marker.advance(rows, [1, 2])


@pytest.fixture
def wrong_hash(monkeypatch):
    real = on_card.watermark_word
    monkeypatch.setattr(on_card, "watermark_word", lambda key, *rest: real(key + 1, *rest))


@pytest.mark.parametrize("mark", MARKS[::3])
def test_a_card_that_marks_wrongly_is_an_error_at_every_step(stand_in, wrong_hash, mark):
    marker, rows = marker_of([mark])
    for _ in range(2):
        marker.apply(rows, torch.zeros(1, 50))
        with pytest.raises(wmk.WmkError, match="wrong answer"):
            marker.advance(rows, [1])


GENERATE = ("generate", "Once", "--model", GPT2, "--key", 7, "--seed", 2, "--max-new-tokens", 40)


def test_auto_generates_on_the_card_and_goes_on_without_it(run, stand_in, request):
    command = (*GENERATE, "--min-new-tokens", 40)
    on_card = run(*command)
    assert on_card.err.startswith("Using torch's CPU device")
    request.getfixturevalue("wrong_hash")
    recovered = run(*command)
    assert (recovered.status, recovered.out) == (0, on_card.out)
    assert recovered.err.count("wrong answer while generating, so the CPU does the rest") == 1
    assert wmk.Detector(key=7, tokenizer=GPT2).detect(on_card.out).verdict == "detected"


def out_of_memory_once(monkeypatch, owner, name):
    real = getattr(owner, name)

    def raising(*_, **__):
        monkeypatch.setattr(owner, name, real)
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(owner, name, raising)


def test_a_model_too_large_for_the_card(run, stand_in, monkeypatch):
    out_of_memory_once(monkeypatch, model.LanguageModel, "_load")
    asked = run(*GENERATE, "--device", "cuda")
    assert asked.status == 2
    assert f"ran out of memory while loading {GPT2}; use --device cpu" in asked.err
    out_of_memory_once(monkeypatch, model.LanguageModel, "_load")
    unasked = run(*GENERATE[:-1], 3)
    assert (unasked.status, "so the CPU does the rest" in unasked.err) == (0, True)


def test_a_model_score_survives_its_card(run, stand_in, monkeypatch, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"text": MARKED[0]["text"][:300]}])
    command = ("detect", log, "--key", KEY, "--model", GPT2, "--format", "jsonl")
    expected = run(*command, "--device", "cpu")
    out_of_memory_once(monkeypatch, model.LanguageModel, "forward")
    ran = run(*command)
    assert (ran.out, "out of memory while running the model" in ran.err) == (expected.out, True)
