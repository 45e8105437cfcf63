"""`torch.randperm`, and the green lists that KGW takes from it, under either generator."""

from functools import lru_cache

import numpy as np

from wmk.core.arrays import Array, Bools
from wmk.core.cores import split_range
from wmk.prf.philox.formula import MASK
from wmk.prf.torch_rng.formula import launched_threads, sort_bits


@lru_cache(maxsize=8)
def random_permutation(seed: int, count: int, rng: str, card_threads: int) -> Array:
    """`torch.randperm(count)`."""
    from wmk.prf.torch_rng.kernels import cuda_permutation, mersenne_scratch, shuffle_prefix

    if rng == "cuda":
        threads = launched_threads(count, card_threads)
        return cuda_permutation(seed & MASK, seed >> 32, count, threads, sort_bits(count))
    order = np.arange(count, dtype=np.int32)
    shuffle_prefix(seed & MASK, order, *mersenne_scratch(count, count))
    return order


def are_green(
    seeds: Array, tokens: Array, vocab: int, size: int, rng: str, card_threads: int
) -> Bools:
    """Whether each token is in the first `size` of `randperm(vocab)` under its seed.

    Each distinct seed's list is made once, and each thread holds one list at a time.
    """
    from wmk.prf.torch_rng.kernels import cpu_green, cuda_green

    known = np.flatnonzero(tokens < vocab)
    order = known[np.argsort(seeds[known])]
    distinct, starts = np.unique(seeds[order], return_index=True)
    starts, ranked = np.append(starts, len(order)), tokens[order].astype(np.int64)
    found = np.empty(len(order), np.bool_)

    def colour(first: int, last: int) -> None:
        lists = (distinct[first:last].view(np.int64), starts[first : last + 1], ranked, vocab, size)
        if rng == "cuda":
            cuda_green(*lists, launched_threads(vocab, card_threads), sort_bits(vocab), found)
        else:
            cpu_green(*lists, found)

    split_range(colour, len(distinct), cost=size // 4)
    green = np.zeros(len(tokens), np.bool_)
    green[order] = found
    return green
