"""The likelihood-ratio score: replays each token's sampling with a language model.

Each position is scored under its real context and under decoy contexts. In unmarked text the
keyed values of all these are alike, whatever the model says, so the real one is a uniform pick
among them. That gives an exact permutation test.
"""

from itertools import pairwise

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.core.cores import thread_map
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.outcomes import Scores, Trial
from wmk.generation.predictions import Predictions
from wmk.prf.philox.formula import MASK, watermark_word
from wmk.scoring.tails.permutation import permutation_log_tail

SCORE_NAME = "log-likelihood-ratio"
_DECOYS = 127
_STEP = 0.05  # nats: the test is on ratios rounded to this, which makes their sum countable
_WIDEST = 12.0
_POSITIONS_AT_ONCE = 16


def replay_trial(
    hypothesis: Hypothesis, batch: TokenBatch, predictions: Predictions, readings: Ints
) -> Trial:
    scheme, edges = hypothesis.scheme, batch.reading_offsets
    wanted = np.repeat(np.isin(np.arange(len(edges) - 1), readings), np.diff(edges))
    scored = hypothesis.scored(batch)
    places = np.flatnonzero(scored & wanted)
    slots = batch.ngrams(scheme.context_tokens).slots()[:-1]
    contexts = np.stack([slot[places] for slot in slots], 1)

    def log_ratios(start: int) -> Floats:
        part = slice(start, start + _POSITIONS_AT_ONCE)
        tokens, probs = predictions.tokens[places[part]], predictions.probs[places[part]]
        return scheme.log_ratios(_with_decoys(contexts[part]), tokens, probs).astype(np.float32)

    parts = thread_map(log_ratios, range(0, len(places), _POSITIONS_AT_ONCE))
    ratios = np.concatenate(parts) if parts else np.empty((0, 1 + _DECOYS))
    by_reading = [ratios[a:b] for a, b in pairwise(np.searchsorted(places, edges).tolist())]
    chosen = [by_reading[reading] for reading in readings.tolist()]
    totals = np.array([own[:, 0].sum(dtype=np.float64) for own in chosen])
    scores = Scores(SCORE_NAME, totals, np.array(list(map(len, chosen))))
    dispersion = scheme.replay_dispersion(batch, scored, edges[readings], edges[readings + 1])
    log_p = np.array(list(map(_log_tail, chosen))) / dispersion
    return Trial("whole", readings, log_p, scores=scores)


def _log_tail(ratios: Array) -> float:
    if np.isnan(ratios).any():
        return np.nan
    return permutation_log_tail(np.rint(np.clip(ratios, -_WIDEST, _WIDEST) / _STEP))


def _with_decoys(contexts: Array) -> Ints:
    """[positions, 1 + decoys, width]: each real context, then copies whose oldest token is made up.

    The made-up ids are above any vocabulary, and depend only on the context, so runs agree.
    """
    slots = [slot[:, None].astype(np.int64) for slot in contexts.T]
    made_up = watermark_word(0, slots, np.arange(_DECOYS)[None, :]) | (MASK + 1) // 2
    widened = np.repeat(contexts[:, None, :].astype(np.int64), 1 + _DECOYS, axis=1)
    widened[:, 1:, 0] = made_up
    return widened
