"""Compares the fused kernels with the CPU on the device named in argv. Run by test_triton.py."""

import sys

import numpy as np

from tests.support import batch_of, random_ids
from wmk import Watermark
from wmk.detector.hypotheses import Setup
from wmk.detector.settings import Settings
from wmk.detector.trials.fused import fused_sums

device, scale = sys.argv[1], int(sys.argv[2])
documents = [
    random_ids(0, 300 * scale, vocabulary=2**32),
    [],
    [1, 2, 3],
    random_ids(1, 600 * scale, vocabulary=4),
    [9] * 70,
    random_ids(1, 256, vocabulary=4),
]
marks = [
    Watermark(2**64 - 5),
    Watermark(3, depth=11, name="shallow"),
    Watermark(4, context_width=1, name="narrow"),
    Watermark(5, context_width=6, name="wide"),
    Watermark(6, scheme="gumbel"),
    Watermark(7, scheme="dual-gumbel"),
]
hypotheses = Setup.of(marks, Settings()).hypotheses
on_device, on_cpu = batch_of(*documents), batch_of(*documents)
fused = fused_sums(hypotheses, on_device, device)
for hypothesis in hypotheses:
    scores, scored = hypothesis.token_scores(on_cpu, "cpu")
    totals, counts = fused[hypothesis]
    assert np.array_equal(hypothesis.scheme.scored(on_device), scored)
    assert counts.tolist() == [part.sum() for part in np.split(scored, on_cpu.offsets[1:-1])]
    expected = [part.sum() for part in np.split(scores, on_cpu.offsets[1:-1])]
    np.testing.assert_allclose(totals, expected, rtol=1e-10, atol=1e-9)
print("compared", len(fused))
