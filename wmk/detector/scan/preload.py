"""Loads once, before workers are forked, what each of them would otherwise load for itself."""

from contextlib import suppress

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.cores import use_cores
from wmk.core.errors import WmkError
from wmk.core.kernel_choice import repeated
from wmk.detector.hypotheses import Setup

_SAMPLE_TOKENS = 64


def preload(setup: Setup, expected_tokens: int, expected_characters: int) -> None:
    sample = TokenBatch.of([np.arange(_SAMPLE_TOKENS, dtype=np.uint32)])
    # With one core, no library starts threads, which would rule out forking.
    with use_cores(1), repeated(expected_tokens / _SAMPLE_TOKENS):
        for hypothesis in setup.hypotheses[:1]:
            hypothesis.scored(sample)
        for tokenizer in setup.by_tokenizer:
            with suppress(WmkError):  # a worker reports it, if it needs that tokenizer
                tokenizer.expect(expected_characters)
