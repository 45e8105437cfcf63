"""Which sentences of a marked passage show the mark by themselves.

A passage's p-value says that some of it is marked. Words that were put into it are carried along.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Ints
from wmk.detector.decide import SENTENCE_ALPHA
from wmk.detector.trials.windows import Evidence
from wmk.labels.in_text import with_labels, without_labels
from wmk.text.sentences import sentence_ranges

Range = tuple[int, int]


class Marked(NamedTuple):
    """One reading's text and passages, in characters."""

    text: str
    token_ends: Ints
    passages: Sequence[Range]


def supported_sentences(evidence: Evidence, texts: Sequence[Marked]) -> list[list[list[Range]]]:
    """For each reading, and each of its passages, in characters."""
    parts = [
        _sentences(reading, marked, evidence.batch.offsets[reading])
        for reading, marked in enumerate(texts)
    ]
    rows = np.concatenate(parts)
    passes = evidence.log_tails_of_tokens(*rows[:, -2:].T) <= math.log(SENTENCE_ALPHA)
    supported: list[list[list[Range]]] = [[[] for _ in marked.passages] for marked in texts]
    for reading, passage, start, end, _, _ in rows[passes].tolist():
        supported[reading][passage].append((start, end))
    return supported


def _sentences(reading: int, marked: Marked, first_token: int) -> Ints:
    """A row for each: its reading, its passage, and its range in characters and then in tokens.

    A sentence belongs to the first passage that it touches, and is tested whole. Cut at the
    passage's edge, it would keep just the values that placed it.
    """
    text, token_ends, passages = marked
    unlabelled = np.array(sentence_ranges(without_labels(text)), np.int64).reshape(-1, 2)
    sentences = np.stack(with_labels(text, *unlabelled.T), 1)
    owners = np.searchsorted([end for _, end in passages], sentences[:, 0], "right")
    touches = np.array([*(start for start, _ in passages), len(text)])[owners] < sentences[:, 1]
    # A token goes by its last character, as it starts with the space before its word.
    tokens = np.searchsorted(np.maximum.accumulate(token_ends), sentences, "right") + first_token
    return np.column_stack([np.full(len(owners), reading), owners, sentences, tokens])[touches]
