"""A model's surprise at each token, as that token's weight."""

import numpy as np
import regex

from wmk.core.arrays import Array, Bools, Floats
from wmk.detector.readings.readings import Readings
from wmk.detector.trials.sums import SURPRISE_LEVELS

_SURPRISE_SCALE = 3.0  # nats
# Punctuation and layout have few alternatives. If they surprise, it is by the generator's habits.
_MOST_FOR_PUNCTUATION = 0.35
_PART_OF_A_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\ufffd]")  # U+FFFD: some bytes of a character


def surprise_levels(surprises: Floats, readings: Readings) -> Array:
    """A token that was all but forced carries no mark, and would only add noise."""
    freedom = 1 - np.exp(-surprises / _SURPRISE_SCALE)
    most = np.where(_is_punctuation(readings), _MOST_FOR_PUNCTUATION, 1)
    levels: Array = np.rint(SURPRISE_LEVELS * np.minimum(freedom, most)).astype(np.uint8)
    return levels


def _is_punctuation(readings: Readings) -> Bools:
    distinct, places = np.unique(readings.batch.ids, return_inverse=True)
    spellings = readings.tokenizer.exact.decode_batch(distinct[:, None].tolist())
    found = [bool(text) and not _PART_OF_A_WORD.search(text) for text in spellings]
    return np.array(found, np.bool_)[places]
