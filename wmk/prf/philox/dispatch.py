"""The Philox words of many n-grams, on whichever path suits the job."""

import numpy as np

from wmk.core.arrays import Floats, TokenIds
from wmk.core.batch import NGrams
from wmk.core.cores import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.prf.lanes import map_ngrams
from wmk.prf.philox.formula import MASK, watermark_word


def philox_words(key: int, ngrams: NGrams) -> TokenIds:
    """One 32-bit word for each n-gram."""
    words = np.empty(ngrams.count, np.uint32)
    if use_kernels(ngrams.count * (1 + ngrams.width // 8), "wmk.prf.philox.kernels"):
        from wmk.prf.philox.kernels import fill_words

        split_range(
            lambda start, stop: fill_words(
                ngrams.flat[start:], ngrams.width, ngrams.step, key & MASK, key >> 32,
                words[start:stop],
            ),
            ngrams.count,
        )  # fmt: skip
    else:
        map_ngrams(
            lambda slots: [watermark_word(key, slots[:-1], slots[-1])], ngrams, words[:, None]
        )
    return words


def uniforms(words: TokenIds) -> Floats:
    """Numbers strictly between 0 and 1, rounded to float32 as vLLM rounds them."""
    exact = ((words >> 8) + 1).view(np.int32) / (2**24 + 1)
    return exact.astype(np.float32).astype(np.float64)
