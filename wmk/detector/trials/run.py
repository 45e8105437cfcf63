"""Runs every test of one tokenizer's readings. Nothing here spends alpha."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wmk.detector.hypotheses import Hypothesis
from wmk.detector.notes import Notes
from wmk.detector.readings.readings import Readings
from wmk.detector.scorer.dispatch import Scorer
from wmk.detector.settings import Settings
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.saved_logprobs import saved_weights
from wmk.detector.trials.sums import LOGPROB_LEVELS, sum_trials, weighted_trial
from wmk.detector.trials.windows import hopeless_above, window_trial

if TYPE_CHECKING:
    from wmk.detector.trials.model.reader import ModelReader


def run_trials(
    hypotheses: Sequence[Hypothesis],
    readings: Readings,
    settings: Settings,
    notes: Notes,
    reader: "ModelReader | None" = None,
) -> list[list[Trial]]:
    """Each hypothesis's trials. `reader` has the language model, if there is one."""
    if reader:
        from wmk.detector.trials.model.run import model_trials

        return model_trials(hypotheses, readings, settings, notes, reader)
    batch = readings.batch
    totals = Scorer(settings).totals(hypotheses, batch, settings.searched_from(batch))
    trials = [[trial] for trial in sum_trials(hypotheses, totals, batch, settings.alpha)]
    if settings.use_logprobs and (weights := saved_weights(readings, notes)):
        for hypothesis, own in zip(hypotheses, trials, strict=True):
            own.append(weighted_trial(hypothesis, batch, *weights, LOGPROB_LEVELS))
    if any(found.window_sums.size for found in totals):
        bars = hopeless_above(hypotheses, trials, settings.alpha)
        for hypothesis, own, found, bar in zip(hypotheses, trials, totals, bars, strict=True):
            own.append(window_trial(hypothesis, batch, found, settings, bar))
    return trials
