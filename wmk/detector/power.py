"""The documents in which even a real mark would probably be missed."""

from collections.abc import Sequence

import numpy as np

from wmk.detector.readings.readings import Readings
from wmk.detector.settings import Settings
from wmk.detector.trials.model.predictability import is_likely_missed
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.saved_logprobs import leave_little_choice

TOO_PREDICTABLE = (
    "The model finds this text so predictable, for its length, that even a real mark would "
    "probably be missed. Code, lists, a low temperature and greedy decoding all look like this."
)
_PREDICTABLE_BY_LOGPROBS = (
    "By its saved logprobs, this text is so predictable that even a real mark would probably be "
    "missed."
)


def doubts(
    settings: Settings,
    read_by: Sequence[Readings],
    trials: Sequence[Sequence[Trial]],
) -> dict[int, str]:
    """By document, the note that a miss must carry. No key has a say in it."""
    documents = read_by[0].documents
    if settings.model:
        strongest = np.zeros(len(documents))
        for readings, own in zip(read_by, trials, strict=True):
            for trial in own:
                if trial.scores and trial.scores.expected_z is not None:
                    np.maximum.at(
                        strongest, readings.owners[trial.readings], trial.scores.expected_z
                    )
        missed = is_likely_missed(strongest, settings.alpha / len(trials))
        return dict.fromkeys(np.flatnonzero(missed).tolist(), TOO_PREDICTABLE)
    return {
        number: _PREDICTABLE_BY_LOGPROBS
        for number, document in enumerate(documents if settings.use_logprobs else ())
        if document.logprobs and leave_little_choice(document.logprobs, settings.alpha)
    }
