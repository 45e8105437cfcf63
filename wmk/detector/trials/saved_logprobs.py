"""Weights positions by the logprobs that a response carries, with no model loaded.

A forced token can carry no mark, and only adds noise. A weight depends on the record alone, never
on the key, so the weighted sum's p-value is as valid as the plain one's.
"""

import math

import numpy as np

from wmk.core.arrays import Array, Floats, Ints, offsets_of
from wmk.detector.notes import WEIGHTED_BY_LOGPROBS, Notes
from wmk.detector.readings.readings import Readings
from wmk.detector.trials.sums import LOGPROB_LEVELS
from wmk.inputs.document import SavedLogprobs, nonempty_by_index
from wmk.text.tokenizer import utf8_positions

# A mark's evidence, as minus its log p-value, is roughly this share of the text's surprise.
_EVIDENCE_PER_NAT = 0.2
_MOST_USABLE = 3.0  # nats of one token's surprise
_USUAL_SURPRISE = 0.75


def saved_weights(readings: Readings, notes: Notes) -> tuple[Ints, Array] | None:
    """The readings that have weights, and a level from 0 to `LOGPROB_LEVELS` for each token."""
    batch = readings.batch
    saved = nonempty_by_index("logprobs", readings.documents)
    if batch.pooled or not saved:
        return None
    levels, weighted = np.zeros(len(batch.ids), np.uint8), []
    for number in saved:
        surprise = _surprise(readings, number)
        if surprise is None:
            continue
        own = np.rint(LOGPROB_LEVELS * (1 - np.exp(-surprise)) ** 0.7)
        if len(own) and own.min() < own.max():  # equal weights would only cost alpha
            levels[batch.offsets[number] : batch.offsets[number + 1]] = own
            weighted.append(number)
            notes.add(number, WEIGHTED_BY_LOGPROBS)
    return (np.array(weighted), levels) if weighted else None


def leave_little_choice(logprobs: SavedLogprobs, alpha: float) -> bool:
    """Whether a mark would probably be missed. Only a hint, since they may follow the mark."""
    surprises = _usable_surprises(logprobs)
    return bool(len(surprises) and _EVIDENCE_PER_NAT * surprises.sum() < -math.log(alpha))


def share_of_usual_choice(logprobs: SavedLogprobs) -> float:
    """Beside the prose for which a scheme states its strength."""
    surprises = _usable_surprises(logprobs)
    return float(surprises.mean()) / _USUAL_SURPRISE if len(surprises) else 1.0


def _usable_surprises(logprobs: SavedLogprobs) -> Floats:
    surprises: Floats = np.nan_to_num(-np.array(logprobs.values, float), nan=1)
    return surprises.clip(0, _MOST_USABLE)


def _surprise(readings: Readings, number: int) -> Floats | None:
    """Minus the logprob of each of our tokens, or None if the saved ones cannot be lined up."""
    document, count = readings.documents[number], len(readings.batch[number])
    assert document.logprobs is not None
    saved = np.clip(np.nan_to_num(-np.array(document.logprobs.values, np.float64), nan=1), 0, 50)
    if readings.from_ids[number]:
        return saved if len(saved) == count else None
    pieces, text = document.logprobs.pieces, (document.text or "").encode(errors="replace")
    if not pieces or not (spelled := b"".join(pieces)).startswith(text):
        return None
    if (ranges := readings.character_ranges(number)) is None:
        return None
    _, edges = utf8_positions(spelled, offsets_of(list(map(len, pieces))))
    running = np.concatenate([[0], np.cumsum(saved)])
    surprise: Floats = np.interp(ranges[1], edges, running) - np.interp(ranges[0], edges, running)
    return np.maximum(surprise, 0)
