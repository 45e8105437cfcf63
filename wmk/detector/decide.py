"""The only code that spends alpha.

Each test of a document gets a share of alpha, which depends on what was tested and never on how
a test came out. The document's p-value is the least p / share. As the shares add up to 1 at most,
that is valid however the tests depend on each other (Bonferroni's rule, with weights).

    hypotheses      equal shares
      readings      the first has half, if there are others; they share the rest equally
        windows     half, if the reading was searched: equally by length, then by position
        the whole   the rest; of which a weighted sum, if there is one, has nine tenths by
                    saved logprobs, and 99 hundredths by a model's surprise
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.detector.trials.outcomes import Trial

_FURTHER_READINGS = 0.5
_WINDOWS = 0.5
# The plain sum keeps a little, since weights can mislead: in logprobs that were taken after the
# mark, marked tokens look forced, and so they do to a model whose prompt quotes the text.
_WEIGHTED = {"weighted": 0.9, "surprise": 0.99}


@dataclass(frozen=True)
class Decision:
    """The first four are [hypotheses, documents], and the rest [documents]."""

    log_p: Floats  # with everything that was tried paid for
    passes: Bools
    reading: Ints  # the one that gave `log_p`
    reading_share: Floats
    best: Ints  # the strongest hypothesis
    failed: Bools  # a test gave no number, so there is no p-value


def decide(
    trials: Sequence[Sequence[Trial]], owners: Sequence[Ints], documents: int, alpha: float
) -> Decision:
    """For each hypothesis, `trials` has its trials, and `owners` each reading's document.

    Readings 0 to `documents` - 1 are each document's first.
    """
    shape = (len(trials), documents)
    log_p, reading, reading_share = np.empty(shape), np.empty(shape, np.int64), np.empty(shape)
    spent, failed = np.zeros(documents), np.zeros(documents, np.bool_)
    for hypothesis, (own, owner) in enumerate(zip(trials, owners, strict=True)):
        by_reading = _reading_shares(owner, documents) / len(trials)
        least = np.full(len(owner), np.inf)
        for trial, by_method in zip(own, _method_shares(own, len(owner)), strict=True):
            share = by_reading[trial.readings] * by_method
            spent += np.bincount(owner[trial.readings], share, documents)
            sound = np.isfinite(trial.log_p)
            failed[owner[trial.readings[~sound]]] = True
            paid = np.where(sound, trial.log_p, 0) - np.log(share / trial.tests)
            np.minimum.at(least, trial.readings, paid)
        reading[hypothesis] = strongest = _strongest_readings(least, owner, documents)
        log_p[hypothesis], reading_share[hypothesis] = least[strongest], by_reading[strongest]
    if (spent > 1 + 1e-9).any():
        raise AssertionError("the shares of alpha add up to more than 1")
    best, log_p = log_p.argmin(0), np.minimum(log_p, 0)
    return Decision(log_p, np.exp(log_p) <= alpha, reading, reading_share, best, failed)


def paid_window_log_p(log_p: Floats, tests: Array, lengths: int, reading_share: float) -> Floats:
    """What `decide` makes of windows, for placing passages. `tests` is as in a `Trial`."""
    paid: Floats = log_p - np.log(reading_share * _WINDOWS / lengths / tests)
    return paid


def _reading_shares(owners: Ints, documents: int) -> Floats:
    further = np.bincount(owners[documents:], minlength=documents)
    firsts = np.where(further > 0, 1 - _FURTHER_READINGS, 1.0)
    return np.concatenate([firsts, _FURTHER_READINGS / further[owners[documents:]]])


def _method_shares(trials: Sequence[Trial], readings: int) -> list[Floats]:
    """For each row of each trial, its part of its reading's share."""
    lengths, weighted = np.zeros(readings), np.zeros(readings)
    for trial in trials:
        if trial.method == "windows":
            lengths += np.bincount(trial.readings, minlength=readings)
        elif trial.method in _WEIGHTED:
            weighted[trial.readings] = _WEIGHTED[trial.method]
    whole = np.where(lengths > 0, 1 - _WINDOWS, 1.0)
    shares = {
        "whole": whole * (1 - weighted),
        **dict.fromkeys(_WEIGHTED, whole * weighted),
        "windows": _WINDOWS / np.maximum(lengths, 1),
    }
    return [shares[trial.method][trial.readings] for trial in trials]


def _strongest_readings(log_p: Floats, owners: Ints, documents: int) -> Ints:
    """Each document's reading with the least p-value. A tie goes to the earlier one."""
    if len(owners) == documents:
        return owners
    order = np.lexsort((log_p, owners))
    return order[np.searchsorted(owners[order], np.arange(documents))]
