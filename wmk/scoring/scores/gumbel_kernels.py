"""The Gumbel score's inner loop, compiled."""

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints, TokenIds
from wmk.core.kernel import kernel


@kernel
def fill_block_products(words: TokenIds, scored: Bools, edges: Ints, out: Floats) -> None:
    """The product of 1 - u over the scored tokens of each block."""
    for block in range(len(out)):
        product = 1.0
        for i in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
            uniform = np.float32((np.int64(words[i] >> 8) + 1) / (2**24 + 1))
            product *= 1.0 - float(uniform) * scored[i]
        out[block] = product
