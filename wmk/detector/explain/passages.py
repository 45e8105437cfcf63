"""Places the marked passages of a detected text.

Their significance comes from the grid of windows. Their edges come from a second pass, which
claims nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Floats
from wmk.detector.decide import paid_window_log_p
from wmk.detector.settings import Settings
from wmk.detector.trials.sums import SURPRISE_LEVELS
from wmk.detector.trials.windows import Evidence
from wmk.scoring.grid import Window, window_count

_SWITCH_COST = 5.0  # in nats: what a passage's start, or its end, must earn
_WEAKEST_EFFECT, _STRONGEST_EFFECT = 0.05, 1.5


@dataclass(frozen=True)
class Passage:
    """In tokens."""

    start: int
    end: int
    log_p: float


def passages(evidence: Evidence, reading_share: float, settings: Settings) -> list[Passage]:
    """Those of one reading that pass by themselves."""
    hypothesis = evidence.hypothesis
    places, grid = evidence.places, evidence.grid(0, len(evidence.places))

    def paid(windows: list[Window]) -> Floats:
        log_p = evidence.log_tails(windows)
        tests = np.array([window_count(window.length, grid.size) for window in windows])
        lengths = max(len(grid.lengths), 1)
        return paid_window_log_p(log_p, tests, lengths, reading_share, settings.locate)

    windows = list(grid.best_windows(0, grid.size))
    log_p, log_alpha = paid(windows), math.log(settings.alpha)
    if not (log_p <= log_alpha).any():
        return []
    best = windows[int(log_p.argmin())]
    z = np.minimum(hypothesis.statistic.z_scores(evidence.scores, 1), 5)
    weights = np.ones(len(z)) if evidence.levels is None else evidence.levels / SURPRISE_LEVELS

    # The best window may span two passages and their gap, so the effect is estimated again.
    segments = [(best.first, best.first + best.length)]
    for _ in range(2):
        within = np.concatenate([np.arange(low, high) for low, high in segments])
        effect = (weights * z)[within].mean() / (weights[within] ** 2).mean()
        effects = weights * np.clip(0.9 * effect, _WEAKEST_EFFECT, _STRONGEST_EFFECT)
        log_ratios = effects * (z - effects / 2)
        segments = _likeliest_segments(log_ratios) or segments

    inside = [list(grid.best_windows(low, high, overhang=0.2)) for low, high in segments]
    tails = iter(paid([window for part in inside for window in part]).tolist())
    strengths = [min((next(tails) for _ in part), default=0.0) for part in inside]
    kept = [(*segment, p) for segment, p in zip(segments, strengths, strict=True) if p <= log_alpha]
    kept = kept or [(best.first, best.first + best.length, float(log_p.min()))]

    found, previous_end = [], 0
    for low, high, strength in kept:
        # A passage's first tokens are only context: its evidence starts after them.
        start = max(int(places[low]) - hypothesis.scheme.context_tokens, previous_end)
        previous_end = int(places[high - 1]) + 1
        found.append(Passage(start, previous_end, strength))
    return found


def _likeliest_segments(log_ratios: Floats) -> list[tuple[int, int]]:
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
