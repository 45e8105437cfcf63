"""What one statistical test of a batch's readings returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class ScoreColumns(NamedTuple):
    """One hypothesis's `Scores`, from all its trials, with one value for each reading."""

    names: Array
    values: Floats
    counts: Ints
    left_out: Ints

    @classmethod
    def of(cls, trials: Sequence[Trial], readings: int) -> "ScoreColumns":
        columns = cls(
            np.empty(readings, object), np.empty(readings), *np.zeros((2, readings), np.int64)
        )
        for trial in trials:
            if scores := trial.scores:
                rows = trial.readings
                columns.names[rows], columns.values[rows] = scores.name, scores.values
                columns.counts[rows] = scores.counts
                if scores.left_out is not None:
                    columns.left_out[rows] = scores.left_out
        return columns
