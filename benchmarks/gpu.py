"""The fused kernels beside the plain torch path, for ids already on a CUDA GPU."""

import numpy as np
import torch
from common import median_seconds

from wmk.prf.philox.formula import watermark_word
from wmk.prf.philox.triton_kernels import DeviceBatch
from wmk.scoring.scores.layer_sum import weighted_mean_score

TOKENS, WIDTH = 512, 4


def plain_sums(ids: torch.Tensor, byte_scores: torch.Tensor) -> torch.Tensor:
    """It does not even look for repeated contexts. Random ids have none."""
    slots = [ids[:, at : TOKENS - WIDTH + at].long() for at in range(WIDTH + 1)]
    words = watermark_word(42, slots[:-1], slots[-1])
    return sum(byte_scores[byte][(words >> 8 * byte) & 255] for byte in range(4)).sum(1)


def finished(work):
    return lambda: (work(), torch.cuda.synchronize())


def measure(documents: int) -> str:
    ids = np.random.default_rng(0).integers(49152, size=documents * TOKENS, dtype=np.uint32)
    batch = DeviceBatch.upload(ids, np.arange(documents + 1) * TOKENS, "cuda")
    table = weighted_mean_score(32).byte_scores
    rows, on_gpu = batch.ids.view(documents, TOKENS), torch.from_numpy(table).cuda()
    assert torch.equal(batch.sums(WIDTH, [42], table[None])[0][:, 1], plain_sums(rows, on_gpu))
    fused = median_seconds(finished(lambda: batch.sums(WIDTH, [42], table[None])), 5)
    plain = median_seconds(finished(lambda: plain_sums(rows, on_gpu)))
    return (
        f"{len(ids):,} tokens: {len(ids) / fused / 1e9:.2f} G/s, {plain / fused:.0f}x plain torch"
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for count in (10_000, 100_000):
        print(measure(count))
