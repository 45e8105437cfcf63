"""The documents in which even a real mark would probably be missed. No key has a say in it."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Bools, Ints
from wmk.detector.settings import Settings
from wmk.detector.trials.model.predictability import is_likely_missed
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.saved_logprobs import leave_little_choice
from wmk.inputs.document import Document


def too_predictable(
    trials: Sequence[Sequence[Trial]], owners: Sequence[Ints], documents: int, settings: Settings
) -> Bools:
    """By the model, if there is one. `trials` and `owners` have one entry for each hypothesis."""
    if not settings.model:
        return np.zeros(documents, np.bool_)
    strongest = np.zeros(documents)
    for own, owner in zip(trials, owners, strict=True):
        for trial in own:
            if trial.scores and trial.scores.expected_z is not None:
                np.maximum.at(strongest, owner[trial.readings], trial.scores.expected_z)
    return is_likely_missed(strongest, settings.alpha / len(trials))


def predictable_by_logprobs(documents: Sequence[Document], settings: Settings) -> set[int]:
    """Only a hint, which changes no verdict."""
    if settings.model or not settings.use_logprobs:
        return set()
    return {
        number
        for number, document in enumerate(documents)
        if document.logprobs and leave_little_choice(document.logprobs, settings.alpha)
    }
