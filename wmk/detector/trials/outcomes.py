"""What one statistical test of a batch's readings returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wmk.core.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Scores:
    """What results show of a trial, with one value for each of its rows."""

    name: str
    values: Floats
    counts: Ints  # scored tokens
    left_out: Ints | None = None  # tokens that would be scored but for the background
    expected_z: Floats | None = None  # how far above chance a real mark would be, by the model

    def __getitem__(self, rows: Ints) -> "Scores":
        left_out = None if self.left_out is None else self.left_out[rows]
        expected_z = None if self.expected_z is None else self.expected_z[rows]
        return Scores(self.name, self.values[rows], self.counts[rows], left_out, expected_z)


@dataclass(frozen=True)
class Trial:
    """One method's p-values under one hypothesis, with nothing paid for yet.

    Every reading has one row among the `whole` trials, which alone have `scores`. In `windows`, a
    reading has a row for each window length: the best of that length's `tests` windows.
    """

    method: Literal["whole", "weighted", "surprise", "windows"]
    readings: Ints
    log_p: Floats
    tests: Ints | int = 1
    scores: Scores | None = None
    levels: Array | None = None  # the weight that `windows` gave each token of the batch

    def only(self, rows: Ints) -> "Trial":
        """Some rows of a `whole` trial."""
        assert self.scores is not None
        return Trial(self.method, self.readings[rows], self.log_p[rows], scores=self.scores[rows])


def token_counts(trials: Sequence[Trial], readings: int) -> tuple[Ints, Ints]:
    """Each reading's scored tokens under one hypothesis, and those left out as background."""
    counts, left_out = np.zeros((2, readings), np.int64)
    for trial in trials:
        if scores := trial.scores:
            counts[trial.readings] = scores.counts
            if scores.left_out is not None:
                left_out[trial.readings] = scores.left_out
    return counts, left_out


def shown_scores(trials: Sequence[Trial], readings: int) -> tuple[Array, Floats]:
    """For each reading under one hypothesis: the name and the value of its score."""
    names, values = np.empty(readings, object), np.empty(readings)
    for trial in trials:
        if scores := trial.scores:
            names[trial.readings], values[trial.readings] = scores.name, scores.values
    return names, values
