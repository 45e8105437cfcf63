"""The standard score of each body in a batch, under every probe."""

from collections.abc import Sequence

import numpy as np

from wmk.core.arrays import Floats, Ints, segment_sums
from wmk.core.batch import TokenBatch
from wmk.core.compute import thread_map
from wmk.detector.probe import Outcome, Probe

# With many keys, tails would cost more than hashing. A sum this near chance, and behind this many
# others, can neither pass nor be the strongest, so its p-value is left at 1.
_ALWAYS_RANKED = 4
_NEAR_CHANCE = 2.0
_LENIENT_ALPHA = 0.01


def tally(probes: Sequence[Probe], batch: TokenBatch, device: str, alpha: float) -> list[Outcome]:
    sums: dict[Probe, tuple[Floats, Ints]] = {}
    if device == "cuda":
        from wmk.detector.fused import fused_sums

        sums = fused_sums(probes, batch, device)
    rest = [probe for probe in probes if probe not in sums]
    counts = [_count_scored(probe, batch) for probe in rest]  # first, since probes share this work
    # Many probes keep the cores busy side by side. A few do better to split their own work.
    run = thread_map if device == "cpu" and len(rest) > _ALWAYS_RANKED else map
    totals = run(lambda probe: _totals(probe, batch, device), rest)
    sums.update(zip(rest, zip(totals, counts, strict=True), strict=True))

    z = np.stack([probe.statistic.z_scores(*sums[probe]) for probe in probes])
    wanted = np.ones(z.shape, np.bool_)
    if len(probes) > _ALWAYS_RANKED and alpha <= _LENIENT_ALPHA:
        lowest_ranked = np.partition(z, -_ALWAYS_RANKED, axis=0)[-_ALWAYS_RANKED]
        wanted = z >= np.minimum(lowest_ranked, _NEAR_CHANCE)
    outcomes = []
    for probe, bodies in zip(probes, wanted, strict=True):
        total, count = sums[probe]
        rows = np.flatnonzero(bodies & (count > 0))
        log_p = np.zeros(len(total))
        log_p[rows] = probe.log_tails(
            batch, batch.bodies[rows], batch.bodies[rows + 1], total[rows], count[rows]
        )
        values = probe.statistic.reported(total, np.maximum(count, 1.0))
        outcomes.append(Outcome(log_p, values, count))
    return outcomes


def _count_scored(probe: Probe, batch: TokenBatch) -> Ints:
    scored = probe.scheme.scored(batch)  # the batch keeps it alive, so its id is stable
    return batch.shared(("count", id(scored)), lambda: segment_sums(scored, batch.bodies, np.int64))


def _totals(probe: Probe, batch: TokenBatch, device: str) -> Floats:
    values = probe.scheme.batch_values(batch, device)
    return probe.statistic.totals(values, probe.scheme.scored(batch), batch.bodies)
