"""The trials that add up each whole reading's token scores, plainly or with weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints, segment_sums
from wmk.core.batch import TokenBatch
from wmk.core.compute import thread_map
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.outcomes import Scores, Trial
from wmk.schemes.base import Sums

# A weight is a whole number up to one of these, so that a weighted sum has an exact law.
LOGPROB_LEVELS, SURPRISE_LEVELS = 6, 10

# With many keys, tails would cost more than hashing. A sum this near chance, and behind this many
# others, can neither pass nor be the strongest, so its p-value is left at 1.
_ALWAYS_RANKED = 4
_NEAR_CHANCE = 2.0
_LENIENT_ALPHA = 0.01


def sum_trials(
    hypotheses: Sequence[Hypothesis], batch: TokenBatch, device: str, alpha: float
) -> list[Trial]:
    """The standard score of each whole reading."""
    sums = _sums(hypotheses, batch, device)
    z = np.stack([h.statistic.z_scores(*sums[h]) for h in hypotheses])
    wanted = np.ones(z.shape, np.bool_)
    if len(hypotheses) > _ALWAYS_RANKED and alpha <= _LENIENT_ALPHA:
        lowest_ranked = np.partition(z, -_ALWAYS_RANKED, axis=0)[-_ALWAYS_RANKED]
        wanted = ~(z < np.minimum(lowest_ranked, _NEAR_CHANCE))  # a NaN must reach `decide`
    trials, edges = [], batch.reading_offsets
    for hypothesis, own in zip(hypotheses, wanted, strict=True):
        (totals, counts), statistic = sums[hypothesis], hypothesis.statistic
        rows = np.flatnonzero(own & (counts > 0))
        log_p = np.zeros(len(totals))
        log_p[rows] = hypothesis.log_tails(
            batch, edges[rows], edges[rows + 1], totals[rows], counts[rows]
        )
        log_p[np.isnan(totals)] = np.nan
        values = statistic.reported(totals, np.maximum(counts, 1.0))
        scores = Scores(statistic.name, values, counts, _left_out(hypothesis, batch, counts))
        trials.append(Trial("whole", np.arange(len(totals)), log_p, scores=scores))
    return trials


def _sums(
    hypotheses: Sequence[Hypothesis], batch: TokenBatch, device: str
) -> dict[Hypothesis, tuple[Floats, Ints]]:
    """Each reading's total, and its count of scored tokens."""
    sums: dict[Hypothesis, tuple[Floats, Ints]] = {}
    if device == "cuda":
        from wmk.detector.trials.fused import fused_sums

        # The kernels find the scored tokens by themselves, and know of no background.
        plain = [h for h in hypotheses if h.has_one_key and not h.background]
        sums = fused_sums(plain, batch, device)
    rest, edges = [h for h in hypotheses if h not in sums], batch.reading_offsets

    def total(hypothesis: Hypothesis) -> Floats:
        values = batch_values(hypothesis, batch, device, keep=len(rest) <= _ALWAYS_RANKED)
        return hypothesis.statistic.totals(values, hypothesis.scored(batch), edges)

    # The counts come first, since hypotheses share that work.
    counts = [scored_counts(h.scored(batch), batch) for h in rest]
    # Many hypotheses keep the cores busy side by side. A few do better to split their own work.
    run = thread_map if device == "cpu" and len(rest) > _ALWAYS_RANKED else map
    return sums | dict(zip(rest, zip(run(total, rest), counts, strict=True), strict=True))


def batch_values(
    hypothesis: Hypothesis, batch: TokenBatch, device: str, *, keep: bool = False
) -> Array:
    """The sums of a few hypotheses `keep` theirs for the search, which then hashes nothing."""
    values = partial(hypothesis.values, batch, device)
    return batch.shared(("values", hypothesis), values, keep=keep)


def scored_counts(scored: Bools, batch: TokenBatch) -> Ints:
    """For each reading. Few tokens are not scored, so it is those that are counted."""

    def count() -> Ints:
        edges = batch.reading_offsets
        return np.diff(edges - np.searchsorted(np.flatnonzero(~scored), edges))

    return batch.shared(("count", id(scored)), count)  # the batch keeps `scored`, and so its id


def _left_out(hypothesis: Hypothesis, batch: TokenBatch, counts: Ints) -> Ints | None:
    if not hypothesis.background:
        return None
    return scored_counts(hypothesis.scheme.scored(batch), batch) - counts


def weighted_trial(
    hypothesis: Hypothesis, batch: TokenBatch, readings: Ints, levels: Array, top: int, device: str
) -> Trial:
    """The sum of `readings` with each token weighted by its level, from 0 to `top`."""
    scores, scored = hypothesis.token_scores(batch, device)
    levels, edges = levels * scored, batch.reading_offsets
    counts = np.stack([segment_sums(levels == n + 1, edges) for n in range(top)], axis=1)
    rows = readings[counts[readings].any(1)]
    if not len(rows):
        return Trial("weighted", rows, np.empty(0))
    totals = segment_sums(scores * levels.astype(np.float64), edges)[rows]
    sums = Sums(batch, levels, edges[rows], edges[rows + 1], totals, counts[rows])
    return Trial("weighted", rows, hypothesis.scheme.log_tails(hypothesis.statistic, sums))
