"""The only code that spends alpha, and that gives a verdict.

Each test of a document gets a share of alpha, which depends on what was tested and never on how
a test came out. The document's p-value is the least p / share. As the shares add up to 1 at most,
that is valid however the tests depend on each other (Bonferroni's rule, with weights).

    a pool          half, if its documents are also tested alone; they share the rest equally
    strings         those that the rule finds in one record have equal shares of one alpha
    hypotheses      equal shares; an entry with tenants gives them nine tenths of its own, equally
      readings      the first has half, if there are others; they share the rest equally
        windows     if the reading was searched, from a tenth for a short one to half for a page, or
                    half where the search was asked for: equally by length, then by position
        the whole   the rest; of which a weighted sum, if there is one, has nine tenths by
                    saved logprobs, and 99 hundredths by a model's surprise

Whether there was enough to judge depends on no score either: any one long reading is enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.detector.settings import Settings
from wmk.detector.trials.outcomes import Trial, token_counts

_ALTERNATIVES = 0.5
# A short text that is marked throughout has little evidence to spare for a search, and a page has
# plenty. These are two lengths in scored tokens, and the windows' share at each.
_LENGTHS, _WINDOWS = (200, 350), (0.1, 0.5)
# A sentence is tested only inside a text that is detected, so this spends none of alpha.
SENTENCE_ALPHA = 0.05
# The plain sum keeps a little, since weights can mislead: in logprobs that were taken after the
# mark, marked tokens look forced, and so they do to a model whose prompt quotes the text.
_WEIGHTED = {"weighted": 0.9, "surprise": 0.99}


# How much a reading has to score. The second would be enough but for the background.
_TOO_LITTLE, _BACKGROUND, _ENOUGH = range(3)
_VERDICTS = np.array(["not_detected", "inconclusive", "detected"], object)


class Trials(NamedTuple):
    """One hypothesis's trials of a batch. Readings 0, 1, ... are each document's first."""

    watermark: str
    trials: Sequence[Trial]
    owners: Ints  # each reading's document
    sharing: Ints | int = 1  # for each reading, how many strings share its document's alpha
    weight: float = 1.0
    stands_for: int = 1  # it is the best of this many keys, each of which has that weight


@dataclass(frozen=True)
class PValues:
    """The first five are [hypotheses, documents], and the rest [documents]."""

    log_p: Floats  # with everything that was tried paid for
    passes: Bools
    reading: Ints  # the one that gave `log_p`
    reading_share: Floats
    by_window: Bools  # a window gave `log_p`, and not a whole sum
    best: Ints  # the strongest hypothesis
    failed: Bools  # a test gave no number, so there is no p-value


@dataclass(frozen=True)
class Decision:
    """Each array has one value for each document."""

    p_values: PValues
    log_p: Floats
    detected: Bools
    verdicts: Array
    reasons: Array
    long_enough: Bools
    unscored: dict[str, Bools]  # by watermark, if there are several: it had no token to score
    # What the result describes: the strongest, unless it is a miss and too short to count.
    hypothesis: Ints
    reading: Ints


def decide(tested: Sequence[Trials], too_predictable: Bools, settings: Settings) -> Decision:
    """`too_predictable` has one value for each document."""
    everyone = np.arange(len(too_predictable))
    p_values = paid_p_values(tested, len(everyone), settings.alpha, settings.locate)
    strongest = (p_values.best, everyone)
    detected = p_values.passes[strongest]

    shape = p_values.log_p.shape
    fullest, most, in_strongest = np.empty((3, *shape), np.int64)
    has_tokens = {own.watermark: np.zeros(len(everyone), np.bool_) for own in tested}
    for hypothesis, own in enumerate(tested):
        counts, left_out = token_counts(own.trials, len(own.owners))
        amount = np.where(counts + left_out >= settings.min_tokens, _BACKGROUND, _TOO_LITTLE)
        amount[counts >= settings.min_tokens] = _ENOUGH
        fullest[hypothesis] = _least_of_each_document(-amount, own.owners, len(everyone))
        most[hypothesis] = amount[fullest[hypothesis]]
        in_strongest[hypothesis] = amount[p_values.reading[hypothesis]]
        has_tokens[own.watermark][own.owners[counts > 0]] = True
    amount = most.max(0)
    unscored = {name: ~has for name, has in has_tokens.items()} if len(has_tokens) > 1 else {}

    # Of several reasons, the last one stands.
    reasons = np.full(len(everyone), None, object)
    reasons[too_predictable] = "too_predictable"
    for is_unscored in unscored.values():
        reasons[is_unscored] = "nothing_to_score"
    reasons[amount == _BACKGROUND] = "background"
    reasons[amount == _TOO_LITTLE] = "too_short"
    reasons[detected] = None
    verdicts = _VERDICTS[np.where(detected, 2, reasons.astype(np.bool_))]

    shows_strongest = detected | (in_strongest[strongest] == amount)
    shown = np.where(shows_strongest, p_values.best, most.argmax(0))
    return Decision(
        p_values=p_values,
        log_p=p_values.log_p[strongest],
        detected=detected,
        verdicts=verdicts,
        reasons=reasons,
        long_enough=amount == _ENOUGH,
        unscored=unscored,
        hypothesis=shown,
        reading=np.where(shows_strongest, p_values.reading[strongest], fullest[shown, everyone]),
    )


def decide_search(
    finalists: Sequence[Trial | None],
    guesses: Sequence[int],
    searches: int,
    owners: Ints,
    alpha: float,
) -> PValues:
    """For `diagnose`, which tests one pooled document under each kind of guess's finalist.

    Each pays as the best of its kind's `guesses`, in one of `searches` that share alpha. A kind
    keeps its share even if it has no finalist, since that depends on how the others came out.
    """
    untested = Trial("whole", np.arange(len(owners)), np.zeros(len(owners)))
    tested = [
        Trials("", [replace(trial or untested, tests=max(count, 1) * searches)], owners)
        for trial, count in zip(finalists, guesses, strict=True)
    ]
    return paid_p_values(tested, 1, alpha)


def paid_p_values(
    tested: Sequence[Trials], documents: int, alpha: float, locate: bool | None = None
) -> PValues:
    shape = (len(tested), documents)
    log_p, reading, reading_share = np.empty(shape), np.empty(shape, np.int64), np.empty(shape)
    by_window = np.empty(shape, np.bool_)
    spent, failed = np.zeros(documents), np.zeros(documents, np.bool_)
    by_key = key_shares(tested)
    for hypothesis, (_, own, owner, sharing, _, keys) in enumerate(tested):
        by_reading = _reading_shares(owner, documents) * by_key[hypothesis] / sharing
        wholes, windows = np.full((2, len(owner)), np.inf)
        for trial, by_method in zip(own, _method_shares(own, len(owner), locate), strict=True):
            share = by_reading[trial.readings] * by_method
            spent += keys * np.bincount(owner[trial.readings], share, documents)
            sound = np.isfinite(trial.log_p)
            failed[owner[trial.readings[~sound]]] = True
            paid = np.where(sound, trial.log_p, 0) - np.log(share / trial.tests)
            np.minimum.at(windows if trial.method == "windows" else wholes, trial.readings, paid)
        least = np.minimum(wholes, windows)
        reading[hypothesis] = strongest = _least_of_each_document(least, owner, documents)
        log_p[hypothesis], reading_share[hypothesis] = least[strongest], by_reading[strongest]
        by_window[hypothesis] = (windows < wholes)[strongest]
    if (spent > 1 + 1e-9).any():
        raise AssertionError("the shares of alpha add up to more than 1")
    best, log_p = log_p.argmin(0), np.minimum(log_p, 0)
    return PValues(log_p, np.exp(log_p) <= alpha, reading, reading_share, by_window, best, failed)


def pool_sharing(tested_alone: int) -> tuple[int, int]:
    """Give the `sharing` of a pool, and that of each of its documents that is also tested alone."""
    return (2 if tested_alone else 1), 2 * tested_alone


def key_shares(tested: Sequence[Trials]) -> list[float]:
    """For each hypothesis, what one of its keys has of alpha."""
    total = sum(own.weight * own.stands_for for own in tested)
    return [own.weight / total for own in tested]


def alpha_for_wholes(own: Trials, key_share: float, documents: int, settings: Settings) -> Floats:
    """For each reading under one hypothesis, what its whole sums have between them."""
    alpha = settings.alpha * key_share * _reading_shares(own.owners, documents) / own.sharing
    return alpha * (1 - _searched_shares(own.trials, len(own.owners), settings.locate))


def paid_windows(trial: Trial, lengths: Ints, shares: Floats) -> Floats:
    """What `paid_p_values` makes of windows, for placing passages.

    For each reading, `lengths` is how many its grid has, and `shares` is all its windows' share.
    """
    paid: Floats = trial.log_p - np.log((shares / lengths)[trial.readings] / trial.tests)
    return paid


def windows_shares(trials: Sequence[Trial], readings: int, locate: bool | None) -> Floats:
    """Of each reading's own share, if it is searched."""
    counts = np.maximum(token_counts(trials, readings)[0], _LENGTHS[1] if locate else 0)
    shares: Floats = np.interp(counts, _LENGTHS, _WINDOWS)
    return shares


def _searched_shares(trials: Sequence[Trial], readings: int, locate: bool | None) -> Floats:
    is_searched = np.zeros(readings, np.bool_)
    for trial in trials:
        is_searched[trial.readings] |= trial.method == "windows"
    return is_searched * windows_shares(trials, readings, locate)


def _reading_shares(owners: Ints, documents: int) -> Floats:
    others = np.bincount(owners[documents:], minlength=documents)
    firsts = np.where(others > 0, 1 - _ALTERNATIVES, 1.0)
    return np.concatenate([firsts, _ALTERNATIVES / others[owners[documents:]]])


def _method_shares(trials: Sequence[Trial], readings: int, locate: bool | None) -> list[Floats]:
    """For each row of each trial, its part of its reading's share."""
    lengths, weighted = np.zeros(readings), np.zeros(readings)
    for trial in trials:
        if trial.method == "windows":
            lengths += np.bincount(trial.readings, minlength=readings)
        elif trial.method in _WEIGHTED:
            weighted[trial.readings] = _WEIGHTED[trial.method]
    windows = _searched_shares(trials, readings, locate)
    whole = 1 - windows
    shares = {
        "whole": whole * (1 - weighted),
        **dict.fromkeys(_WEIGHTED, whole * weighted),
        "windows": windows / np.maximum(lengths, 1),
    }
    return [shares[trial.method][trial.readings] for trial in trials]


def _least_of_each_document(values: Array, owners: Ints, documents: int) -> Ints:
    """Each document's reading with the least value. A tie goes to the earlier one."""
    if len(owners) == documents:
        return owners
    order = np.lexsort((values, owners))
    return order[np.searchsorted(owners[order], np.arange(documents))]
