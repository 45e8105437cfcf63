import numpy as np
import pytest
import torch

from tests.support import random_ids
from wmk.prf.torch_rng.dispatch import are_green, random_permutation
from wmk.prf.torch_rng.formula import H100_THREADS, cuda_draws, random_bits
from wmk.prf.torch_rng.kernels import _stable_order

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def threads_of(device):
    if device == "cpu":
        return H100_THREADS
    gpu = torch.cuda.get_device_properties(0)
    return gpu.multi_processor_count * gpu.max_threads_per_multi_processor


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", [0, 42, 2**33 + 3, 2**64 - 2])
@pytest.mark.parametrize("size", [7, 1000, 30_083, 30_084, 50_257, 1_000_003])
def test_generators_match_torch(device, seed, size):
    def generator():
        return torch.Generator(device).manual_seed(seed)

    table = torch.randint(0, 2, (size,), generator=generator(), device=device)
    assert np.array_equal(random_bits(seed, size, device, threads_of(device)), table.cpu())
    order = torch.randperm(size, generator=generator(), device=device)
    assert np.array_equal(random_permutation(seed, size, device, threads_of(device)), order.cpu())


def test_cuda_figures_derived_from_torchs_source():
    table = random_bits(0, 65536, "cuda", H100_THREADS)
    assert "".join(map(str, table[:32])) == "11101011010100000101011101001101"
    assert table.sum() == 32787
    assert random_bits(0, 65536, "cuda", 40_960).sum() == 32687
    assert (cuda_draws(0, 8, H100_THREADS) % 100).tolist() == [41, 97, 91, 72, 53, 4, 3, 33]
    order = random_permutation(0, 50257, "cuda", H100_THREADS)
    assert order[:8].tolist() == [34688, 1956, 33336, 15898, 32280, 47076, 38566, 18414]


@pytest.mark.parametrize("rng", ["cpu", "cuda"])
@pytest.mark.parametrize(("vocab", "threads"), [(12, 256), (1000, 256), (50257, 10_240)])
@pytest.mark.parametrize("per_seed", [1, 3000])
def test_colours_match_the_whole_permutation(rng, vocab, threads, per_seed):
    seeds = np.repeat(random_ids(0, 40, vocabulary=2**32).astype(np.uint64) * 4099, per_seed)
    tokens = random_ids(1, len(seeds), vocabulary=vocab + 1)
    green = are_green(seeds, tokens, vocab, vocab // 4, rng, threads)
    for seed in np.unique(seeds):
        first = random_permutation(int(seed), vocab, rng, threads)[: vocab // 4]
        assert np.array_equal(green[seeds == seed], np.isin(tokens[seeds == seed], first))


@pytest.mark.parametrize(("count", "bits"), [(2, 5), (300, 4), (5000, 27), (5000, 43)])
def test_the_bucket_sort_is_stable(count, bits):
    keys = np.random.default_rng(0).integers(2**bits, size=count)
    order, ranked = _stable_order(keys, bits)
    assert np.array_equal(order, np.argsort(keys, kind="stable"))
    assert np.array_equal(ranked, keys[order])
