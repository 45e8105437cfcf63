"""The geometry of the HTML page's charts. The template draws them as inline SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints
from wmk.detector import Span, Trace

_POINTS, _STRETCHES, _TICKS = 500, 60, 5
_NARROWEST = 0.4  # so that a short passage still shows in a book

Box = tuple[float, float, float, float]  # x, y, width, height


class Chart(NamedTuple):
    """In percent of the plot's width and height, from its top left corner."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    chance: float | None  # the height of the dashed line, such as unmarked text would follow
    line: str = ""
    bars: Sequence[Box] = ()
    bands: Sequence[Box] = ()  # behind the rest
    alarms: Sequence[float] = ()


def _percent(part: float, whole: float) -> float:
    return round(100 * float(part) / whole, 2)


def _y(value: float, low: float, high: float) -> float:
    return _percent(high - value, high - low)


def _ticks(count: int) -> list[tuple[float, str]]:
    """Round numbers up to `count`, each at the middle of the item that it counts."""
    power = 10 ** max(len(str(count)) - 2, 0)
    step = next(power * n for n in (1, 2, 5, 10, 20) if count // (power * n) <= _TICKS)
    return [
        (_percent(n - 0.5, count), f"{n:,}") for n in sorted({1, *range(step, count + 1, step)})
    ]


def _bars(values: Floats, base: float, low: float, high: float) -> list[Box]:
    count = len(values)
    return [
        (_percent(i + 0.1, count), _y(max(v, base), low, high), _percent(0.8, count),
         _percent(abs(v - base), high - low))
        for i, v in enumerate(values.tolist())
    ]  # fmt: skip


def smoothing(trace: Trace) -> int:
    return int(np.clip(len(trace.z_scores) // 25, 10, 100))


def evidence_chart(trace: Trace, spans: Sequence[Span], size: int) -> Chart:
    """A moving window's distance from chance, in standard deviations, along `size` characters."""
    half, tokens = smoothing(trace) // 2, np.arange(len(trace.z_scores))
    first, last = np.maximum(tokens - half, 0), np.minimum(tokens + half, len(tokens))
    sums, counts = (np.concatenate([[0], np.cumsum(a)]) for a in (trace.z_scores, trace.scored))
    z = (sums[last] - sums[first]) / np.sqrt(np.maximum(counts[last] - counts[first], 1))
    # Each stretch keeps its peak, so that a short passage still shows in a book.
    shown = [part[z[part].argmax()] for part in np.array_split(tokens, min(_POINTS, len(tokens)))]
    low, high = min(-3, int(z.min()) - 1), max(4, int(z.max()) + 1)
    bands = [(_percent(own.start, size), _percent(own.end - own.start, size)) for own in spans]
    return Chart(
        _ticks(size),
        [(_y(value, low, high), str(value)) for value in (low, 0, high)],
        _y(0, low, high),
        line=" ".join(f"{_percent(trace.starts[i], size)},{_y(z[i], low, high)}" for i in shown),
        bands=[(x, 0, max(width, _NARROWEST), 100) for x, width in bands],
    )


def layer_chart(means: Floats) -> Chart:
    reach = max(0.1, float(np.ceil(np.abs(means - 0.5).max() * 20) / 20))
    low, high = 0.5 - reach, 0.5 + reach
    y_ticks = [(_y(value, low, high), f"{value:.2f}") for value in (low, 0.5, high)]
    return Chart(_ticks(len(means)), y_ticks, 50, bars=_bars(means, 0.5, low, high))


def histogram_chart(counts: Ints) -> Chart:
    top = max(int(counts.max()), 1)
    return Chart(
        [(20 * fifth, f"{fifth / 5:g}") for fifth in range(6)],
        [(100, "0"), (0, f"{top:,}")],
        _y(counts.mean(), 0, top),
        bars=_bars(counts.astype(np.float64), 0, 0, top),
    )


def rate_chart(judged: Bools, passing: Bools, mark: float | None, alarms: Sequence[int]) -> Chart:
    """The share that passes in each stretch of a log. `alarms` count judged documents, from 1."""
    count, bars = len(judged), []
    size = math.ceil(count / _STRETCHES)
    for start in range(0, count, size):
        own = slice(start, min(start + size, count))
        if total := judged[own].sum():
            x, rate = _percent(start, count), _percent(passing[own].sum(), total)
            bars.append((x, round(100 - rate, 2), round(_percent(own.stop, count) - x, 2), rate))
    places = np.flatnonzero(judged)
    return Chart(
        _ticks(count),
        [(100, "0%"), (50, "50%"), (0, "100%")],
        None if mark is None else _y(mark, 0, 1),
        bars=bars,
        bands=[(x, 0, width, rest) for x, rest, width, _ in bars],
        alarms=[_percent(places[number - 1] + 0.5, count) for number in alarms],
    )
