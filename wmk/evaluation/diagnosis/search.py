"""Searches the settings under one tokenizer, on the detector's own road.

Guesses are screened on a part of the text, and only the best are tested on all of it.
`decide_search` is told how many there were, and pays as if every one had been tested in full.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.detector import (
    Readings,
    Settings,
    Setup,
    Trial,
    decide_search,
    whole_trials,
)
from wmk.evaluation.diagnosis.search_space import Guess

TESTED_TOKENS = 32_768
_SLOW_SCREENING_TOKENS = 1024
_SLICE = 256
_FINALISTS = 3
_PROMISING = math.log(0.001)
_GUESSES_AT_ONCE = 64  # each leaves its seeds in the batch


@dataclass(frozen=True)
class Fit:
    guess: Guess
    log_p: float  # with the whole search paid for
    passes: bool
    scored_tokens: int


@dataclass(frozen=True)
class Search:
    """`pooled` is one pooled document. `searches` is how many like this one share alpha."""

    pooled: Readings
    stages: Sequence[Sequence[Guess]]
    searches: int
    alpha: float

    @cached_property
    def guesses(self) -> list[Guess]:
        return [guess for stage in self.stages for guess in stage]

    @cached_property
    def _finer_guesses(self) -> int:
        """How many `_sharpened` could arrive at."""
        choices = filter(None, (guess.finer_choices() for guess in self.guesses))
        return sum(math.prod(map(len, choice.values())) for choice in choices)

    def best_fit(self, stage: Sequence[Guess]) -> Fit:
        screening = _SLOW_SCREENING_TOKENS if stage[0].is_slow else TESTED_TOKENS
        fits = []
        for guess, log_p in self._ranked(stage, screening)[:_FINALISTS]:
            finer = self._sharpened(guess, screening) if log_p < _PROMISING else guess
            fits.append(self._paid_fit([guess] if finer is guess else [guess, finer]))
        return min(fits, key=lambda fit: fit.log_p)

    def _sharpened(self, guess: Guess, tokens: int) -> Guess:
        """With the best value of each finer setting in turn."""
        for name, values in guess.finer_choices().items():
            guess, _ = self._ranked(guess.with_each({name: value} for value in values), tokens)[0]
        return guess

    def _paid_fit(self, guesses: Sequence[Guess]) -> Fit:
        """A first guess and its finer one, each as the best of all the guesses of its kind.

        The first guesses are far fewer, so a default stands unless another value clearly beats it.
        """
        trials = self._trials(guesses, TESTED_TOKENS)
        finalists = [trials[0], trials[1] if len(trials) > 1 else None]
        sizes = (len(self.guesses), self._finer_guesses)
        decision = decide_search(finalists, sizes, self.searches, self.pooled.owners, self.alpha)
        if decision.failed[0]:
            raise WmkError("a p-value could not be computed; please report this")
        best = min(int(decision.best[0]), len(guesses) - 1)
        scores = trials[best].scores
        assert scores is not None
        scored = int(scores.counts[decision.reading[best, 0]])
        log_p, passes = float(decision.log_p[best, 0]), bool(decision.passes[best, 0])
        return Fit(guesses[best], log_p, passes, scored)

    def _ranked(self, guesses: Sequence[Guess], tokens: int) -> list[tuple[Guess, float]]:
        """With their unpaid log p-values. A tie goes to the earlier guess."""
        log_p = [float(trial.log_p.min()) for trial in self._trials(guesses, tokens)]
        return sorted(zip(guesses, log_p, strict=True), key=lambda pair: pair[1])

    def _trials(self, guesses: Sequence[Guess], tokens: int) -> list[Trial]:
        settings, trials = Settings(alpha=self.alpha), []
        for start in range(0, len(guesses), _GUESSES_AT_ONCE):
            part = guesses[start : start + _GUESSES_AT_ONCE]
            source = self.pooled.tokenizer.source
            marks = [guess.watermark(f"guess {n}", source) for n, guess in enumerate(part)]
            readings = replace(self.pooled, batch=_sampled(self.pooled.batch, tokens))
            trials += whole_trials(Setup.of(marks, settings), readings)
        return trials


def _sampled(batch: TokenBatch, tokens: int) -> TokenBatch:
    """Each pool whole if it is small enough, or else evenly spaced slices of it."""
    assert batch.pools is not None
    pools = []
    for first, last in zip(batch.pools[:-1], batch.pools[1:], strict=True):
        start, end = batch.offsets[first], batch.offsets[last]
        if end - start <= tokens:
            pools.append([batch[sequence] for sequence in range(first, last)])
        else:
            starts = np.linspace(start, end - _SLICE, tokens // _SLICE).astype(np.int64)
            pools.append([batch.ids[at : at + _SLICE] for at in starts])
    return TokenBatch.of_pools(pools)
