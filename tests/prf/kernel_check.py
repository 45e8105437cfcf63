"""Compares the Triton kernels with the CPU on the device in argv. Run by test_triton.py."""

import sys

import numpy as np
import torch
import triton.language as tl

import wmk
from tests.support import batch_of, random_ids
from wmk.core.devices import Card
from wmk.detector.scorer import card, cpu
from wmk.detector.scorer.checked import CheckedCard
from wmk.detector.scorer.jobs import KeySearch, Sums, Texts
from wmk.generation.on_card import gives_wrong_answers
from wmk.prf.philox import triton_kernels
from wmk.prf.philox.triton_check import has_triton
from wmk.schemes.watermark import keyed_scheme
from wmk.scoring.scores.layer_sum import weighted_mean_score

device, scale = sys.argv[1], int(sys.argv[2])
assert has_triton(torch.device(device))
batch = batch_of(
    random_ids(0, 300 * scale, vocabulary=2**32),
    [],
    [1, 2, 3],
    random_ids(1, 300 * scale, vocabulary=4),
    [9] * 70,
)
schemes = [
    keyed_scheme(mark)
    for mark in (
        wmk.Watermark(2**64 - 5),
        wmk.Watermark(3, depth=11, leaves=3, context_width=1),
        wmk.Watermark(6, scheme="gumbel", context_width=6),
        wmk.Watermark(7, scheme="dual-gumbel"),
    )
]
for scheme in schemes:
    job = Sums(((scheme, "weighted-mean"),), Texts(batch, None), 0)
    found, right = card.sums(job, device), cpu.sums(job)
    assert np.array_equal(found.scored, right.scored)
    for ours, theirs in zip(found.totals[0], right.totals[0], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7)
    assert not gives_wrong_answers(scheme, torch.device(device))
print("sums and marks")

keys = np.random.PCG64(0).random_raw(6).view(np.int64)
texts, table = Texts(batch, schemes[0].scored(batch)), weighted_mean_score(32).word_scores
search = KeySearch(schemes[0], table, texts, np.arange(len(batch)), 0, keys, 4)
leaders, _ = card.best_keys(search, np.arange(2), device)
assert np.array_equal(leaders, cpu.best_keys(search, lambda _: None))
print("keys")

if device == "cpu":  # the interpreter reads a kernel's constants anew
    triton_kernels._TOKEN_TAG = tl.constexpr(1)
    assert gives_wrong_answers(schemes[2], torch.device(device))
    assert CheckedCard(Card(device, is_required=False)).sums(job) is None
    print("a wrong kernel is caught")
