"""How likely it is that a real mark would have been found. No key has a say in it."""

import re
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints
from wmk.detector.decide import Trials, alpha_for_wholes, key_shares
from wmk.detector.hypotheses import Hypothesis, Setup
from wmk.detector.notes import Notes
from wmk.detector.result import Result
from wmk.detector.settings import Settings
from wmk.detector.trials.outcomes import Trial, token_counts
from wmk.detector.trials.saved_logprobs import leave_little_choice, share_of_usual_choice
from wmk.inputs.document import Document, nonempty_by_index
from wmk.labels.in_text import without_labels
from wmk.text.prose import prose_shares

_ENOUGH_POWER = 0.9
_SPREAD = 0.2  # of a mark's strength from one text to another, as a share of it
# In standard deviations. A model that stands in for the generator sees more choice than there was.
_MODEL_MARGIN = 0.75
# As a multiple of ordinary prose's. With no prompt, a model sees far too much in a text's opening.
_MOST_CHOICE = 1.15
_LINK = re.compile(r"\b(?:\w{1,20}://|www\.|[\w.-]{1,60}\.[a-z]{2,6}/)\S+")
_END_OF_HOST = re.compile(r"\.[a-z]{2,6}/")  # far quicker to seek
_CHARACTERS_PER_TOKEN = 4


def power(
    setup: Setup, documents: Sequence[Document], notes: Notes, tested: Sequence[Trials]
) -> Floats:
    """For each document, the share of marked texts like it that would be found.

    It is that of the watermark and the reading in which a mark would be hardest to find. A reading
    that is too short to be judged counts only if all are.
    """
    settings = setup.settings
    most_tokens, choice = _tokens_outside_links(documents), choice_in(documents, notes, settings)
    margins = np.full(len(documents), np.inf)
    for hypothesis, own, share in zip(setup.hypotheses, tested, key_shares(tested), strict=True):
        counts, _ = token_counts(own.trials, len(own.owners))
        usable = np.minimum(counts, most_tokens[own.owners]) / np.maximum(counts, 1)
        z = usable * hypothesis.marked_share * _by_length(hypothesis, counts)
        if settings.model:
            z = np.clip(_by_model(own.trials, len(counts)) - _MODEL_MARGIN, 0, _MOST_CHOICE * z)
        else:
            z *= np.minimum(choice[own.owners], _MOST_CHOICE)
        needed = _z_needed(alpha_for_wholes(own, share, len(documents), settings))
        margin = (z - needed) / np.hypot(1, _SPREAD * z)
        is_long = counts >= settings.min_tokens
        counts_here = is_long | (np.bincount(own.owners, is_long) == 0)[own.owners]
        np.minimum.at(margins, own.owners[counts_here], margin[counts_here])
    # The logistic curve is within 0.01 of the normal one, and needs no SciPy.
    found: Floats = np.floor(100 / (1 + np.exp(-1.702 * np.maximum(margins, -10)))) / 100
    return np.minimum(found, 0.99)


def has_low_power(result: Result) -> bool:
    """Whether it is a miss that does not rule a mark out."""
    return result.verdict == "not_detected" and (result.power or 0) < _ENOUGH_POWER


def _by_length(hypothesis: Hypothesis, counts: Ints) -> Floats:
    z: Floats = hypothesis.scheme.strength(hypothesis.statistic) * np.sqrt(counts)
    return z


def _by_model(trials: Sequence[Trial], readings: int) -> Floats:
    z = np.zeros(readings)
    for trial in trials:
        if trial.scores and trial.scores.expected_z is not None:
            z[trial.readings] = trial.scores.expected_z
    return z


def _z_needed(alpha: Floats) -> Floats:
    distinct, places = np.unique(np.maximum(alpha, 1e-300), return_inverse=True)
    needed: Floats = -np.array(list(map(NormalDist().inv_cdf, distinct.tolist())))[places]
    return needed


def choice_in(documents: Sequence[Document], notes: Notes, settings: Settings) -> Floats:
    """How much the sampler had, where 1 is that of ordinary prose."""
    choice = np.ones(len(documents))
    if not settings.model and (texts := nonempty_by_index("text", documents)):
        texts |= {n: without_labels(texts[n]) for n in notes.may_be_labelled if n in texts}
        choice[list(texts)] = prose_shares(list(texts.values()))
    if settings.use_logprobs:
        for number, logprobs in nonempty_by_index("logprobs", documents).items():
            choice[number] = share_of_usual_choice(logprobs)
    for number in nonempty_by_index("pooled", documents):
        choice[number] = documents[number].choice
    return choice


def is_mostly_links(text: str) -> bool:
    return "/" in text and 2 * len(_LINK.sub("", text)) < len(text)


def _tokens_outside_links(documents: Sequence[Document]) -> Floats:
    """A link may be long, but a model copies it, and so cannot mark it."""
    tokens = np.full(len(documents), np.inf)
    for number, text in nonempty_by_index("text", documents).items():
        if "/" in text and ("://" in text or _END_OF_HOST.search(text)):
            tokens[number] = len(_LINK.sub("", text)) // _CHARACTERS_PER_TOKEN
    return tokens


def too_predictable(tested: Sequence[Trials], documents: int, settings: Settings) -> Bools:
    """Whether, by the model, even the likeliest mark would be missed more often than not."""
    if not settings.model:
        return np.zeros(documents, np.bool_)
    strongest = np.zeros(documents)
    for own in tested:
        np.maximum.at(strongest, own.owners, _by_model(own.trials, len(own.owners)))
    most_alpha = settings.alpha * max(key_shares(tested))
    return strongest - _MODEL_MARGIN < _z_needed(np.array([most_alpha]))


def predictable_by_logprobs(documents: Sequence[Document], settings: Settings) -> set[int]:
    """Only a hint, which changes no verdict."""
    if settings.model or not settings.use_logprobs:
        return set()
    return {
        number
        for number, logprobs in nonempty_by_index("logprobs", documents).items()
        if leave_little_choice(logprobs, settings.alpha)
    }
