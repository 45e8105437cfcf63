"""Page's CUSUM test of whether replies' p-values have left their healthy law.

A reply steps a chart by log L, where L is the likelihood ratio of its p-value: that of an outage,
in which p is uniform, to that of health. A chart's level is the sum of its steps, kept from going
below 0. If L has a mean of at most 1 in health, the level reaches h at most once in e^h replies
(Lorden's bound). A stream has two charts, for a whole outage and for half of one. However many
groups there are, a reply is in at most two streams: the log, and its own group. So e^h is a million
for each chart that a reply steps. Steps are in units of h, so that the alarm is raised at 1.

The healthy law is known only from a sample. So L is taken against lower confidence bounds on the
shares of small p-values, and never falls as p grows. Its mean is at most 1 if those bounds hold.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from wmk.core.arrays import Floats

_REPLIES_TO_A_FALSE_ALARM = 1e6
_UNIFORM = np.array([0, 0.001, 0.02, 0.1, 0.3, 1])  # the edges of the bins of p
LOG10_CUTS: list[float] = np.log10(_UNIFORM[1:-1]).tolist()
_SURE = 2.8  # standard deviations; a normal law would need 2.3, but steps are skewed


@dataclass(frozen=True, eq=False)
class Steps:
    """For each bin of p, the steps of the charts for a whole outage and for half of one."""

    by_bin: list[tuple[float, float]]

    @classmethod
    def fit(cls, shares: Floats, replies: int, risk: float, streams: int) -> "Steps":
        """`shares` of healthy `replies` lie at or below each cut. `risk` is that a bound fails."""
        h = math.log(2 * streams * _REPLIES_TO_A_FALSE_ALARM)
        bounds = _lower_bounds(shares, replies, risk / len(shares))
        healthy, weakest = (np.concatenate([[0], own, [1]]) for own in (shares, bounds))
        whole, half = (_log_ratios(law, weakest) for law in (_UNIFORM, (_UNIFORM + healthy) / 2))
        return cls([(a / h, b / h) for a, b in zip(whole, half, strict=True)])


def replies_needed(mix: Mapping[Steps, int]) -> int | None:
    """How many raise the alarm in about 99 whole outages of 100; None if no number would.

    `mix` says how many replies take each set of steps.
    """
    steps = [whole for own in mix for whole, _ in own.by_bin]
    weights = np.outer(list(mix.values()), np.diff(_UNIFORM)).ravel()
    mean = float(np.average(steps, weights=weights))
    if mean < 1e-6:
        return None
    margin = _SURE * math.sqrt(np.average((np.array(steps) - mean) ** 2, weights=weights))
    # The root of n * mean - margin * sqrt(n) = 1.
    return math.ceil(((margin + math.sqrt(margin**2 + 4 * mean)) / (2 * mean)) ** 2)


def _lower_bounds(shares: Floats, count: int, risk: float) -> Floats:
    """By Zubkov and Serov's bound on the binomial tail, since SciPy is slow to load."""
    seen = np.maximum(shares - 1 / count, 1e-12)
    most_divergence = NormalDist().inv_cdf(risk) ** 2 / (2 * count)
    low: Floats = np.zeros(len(seen))
    for halvings in range(1, 25):
        tried = low + seen / 2**halvings
        divergence = seen * np.log(seen / tried) + (1 - seen) * np.log((1 - seen) / (1 - tried))
        low = np.where(divergence > most_divergence, tried, low)
    return low


def _log_ratios(outage: Floats, healthy: Floats) -> list[float]:
    """Of two cumulative laws, for each bin. Bins are joined where the ratio would fall."""
    edges, x, y = range(len(outage)), outage.tolist(), healthy.tolist()
    return [
        -math.log(min(max((y[b] - y[a]) / (x[b] - x[a]) for b in edges[end:]) for a in edges[:end]))
        for end in edges[1:]
    ]
