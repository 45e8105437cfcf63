"""Sends the Philox schemes through the fused GPU kernels, and sizes batches for a GPU."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch

from wmk.core.arrays import Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.prf.philox.triton_check import triton_fault
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.synthid import SynthId
from wmk.scoring.contexts import remember_fresh
from wmk.scoring.scores.layer_sum import LayerSum

_WIDEST_UNROLLED = 32
_BYTES_PER_TOKEN = 256  # three batches in flight, with their tables, and room to spare
_MOST_TOKENS = 1 << 24  # the host holds each batch's text too


def batch_tokens_for_gpu() -> int:
    return min(torch.cuda.mem_get_info()[0] // _BYTES_PER_TOKEN, _MOST_TOKENS)


def fused_sums(
    hypotheses: Sequence[Hypothesis], batch: TokenBatch, device: str
) -> dict[Hypothesis, tuple[Floats, Ints]]:
    """Totals and counts for the hypotheses that the kernels cover. The rest go through torch."""
    launches: defaultdict[tuple[int, bool], list[Hypothesis]] = defaultdict(list)
    for hypothesis in hypotheses:
        gumbel = isinstance(hypothesis.scheme, Gumbel)
        layered = isinstance(hypothesis.scheme, SynthId) and isinstance(
            hypothesis.statistic, LayerSum
        )
        if (gumbel or layered) and hypothesis.scheme.context_width <= _WIDEST_UNROLLED:
            launches[hypothesis.scheme.context_width, gumbel].append(hypothesis)
    if not launches or batch.pooled or not len(batch.ids) or triton_fault(device):
        return {}
    from wmk.prf.philox.triton_kernels import GUMBEL_UNIT, DeviceBatch

    found = {}
    # Batches are judged on two threads. With a stream each, one copies while the other computes.
    with torch.cuda.stream(torch.cuda.Stream()) if device == "cuda" else nullcontext():
        uploaded = DeviceBatch.upload(batch.ids, batch.offsets, device)
        for (width, gumbel), group in launches.items():
            keys = [key for hypothesis in group for key, _ in _keys(hypothesis)]
            tables = [p.statistic.byte_scores for p in group if isinstance(p.statistic, LayerSum)]
            padded = np.array([np.pad(table, ((0, 4 - len(table)), (0, 0))) for table in tables])
            sums, fresh = uploaded.sums(width, keys, None if gumbel else padded)
            remember_fresh(batch, width, fresh.cpu().numpy().view(np.bool_))
            counts, *columns = sums.cpu().numpy().T
            totals = iter(columns)
            for hypothesis in group:
                total = np.sum([share * next(totals) for _, share in _keys(hypothesis)], axis=0)
                found[hypothesis] = (total * (GUMBEL_UNIT if gumbel else 1), counts)
    return found


def _keys(hypothesis: Hypothesis) -> list[tuple[int, float]]:
    """Each Philox key, with its share of the score."""
    if isinstance(scheme := hypothesis.scheme, Gumbel):
        return list(zip(scheme.philox_keys, scheme.shares, strict=True))
    return [(scheme.key[0], 1.0)]
