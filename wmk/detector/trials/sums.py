"""The trials that add up each whole reading's token scores, plainly or with weights."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Array, Ints, segment_sums
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.scorer.jobs import Totals
from wmk.detector.trials.outcomes import Scores, Trial
from wmk.schemes.base import Sums
from wmk.scoring.contexts import scored_counts

# A weight is a whole number up to one of these, so that a weighted sum has an exact law.
LOGPROB_LEVELS, SURPRISE_LEVELS = 6, 10

# With many keys, tails would cost more than hashing. A sum this near chance, and behind this many
# others, can neither pass nor be the strongest, so its p-value is left at 1.
_ALWAYS_RANKED = 4
_NEAR_CHANCE = 2.0
_LENIENT_ALPHA = 0.01


def sum_trials(
    hypotheses: Sequence[Hypothesis], totals: Sequence[Totals], batch: TokenBatch, alpha: float
) -> list[Trial]:
    """The standard score of each whole reading."""
    pairs = list(zip(hypotheses, totals, strict=True))
    z = np.stack([h.statistic.z_scores(found.sums, found.counts) for h, found in pairs])
    wanted = np.ones(z.shape, np.bool_)
    if len(hypotheses) > _ALWAYS_RANKED and alpha <= _LENIENT_ALPHA:
        lowest_ranked = np.partition(z, -_ALWAYS_RANKED, axis=0)[-_ALWAYS_RANKED]
        wanted = ~(z < np.minimum(lowest_ranked, _NEAR_CHANCE))  # a NaN must reach `decide`
    trials, edges = [], batch.reading_offsets
    for (hypothesis, found), own in zip(pairs, wanted, strict=True):
        sums, counts, statistic = found.sums, found.counts, hypothesis.statistic
        rows = np.flatnonzero(own & (counts > 0))
        log_p = np.zeros(len(sums))
        log_p[rows] = hypothesis.log_tails(
            batch, edges[rows], edges[rows + 1], sums[rows], counts[rows]
        )
        log_p[np.isnan(sums)] = np.nan
        values = statistic.reported(sums, np.maximum(counts, 1.0))
        scores = Scores(statistic.name, values, counts, _left_out(hypothesis, batch, counts))
        trials.append(Trial("whole", np.arange(len(sums)), log_p, scores=scores))
    return trials


def _left_out(hypothesis: Hypothesis, batch: TokenBatch, counts: Ints) -> Ints | None:
    if not hypothesis.background:
        return None
    return scored_counts(hypothesis.scheme.scored(batch), batch) - counts


def weighted_trial(
    hypothesis: Hypothesis, batch: TokenBatch, readings: Ints, levels: Array, top: int
) -> Trial:
    """The sum of `readings` with each token weighted by its level, from 0 to `top`."""
    scores, scored = hypothesis.token_scores(batch)
    levels, edges = levels * scored, batch.reading_offsets
    counts = np.stack([segment_sums(levels == n + 1, edges) for n in range(top)], axis=1)
    rows = readings[counts[readings].any(1)]
    if not len(rows):
        return Trial("weighted", rows, np.empty(0))
    totals = segment_sums(scores * levels.astype(np.float64), edges)[rows]
    sums = Sums(batch, levels, edges[rows], edges[rows + 1], totals, counts[rows])
    return Trial("weighted", rows, hypothesis.scheme.log_tails(hypothesis.statistic, sums))
