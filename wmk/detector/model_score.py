"""The likelihood-ratio score: replays each token's sampling with a language model.

Each position is scored under its real context and under decoy contexts. In unmarked text the
keyed values of all these are alike, whatever the model says, so the real one is a uniform pick
among them. That gives an exact permutation test.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.core.compute import thread_map
from wmk.core.errors import WmkError
from wmk.detector.probe import Outcome, Probe
from wmk.detector.readings import Readings
from wmk.detector.settings import Settings
from wmk.detector.sources import Sources
from wmk.generation.model import load_model
from wmk.generation.predictions import Predictions, predict
from wmk.prf.philox import MASK, watermark_word
from wmk.scoring.permutation import permutation_log_tail

SCORE_NAME = "log-likelihood-ratio"
_CANDIDATES = 100
_DECOYS = 127
_STEP = 0.05  # nats: the test is on ratios rounded to this, which makes their sum countable
_WIDEST = 12.0
_POSITIONS_AT_ONCE = 16


class ModelScorer:
    def __init__(self, settings: Settings, probes: Sequence[Probe]) -> None:
        assert settings.model is not None
        self._settings, self._model = settings, load_model(settings.model, settings.device)
        tokenizers = {probe.tokenizer for probe in probes}
        self._readable = {tokenizer for tokenizer in tokenizers if self._model.shares(tokenizer)}
        if not self._readable:
            raise WmkError(
                f"{settings.model} has another tokenizer; give --model one with the watermark's"
            )

    def rescore(
        self,
        readings: Readings,
        probes: Sequence[Probe],
        outcomes: Sequence[Outcome],
        sources: Sources,
    ) -> None:
        """Replace the outcomes that the model can improve on. The rest stay as they are."""
        batch, predictions = readings.batch, None
        for probe, outcome in zip(probes, outcomes, strict=True):
            replayable = outcome.counts <= probe.scheme.replay_limit
            replayable &= readings.tokenizer in self._readable
            for body in np.flatnonzero(~replayable[: len(readings.documents)]).tolist():
                sources.note(body, f"{probe.tried.name!r} got its standard score, not the model's.")
            if replayable.any():
                predictions = predictions or self._predict(readings)
                replay(probe, batch, predictions, outcome, replayable)

    def _predict(self, readings: Readings) -> Predictions:
        settings, batch = self._settings, readings.batch
        prompts = (
            readings.document_of(reading).prompt or settings.prompt for reading in range(len(batch))
        )
        prefixes = [
            self._model.prompt_ids(prompt, raw=settings.raw) if prompt else [] for prompt in prompts
        ]
        return predict(self._model, prefixes, batch, settings.temperature, _CANDIDATES)


def replay(
    probe: Probe, batch: TokenBatch, predictions: Predictions, outcome: Outcome, bodies: Array
) -> None:
    scheme = probe.scheme
    places = np.flatnonzero(scheme.scored(batch) & np.repeat(bodies, np.diff(batch.bodies)))
    contexts = np.stack(
        [slot[places] for slot in batch.ngrams(scheme.context_tokens).slots()[:-1]], 1
    )

    def log_ratios(start: int) -> Floats:
        part = slice(start, start + _POSITIONS_AT_ONCE)
        tokens, probs = predictions.tokens[places[part]], predictions.probs[places[part]]
        return scheme.log_ratios(_with_decoys(contexts[part]), tokens, probs).astype(np.float32)

    parts = thread_map(log_ratios, range(0, len(places), _POSITIONS_AT_ONCE))
    ratios = np.concatenate(parts) if parts else np.empty((0, 1 + _DECOYS))
    for body, (start, end) in enumerate(pairwise(np.searchsorted(places, batch.bodies).tolist())):
        if bodies[body]:
            rounded = np.rint(np.clip(ratios[start:end], -_WIDEST, _WIDEST) / _STEP)
            outcome.log_p[body] = permutation_log_tail(rounded)
            outcome.values[body] = ratios[start:end, 0].sum(dtype=np.float64)
            outcome.score_names[body] = SCORE_NAME


def _with_decoys(contexts: Array) -> Ints:
    """[positions, 1 + decoys, width]: each real context, then copies whose oldest token is made up.

    The made-up ids are above any vocabulary, and depend only on the context, so runs agree.
    """
    slots = [slot[:, None].astype(np.int64) for slot in contexts.T]
    made_up = watermark_word(0, slots, np.arange(_DECOYS)[None, :]) | (MASK + 1) // 2
    widened = np.repeat(contexts[:, None, :].astype(np.int64), 1 + _DECOYS, axis=1)
    widened[:, 1:, 0] = made_up
    return widened
