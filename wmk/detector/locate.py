"""Finds marked passages inside a longer text.

Significance comes from a fixed grid of windows, paid for by Bonferroni: half of alpha goes to the
whole text, and the other half in equal parts to each window length, and then to each window of
that length. The passages' edges come from a second pass, which claims nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.probe import Outcome, Probe

_SHORTEST = 16
_GROWTH = math.sqrt(2)
_STARTS_PER_LENGTH = 8
_SWITCH_COST = 5.0  # in nats: what a passage's start, or its end, must earn
_WEAKEST_EFFECT, _STRONGEST_EFFECT = 0.05, 1.5


@dataclass(frozen=True)
class _Window:
    first: int  # counted in scored tokens
    length: int
    total: float
    log_cost: float


class _Grid:
    """The windows over one document's scored tokens."""

    def __init__(self, scores: Array) -> None:
        self.size = len(scores)
        self._running = np.concatenate([[0], np.cumsum(scores, dtype=np.float64)])
        steps = math.ceil(math.log(max(self.size / _SHORTEST, 1), _GROWTH))
        lengths = (round(_SHORTEST * _GROWTH**step) for step in range(steps))
        self.lengths = [length for length in lengths if length < self.size]

    def best_windows(self, low: int, high: int, *, overhang: float = 0) -> Iterator[_Window]:
        """Each length's largest sum within low..high, which a share of it may overhang."""
        for length in self.lengths:
            stride, last, slack = (
                length // _STARTS_PER_LENGTH,
                self.size - length,
                int(length * overhang),
            )
            top = min(high + slack - length, last)
            starts = np.arange(-(-max(low - slack, 0) // stride) * stride, top + 1, stride)
            if top == last >= low - slack:
                starts = np.append(starts, last)
            if len(starts):
                totals = self._running[starts + length] - self._running[starts]
                tries = 2 * len(self.lengths) * (-(-last // stride) + 1)
                best = int(totals.argmax())
                yield _Window(int(starts[best]), length, float(totals[best]), math.log(tries))


def _log_p(probe: Probe, batch: TokenBatch, places: Ints, windows: list[_Window]) -> Floats:
    """Corrected for the search. `places` turns a window's positions into the batch's."""
    firsts = np.array([window.first for window in windows], np.int64)
    lengths = np.array([window.length for window in windows], np.int64)
    totals = np.array([window.total for window in windows])
    tails = probe.log_tails(
        batch, places[firsts], places[firsts + lengths - 1] + 1, totals, lengths
    )
    tails += [window.log_cost for window in windows]
    return tails


def search(probe: Probe, batch: TokenBatch, outcome: Outcome, device: str) -> None:
    """Let each document's best window compete with its whole score, in `outcome`."""
    scores, scored = probe.token_scores(batch, device)
    places = np.flatnonzero(scored)
    edges, packed = np.searchsorted(places, batch.offsets).tolist(), scores[places]
    windows, owners = [], []
    for document in range(len(batch)):
        grid = _Grid(packed[edges[document] : edges[document + 1]])
        if grid.lengths:
            outcome.log_p[document] += math.log(2)
        for window in grid.best_windows(0, grid.size):
            windows.append(
                _Window(
                    edges[document] + window.first, window.length, window.total, window.log_cost
                )
            )
            owners.append(document)
    np.minimum.at(outcome.log_p, np.array(owners, np.int64), _log_p(probe, batch, places, windows))


def passages(probe: Probe, batch: TokenBatch, log_alpha: float) -> list[tuple[int, int, float]]:
    """The passages of a one-document batch that pass: first token, end token and log p-value."""
    scores, scored = probe.token_scores(batch, "cpu")
    places = np.flatnonzero(scored)
    grid = _Grid(scores[places])
    windows = list(grid.best_windows(0, grid.size))
    log_p = _log_p(probe, batch, places, windows)
    if not (log_p <= log_alpha).any():
        return []
    best = windows[int(log_p.argmin())]
    z = np.minimum(probe.statistic.z_scores(scores[places], 1), 5)

    # The best window may span two passages and their gap, so the effect is estimated again.
    segments = [(best.first, best.first + best.length)]
    for _ in range(2):
        effect = np.concatenate([z[low:high] for low, high in segments]).mean()
        effect = np.clip(0.9 * effect, _WEAKEST_EFFECT, _STRONGEST_EFFECT)
        segments = _likeliest_segments(effect * (z - effect / 2)) or segments

    inside = [list(grid.best_windows(low, high, overhang=0.2)) for low, high in segments]
    tails = iter(_log_p(probe, batch, places, [w for part in inside for w in part]).tolist())
    strengths = [min((next(tails) for _ in part), default=0.0) for part in inside]
    kept = [(*segment, p) for segment, p in zip(segments, strengths, strict=True) if p <= log_alpha]
    found, previous_end = [], 0
    for low, high, strength in kept or [(best.first, best.first + best.length, float(log_p.min()))]:
        # A passage's first tokens are only context: its evidence starts after them.
        first = max(int(places[low]) - probe.scheme.context_tokens, previous_end)
        previous_end = int(places[high - 1]) + 1
        found.append((first, previous_end, strength))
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
