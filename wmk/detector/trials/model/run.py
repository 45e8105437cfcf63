"""The trials of `--model`: the replay where it can be used, and else a sum weighted by surprise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wmk.core.arrays import Array, Bools, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.notes import WEIGHTED_BY_SURPRISE, Notes
from wmk.detector.readings.readings import Readings
from wmk.detector.scorer.dispatch import Scorer
from wmk.detector.settings import Settings
from wmk.detector.trials.model.predictability import expected_z
from wmk.detector.trials.model.reader import Expectations, ModelReader
from wmk.detector.trials.model.replay import replay_trial
from wmk.detector.trials.model.surprise import runners_up_trial, surprise_levels, takes_runners_up
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.sums import SURPRISE_LEVELS, sum_trials, weighted_trial
from wmk.detector.trials.windows import weighted_window_trial


def model_trials(
    hypotheses: Sequence[Hypothesis],
    readings: Readings,
    settings: Settings,
    notes: Notes,
    reader: ModelReader,
) -> list[list[Trial]]:
    has_replay = any(hypothesis.scheme.replay_limit >= 0 for hypothesis in hypotheses)
    replays = has_replay and reader.shares(readings.tokenizer)
    expected = reader.expectations(readings, with_predictions=replays)
    prompted = np.array([bool(prompt or settings.prompt) for prompt in readings.prompts])
    levels, found = surprise_levels(expected.surprises, readings), []
    for hypothesis in hypotheses:
        scheme = hypothesis.scheme
        zeros = scheme.context_tokens if scheme.marks_from_start and prompted.any() else 0
        batch, places = _opened(readings.batch, prompted, zeros)
        trials = _whole_trials(hypothesis, batch, places, expected, levels, settings)
        for trial in trials:
            if trial.method == "surprise":
                for owner in readings.owners[trial.readings].tolist():
                    notes.add(owner, WEIGHTED_BY_SURPRISE)
        trials.append(weighted_window_trial(hypothesis, readings.batch, settings, levels))
        found.append(trials)
    return found


def _opened(batch: TokenBatch, prompted: Bools, zeros: int) -> tuple[TokenBatch, Ints]:
    """With zeros before each sequence that has a prompt, since some schemes start from those.

    A prompt is what shows that a text begins where its completion did. Also returns each token's
    place in `batch`; the zeros, which have no context and are never scored, take any.
    """

    def opened() -> tuple[TokenBatch, Ints]:
        wanted = prompted & (np.diff(batch.offsets) > 0)
        before = np.repeat(batch.offsets[:-1][wanted], zeros)
        offsets = batch.offsets + zeros * np.append(0, np.cumsum(wanted))
        places = np.insert(np.arange(len(batch.ids)), before, 0)
        return TokenBatch(np.insert(batch.ids, before, 0), offsets, batch.pools), places

    return batch.shared(("opened", zeros), opened) if zeros else (batch, np.arange(len(batch.ids)))


def _whole_trials(
    hypothesis: Hypothesis,
    batch: TokenBatch,
    places: Ints,
    expected: Expectations,
    levels: Array,
    settings: Settings,
) -> list[Trial]:
    totals = Scorer(settings).totals([hypothesis], batch)
    (plain,) = sum_trials([hypothesis], totals, batch, settings.alpha)
    assert plain.scores is not None
    z = expected_z(hypothesis, batch, expected.entropies[places])
    scores = replace(plain.scores, expected_z=z)
    limit = (
        hypothesis.scheme.replay_limit if expected.predictions and hypothesis.has_one_key else -1
    )
    replayed, weighted = (np.flatnonzero((scores.counts <= limit) == way) for way in (True, False))
    trials = [replace(plain, scores=scores).only(weighted)]
    if expected.predictions and len(replayed):
        replay = replay_trial(hypothesis, batch, expected.predictions[places], replayed)
        assert replay.scores is not None
        shown = replace(scores[replayed], name=replay.scores.name, values=replay.scores.values)
        trials.append(replace(replay, scores=shown))
    if len(weighted) and takes_runners_up(hypothesis):
        runners_up = expected.runners_up[places], expected.runner_up_probs[places]
        trials.append(runners_up_trial(hypothesis, batch, weighted, levels[places], *runners_up))
    elif len(weighted):
        trial = weighted_trial(hypothesis, batch, weighted, levels[places], SURPRISE_LEVELS)
        trials.append(replace(trial, method="surprise"))
    return trials
