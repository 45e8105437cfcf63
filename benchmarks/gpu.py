"""A CUDA GPU's fused kernels beside plain torch, and whole detections beside the CPU's."""

from functools import partial

import numpy as np
import torch
from common import LAYER_KEYS, spread, timed_in_turns

import wmk
from wmk.prf.philox.formula import watermark_word
from wmk.prf.philox.triton_kernels import DeviceBatch
from wmk.scoring.scores.layer_sum import weighted_mean_score

TOKENS, WIDTH, RUNS = 512, 4, 5


def plain_sums(ids: torch.Tensor, byte_scores: torch.Tensor) -> torch.Tensor:
    """It does not even look for repeated contexts. Random ids have none."""
    slots = [ids[:, at : TOKENS - WIDTH + at].long() for at in range(WIDTH + 1)]
    words = watermark_word(42, slots[:-1], slots[-1])
    return sum(byte_scores[byte][(words >> 8 * byte) & 255] for byte in range(4)).sum(1)


def finished(work):
    return lambda: (work(), torch.cuda.synchronize())


def kernels(documents: int) -> str:
    ids = np.random.default_rng(0).integers(49152, size=documents * TOKENS, dtype=np.uint32)
    batch = DeviceBatch.upload(ids, np.arange(documents + 1) * TOKENS, "cuda")
    table = weighted_mean_score(32).byte_scores
    rows, on_gpu = batch.ids.view(documents, TOKENS), torch.from_numpy(table).cuda()
    assert torch.equal(batch.sums(WIDTH, [42], table[None])[0][:, 1], plain_sums(rows, on_gpu))
    works = {
        "fused": finished(lambda: batch.sums(WIDTH, [42], table[None])),
        "plain": finished(lambda: plain_sums(rows, on_gpu)),
    }
    fused, plain = timed_in_turns(works, RUNS).values()
    return (
        f"{len(ids):,} tokens on the card: {spread(len(ids) / fused / 1e9)} G/s; "
        f"{spread(plain / fused)}x plain torch"
    )


def ids_to_results(name: str, marks: list[wmk.Watermark], documents: int) -> str:
    ids = np.random.default_rng(0).integers(49152, size=(documents, TOKENS), dtype=np.uint32)
    works = {
        device: partial(wmk.Detector(marks, device=device, locate=False).detect_many, list(ids))
        for device in ("cpu", "cuda")
    }
    cpu, cuda = timed_in_turns(works, RUNS).values()
    return (
        f"{name}, ids to results: {spread(ids.size / cuda / 1e6)} M tokens/s; "
        f"{spread(cpu / cuda)}x the CPU"
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for count in (10_000, 100_000):
        print(kernels(count))
    print(ids_to_results("synthid", [wmk.Watermark(42)], 20_000))
    print(ids_to_results("gumbel", [wmk.Watermark(42, scheme="gumbel")], 20_000))
    print(ids_to_results("synthid-hf", [wmk.Watermark(LAYER_KEYS, scheme="synthid-hf")], 5000))
    print(ids_to_results("50 keys", [wmk.Watermark(k, name=str(k)) for k in range(50)], 5000))
