"""The watermarks that a detection cannot be told from, since they match the same words."""

import math
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from wmk.core.arrays import Bools, Floats, TokenIds
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis

_RELATED = 4.0  # standard errors of a correlation


def contenders(log_p: Floats, alpha: float) -> Bools:
    """Along the first axis, the hypotheses that pass or have half of the strongest one's evidence.

    Near the threshold, it is chance which of two related keys passes.
    """
    found: Bools = log_p <= np.maximum(math.log(alpha), log_p.min(0) / 2)
    return found


def ambiguous_with(
    hypotheses: Sequence[Hypothesis], log_p: Floats, alpha: float, best: int, ids: TokenIds
) -> list[Hypothesis]:
    """`log_p` has one value for each hypothesis, and `ids` are the reading that `best` matched."""
    found, holder = hypotheses[best], attrgetter("tried", "tenant")
    numbers = sorted(np.flatnonzero(contenders(log_p, alpha)).tolist(), key=log_p.__getitem__)
    others = (h for h in map(hypotheses.__getitem__, numbers) if holder(h) != holder(found))
    return [other for other in others if _are_related(found, other, ids)]


def _are_related(one: Hypothesis, other: Hypothesis, ids: TokenIds) -> bool:
    """Unrelated marks in one text lie in different words, so their scores do not move together."""
    if set(one.scheme.key.numbers) & set(other.scheme.key.numbers):
        return True
    if one.tokenizer is not other.tokenizer:
        return False
    batch = TokenBatch.of([ids])
    (ours, scored), (theirs, also_scored) = (h.token_scores(batch) for h in (one, other))
    ours, theirs = ours[scored & also_scored], theirs[scored & also_scored]
    if not (len(ours) and ours.std() and theirs.std()):
        return False
    return bool(np.corrcoef(ours, theirs)[0, 1] * math.sqrt(len(ours)) > _RELATED)
