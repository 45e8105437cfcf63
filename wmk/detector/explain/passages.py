"""Places the marked passages of a detected text.

Their significance comes from the grid of windows. Their edges come from a second pass, which
claims nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wmk.core.arrays import Floats, Ints, offsets_of
from wmk.detector.decide import paid_windows
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.detector.trials.windows import Evidence
from wmk.scoring.grid import Window

Segment = tuple[int, int]  # of one reading's evidence

_SWITCH_COST = 5.0  # in nats: what a passage's start, or its end, must earn
_WEAKEST_EFFECT, _STRONGEST_EFFECT = 0.05, 1.5


@dataclass(frozen=True)
class Passage:
    """In tokens."""

    start: int
    end: int
    log_p: float


def passages(evidence: Evidence, shares: Floats, alpha: float) -> list[list[Passage]]:
    """For each reading, those that pass by themselves. `shares` are its windows', of `alpha`.

    Tails cost little more for many windows than for one, so each step takes all the readings.
    """
    everyone, log_alpha = np.arange(len(shares)), math.log(alpha)
    grids = list(map(evidence.grid, everyone.tolist()))
    lengths = np.array([max(len(grid.lengths), 1) for grid in grids])

    def paid(windows: Sequence[Sequence[Window]], readings: Ints) -> list[list[float]]:
        log_p = paid_windows(evidence.tested(windows, readings), lengths, shares).tolist()
        edges = offsets_of(list(map(len, windows))).tolist()
        return [log_p[start:end] for start, end in pairwise(edges)]

    everywhere = [list(grid.best_windows(0, grid.size)) for grid in grids]
    strongest: dict[int, tuple[Segment, float]] = {}
    for reading, log_p in enumerate(paid(everywhere, everyone)):
        if min(log_p, default=0) <= log_alpha:
            first, length, _ = everywhere[reading][log_p.index(min(log_p))]
            strongest[reading] = (first, first + length), min(log_p)

    z = np.minimum(evidence.hypothesis.statistic.z_scores(evidence.scores, 1), 5)
    weights = np.ones(len(z)) if evidence.levels is None else evidence.levels / SURPRISE_LEVELS
    segments = []
    for reading, (segment, _) in strongest.items():
        own = slice(*evidence.edges[reading : reading + 2])
        segments += [(reading, found) for found in _segments(z[own], weights[own], segment)]
    inside = [list(grids[r].best_windows(*segment, overhang=0.2)) for r, segment in segments]
    kept: list[list[tuple[Segment, float]]] = [[] for _ in grids]
    owners = np.array([reading for reading, _ in segments], np.int64)
    for (reading, segment), log_p in zip(segments, paid(inside, owners), strict=True):
        if min(log_p, default=0) <= log_alpha:
            kept[reading].append((segment, min(log_p)))
    return [
        _in_tokens(evidence, reading, own or [strongest[reading]]) if reading in strongest else []
        for reading, own in enumerate(kept)
    ]


def _segments(z: Floats, weights: Floats, strongest: Segment) -> list[Segment]:
    """That window may span two passages and their gap, so the effect is estimated twice."""
    segments = [strongest]
    for _ in range(2):
        within = np.concatenate([np.arange(low, high) for low, high in segments])
        effect = (weights * z)[within].sum() / (weights[within] ** 2).sum()
        effects = weights * min(max(0.9 * effect, _WEAKEST_EFFECT), _STRONGEST_EFFECT)
        segments = _likeliest_segments(effects * (z - effects / 2)) or segments
    return segments


def _in_tokens(
    evidence: Evidence, reading: int, segments: Sequence[tuple[Segment, float]]
) -> list[Passage]:
    places = evidence.places[evidence.edges[reading] :]
    found, origin, previous_end = [], int(evidence.batch.offsets[reading]), 0
    for (low, high), log_p in segments:
        # A passage's first tokens are only context: its evidence starts after them.
        start = int(places[low]) - origin - evidence.hypothesis.scheme.context_tokens
        end = int(places[high - 1]) - origin + 1
        found.append(Passage(max(start, previous_end), end, log_p))
        previous_end = end
    return found


def _likeliest_segments(log_ratios: Floats) -> list[Segment]:
    """The disjoint segments whose sums, less a cost for each edge, add up to the most.

    A segment opens at a low of the running sum once the rise from it repays two edges, and closes
    at its high once the fall does. The text's own ends are free edges.
    """
    segments = []
    running, extreme, extreme_at = 0.0, -_SWITCH_COST, 0
    opened: int | None = None
    for end, gain in enumerate(log_ratios.tolist(), 1):
        running += gain
        ahead = running - extreme if opened is not None else extreme - running
        if ahead > 0:
            extreme, extreme_at = running, end
        elif ahead < -2 * _SWITCH_COST:
            if opened is not None:
                segments.append((opened, extreme_at))
            opened = extreme_at if opened is None else None
            extreme, extreme_at = running, end
    if opened is not None:
        segments.append(
            (opened, extreme_at if extreme - running > _SWITCH_COST else len(log_ratios))
        )
    elif running - extreme > _SWITCH_COST and extreme_at < len(log_ratios):
        segments.append((extreme_at, len(log_ratios)))
    return segments
