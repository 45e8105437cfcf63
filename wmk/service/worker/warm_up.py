"""Scores sample texts, so that no request waits for a tokenizer, a kernel or a model to load."""

import math
import random
from collections.abc import Sequence

from wmk.core.errors import WmkError
from wmk.core.kernel_choice import repeated
from wmk.detector import Examiner
from wmk.inputs.document import Document

_SENTENCE = "This sentence repeats, so that the kernels which trace loops are loaded too. "
_LOOP = _SENTENCE * 9
_DISGUISED = _LOOP.replace("e", "\u0435")
# Some kernels serve only large batches, and some only the one text in ten that scores highest.
_VARIED_TEXTS, _WORDS = 64, 150
_CHARACTERS_FOR_FAST_ENCODER = 1_000_000  # a tokenizer changes to it once it has seen enough


def warm_up(examiner: Examiner) -> None:
    """Raises `WmkError` if the set-up is wrong."""
    for tokenizer in examiner.setup.by_tokenizer:
        _ = tokenizer.exact  # the fast encoder leaves some texts to it
        tokenizer.encode([_LOOP] * (_CHARACTERS_FOR_FAST_ENCODER // len(_LOOP)))
    chance, words = random.Random(0), _SENTENCE.split()
    varied = [" ".join(chance.choices(words, k=_WORDS)) for _ in range(_VARIED_TEXTS)]
    with repeated(math.inf):  # a kernel that is loaded is used from then on
        _score(examiner.changed(locate=True), [_LOOP])
        # A model, or a search of tenants, would take minutes over so many.
        quick = examiner.changed(locate=True, model=None, prompt=None, tenants="none")
        _score(quick, [*varied, _DISGUISED])


def _score(examiner: Examiner, texts: Sequence[str]) -> None:
    for finding in examiner.findings(map(Document, texts)):
        if error := finding.result.error:
            raise WmkError(f"a sample text could not be scored: {error}")
