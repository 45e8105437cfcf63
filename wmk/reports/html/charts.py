"""The geometry of the HTML page's charts. The template draws them as inline SVG."""

from dataclasses import dataclass, field

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints
from wmk.detector import Span, Trace

WIDTH, HEIGHT = 720, 150
_POINTS = 500
_STRETCHES = 60


@dataclass(frozen=True)
class Chart:
    """In pixels from the plot's top left corner."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    chance: float | None  # the height of the dashed line, such as unmarked text would follow
    line: str = ""
    bars: list[tuple[float, float, float, float]] = field(
        default_factory=list
    )  # x, y, width, height
    bands: list[tuple[float, float]] = field(default_factory=list)  # x, width


def _y(value: float, low: float, high: float) -> float:
    return round(HEIGHT * float(high - value) / (high - low), 1)


def _bars(
    values: Floats, base: float, low: float, high: float
) -> list[tuple[float, float, float, float]]:
    step = WIDTH / len(values)
    return [
        (round((i + 0.1) * step, 1), _y(max(v, base), low, high), round(0.8 * step, 1),
         round(HEIGHT * abs(v - base) / (high - low), 1))
        for i, v in enumerate(values.tolist())
    ]  # fmt: skip


def smoothing(trace: Trace) -> int:
    return int(np.clip(len(trace.z_scores) // 25, 10, 100))


def evidence_chart(trace: Trace, spans: tuple[Span, ...], characters: int) -> Chart:
    """A moving window's distance from chance, in standard deviations."""
    half, tokens = smoothing(trace) // 2, np.arange(len(trace.z_scores))
    first, last = np.maximum(tokens - half, 0), np.minimum(tokens + half, len(tokens))
    sums, counts = (np.concatenate([[0], np.cumsum(a)]) for a in (trace.z_scores, trace.scored))
    z = (sums[last] - sums[first]) / np.sqrt(np.maximum(counts[last] - counts[first], 1))
    # Each stretch keeps its peak, so that a short passage still shows in a book.
    shown = [part[z[part].argmax()] for part in np.array_split(tokens, min(_POINTS, len(tokens)))]
    low, high, scale = min(-3, int(z.min()) - 1), max(4, int(z.max()) + 1), WIDTH / characters
    return Chart(
        [(WIDTH * quarter / 4, f"{characters * quarter // 4:,}") for quarter in range(5)],
        [(_y(value, low, high), str(value)) for value in (low, 0, high)],
        _y(0, low, high),
        line=" ".join(f"{trace.starts[i] * scale:.1f},{_y(z[i], low, high)}" for i in shown),
        bands=[
            (round(s.start * scale, 1), max(round((s.end - s.start) * scale, 1), 2)) for s in spans
        ],
    )


def layer_chart(means: Floats) -> Chart:
    reach = max(0.1, float(np.ceil(np.abs(means - 0.5).max() * 20) / 20))
    low, high, depth = 0.5 - reach, 0.5 + reach, len(means)
    return Chart(
        [
            ((layer + 0.5) * WIDTH / depth, str(layer + 1))
            for layer in range(0, depth, -(-depth // 8))
        ],
        [(_y(value, low, high), f"{value:.2f}") for value in (low, 0.5, high)],
        HEIGHT / 2,
        bars=_bars(means, 0.5, low, high),
    )


def histogram_chart(counts: Ints) -> Chart:
    top = max(int(counts.max()), 1)
    return Chart(
        [(WIDTH * fifth / 5, f"{fifth / 5:g}") for fifth in range(6)],
        [(HEIGHT, "0"), (0, f"{top:,}")],
        _y(counts.mean(), 0, top),
        bars=_bars(counts.astype(np.float64), 0, 0, top),
    )


def rate_chart(passing: Bools, required: float | None) -> Chart:
    """The share that passes in each stretch of the judged documents."""
    stretches = np.array_split(passing, min(_STRETCHES, len(passing)))
    return Chart(
        [(WIDTH * quarter / 4, f"{len(passing) * quarter // 4:,}") for quarter in range(5)],
        [(_y(share, 0, 1), f"{share:.0%}") for share in (0, 0.5, 1)],
        None if required is None else _y(required, 0, 1),
        bars=_bars(np.array([stretch.mean() for stretch in stretches]), 0, 0, 1),
    )
