"""Loads once, before workers are forked, what each of them would otherwise load for itself."""

from contextlib import suppress

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.cores import use_cores
from wmk.core.errors import WmkError
from wmk.core.kernel_choice import repeated
from wmk.core.subprocesses import beside_this_thread
from wmk.detector.hypotheses import Setup

_SAMPLE_TOKENS = 64


def preload(setup: Setup, expected_tokens: int, expected_characters: int) -> None:
    """A large tokenizer takes seconds, mostly without the GIL, so numba is loaded meanwhile."""

    def load_kernels() -> None:
        sample = TokenBatch.of([np.arange(_SAMPLE_TOKENS, dtype=np.uint32)])
        with repeated(expected_tokens / _SAMPLE_TOKENS):
            for hypothesis in setup.hypotheses[:1]:
                hypothesis.scored(sample)

    # With one core, no library starts threads, which would rule out forking.
    with use_cores(1), beside_this_thread(load_kernels):
        for tokenizer in setup.by_tokenizer:
            with suppress(WmkError):  # a worker reports it, if it needs that tokenizer
                tokenizer.expect(expected_characters)
