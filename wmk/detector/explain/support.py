"""Which sentences of a marked passage show the mark by themselves.

A passage's p-value says that some of it is marked. Words that were put into it are carried along.
"""

import math
from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Ints
from wmk.detector.decide import SENTENCE_ALPHA
from wmk.detector.trials.windows import Evidence
from wmk.labels.in_text import with_labels, without_labels
from wmk.text.sentences import sentence_ranges

Range = tuple[int, int]


def supported_sentences(
    evidence: Evidence, text: str, token_ends: Ints, passages: Sequence[Range]
) -> list[list[Range]]:
    """For each passage, in characters. A sentence belongs to the first passage that it touches.

    It is tested whole. Cut at the passage's edge, it would keep just the values that placed it.
    """
    unlabelled = np.array(sentence_ranges(without_labels(text)), np.int64).reshape(-1, 2)
    sentences = np.stack(with_labels(text, *unlabelled.T), 1)
    owners = np.searchsorted([end for _, end in passages], sentences[:, 0], "right")
    touches = np.array([*(start for start, _ in passages), len(text)])[owners] < sentences[:, 1]
    sentences, owners = sentences[touches], owners[touches]
    # A token goes by its last character, as it starts with the space before its word.
    starts, ends = np.searchsorted(np.maximum.accumulate(token_ends), sentences.T, "right")
    passes = evidence.log_tails_of_tokens(starts, ends) <= math.log(SENTENCE_ALPHA)
    supported: list[list[Range]] = [[] for _ in passages]
    for owner, (start, end) in zip(
        owners[passes].tolist(), sentences[passes].tolist(), strict=True
    ):
        supported[owner].append((start, end))
    return supported
