"""KGW's green lists: the seed of each n-gram, and the colour of its token."""

import numpy as np

from wmk.core.arrays import Array, Bools
from wmk.core.batch import NGrams
from wmk.core.compute import split_range
from wmk.prf.torch_rng import launched_threads, random_permutation, sort_bits

_SEED_MODULUS = 2**64 - 1
_SELFHASH_TABLE = 1_000_003


def lefthash_seeds(key: int, ngrams: NGrams) -> Array:
    """uint64. The product does not wrap, so it is taken in Python, once for each distinct token."""
    previous, inverse = np.unique(ngrams.slot(ngrams.width - 1), return_inverse=True)
    seeds = [key * token % _SEED_MODULUS for token in previous.tolist()]
    return np.array(seeds, np.uint64)[inverse]


def selfhash_seeds(key: int, ngrams: NGrams, rng: str, card_threads: int) -> Array:
    table = random_permutation(key, _SELFHASH_TABLE, rng, card_threads)
    factors = [table[slot % _SELFHASH_TABLE].astype(np.int64) + 1 for slot in ngrams.slots()]
    own = factors[-1] * np.uint64(key).astype(np.int64)
    signed = np.minimum.reduce([factor * own for factor in factors])
    seeds: Array = (signed - (signed < 0)).view(np.uint64)  # modulo 2^64 - 1
    return seeds


def are_green(
    seeds: Array, tokens: Array, vocab: int, size: int, rng: str, card_threads: int
) -> Bools:
    """Whether each token is in the first `size` of `randperm(vocab)` under its seed.

    Each distinct seed's list is made once, and each thread holds one list at a time.
    """
    from wmk.prf.torch_rng_kernels import cpu_green, cuda_green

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
