"""What the HTML page's charts show. The template scales them, and draws them as inline SVG."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints
from wmk.detector import Span, Trace

_POINTS, _STRETCHES, _TICKS = 500, 60, 5
_NARROWEST = 0.004  # of the width, so that a short passage still shows in a book

Box = tuple[float, float, float, float]  # left, right, bottom, top


class Chart(NamedTuple):
    size: int  # of the horizontal axis, which starts at 0
    x_ticks: list[tuple[float, str]]
    y_ticks: Sequence[float]  # from the foot of the vertical axis to its top
    chance: float | None  # the dashed line, such as unmarked text would follow
    bars: Sequence[Box] = ()
    bands: Sequence[Box] = ()  # behind the rest
    line: Sequence[tuple[float, float]] = ()
    alarms: Sequence[float] = ()


def _ticks(count: int) -> list[tuple[float, str]]:
    """Round numbers up to `count`, each at the middle of the item that it counts."""
    power = 10 ** max(len(str(count)) - 2, 0)
    step = next(power * n for n in (1, 2, 5, 10, 20) if count // (power * n) <= _TICKS)
    return [(n - 0.5, f"{n:,}") for n in sorted({1, *range(step, count + 1, step)})]


def _bars(values: Floats | Ints, base: float) -> list[Box]:
    return [(i + 0.1, i + 0.9, min(v, base), max(v, base)) for i, v in enumerate(values.tolist())]


def evidence_chart(trace: Trace, spans: Sequence[Span], size: int) -> Chart:
    """A moving window's distance from chance, in standard deviations, along `size` characters."""
    tokens = np.arange(len(trace.z_scores))
    half = np.clip(len(tokens) // 50, 5, 50)
    first, last = np.maximum(tokens - half, 0), np.minimum(tokens + half, len(tokens))
    sums, counts = (np.concatenate([[0], np.cumsum(a)]) for a in (trace.z_scores, trace.scored))
    z = (sums[last] - sums[first]) / np.sqrt(np.maximum(counts[last] - counts[first], 1))
    # Each stretch keeps its extreme, so that a short passage still shows in a book. With peaks
    # alone, unmarked text would lie above chance.
    stretches = np.array_split(tokens, min(_POINTS, len(tokens)))
    shown = [part[np.abs(z[part]).argmax()] for part in stretches]
    low, high = min(-3, int(z.min()) - 1), max(4, int(z.max()) + 1)
    bands = [(own.start, max(own.end, own.start + _NARROWEST * size), low, high) for own in spans]
    line = list(zip(trace.starts[shown].tolist(), z[shown].tolist(), strict=True))
    return Chart(size, _ticks(size), (low, 0, high), 0, bands=bands, line=line)


def layer_chart(means: Floats) -> Chart:
    reach, depth = max(0.1, float(np.ceil(np.abs(means - 0.5).max() * 20) / 20)), len(means)
    return Chart(depth, _ticks(depth), (0.5 - reach, 0.5, 0.5 + reach), 0.5, _bars(means, 0.5))


def histogram_chart(counts: Ints) -> Chart:
    ticks = [(len(counts) * fifth / 5, f"{fifth / 5:g}") for fifth in range(6)]
    return Chart(len(counts), ticks, (0, int(counts.max())), counts.mean(), _bars(counts, 0))


def rate_chart(judged: Bools, passing: Bools, mark: float | None, alarms: Sequence[int]) -> Chart:
    """The share that passes in each stretch of a log. `alarms` count judged documents, from 1."""
    count, places = len(judged), np.flatnonzero(judged)
    bars = [
        (start, end, 0, passing[start:end].sum() / total)
        for start, end in pairwise([*range(0, count, math.ceil(count / _STRETCHES)), count])
        if (total := judged[start:end].sum())
    ]
    rest = [(start, end, rate, 1) for start, end, _, rate in bars]
    raised = [places[number - 1] + 0.5 for number in alarms]
    return Chart(count, _ticks(count), (0, 0.5, 1), mark, bars, rest, alarms=raised)
