"""Evaluations as plots, with their 95% intervals. Needs the plots extra."""

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wmk.evaluation.figures import Curve, Detection, Evaluation
from wmk.reports.escaping import inert_line
from wmk.reports.evaluation.sentences import title

# Okabe and Ito's colours, each with a marker, so that no reader needs the colour.
_STYLES = (
    *(("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#000000", "D")),
    *(("#CC79A7", "v"), ("#E69F00", "P"), ("#56B4E9", "X")),
)
_ALARMS, _FOUND = "false-alarm rate", "detection rate"
_LONGEST_NAME = 48
_INCHES, _LINE = (4, 4.6), 38  # so narrow that its words can be read on a phone

_Series = list[tuple[str, Curve]]  # with each one's label


def plots(evaluations: Sequence[Evaluation], form: str) -> dict[str, bytes]:
    """By name. Of one watermark every score is drawn, and of several, each one's own."""
    # Names are the user's, so a dollar sign is no formula; and in an SVG, text stays text.
    with matplotlib.rc_context(
        {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "wmk"}
    ):
        return {name: _saved(axes, evaluations, form) for name, axes in _drawn(evaluations)}


def write_plots(evaluations: Sequence[Evaluation], folder: Path, form: str) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / f"{name}.{form}": image for name, image in plots(evaluations, form).items()}
    for path, image in files.items():
        path.write_bytes(image)
    return list(files)


def _drawn(evaluations: Sequence[Evaluation]) -> Iterator[tuple[str, Axes]]:
    def series(curves_of: Callable[[Evaluation], list[Curve]]) -> _Series:
        if len(evaluations) == 1:
            return [(f"{c.score}, {_count(c)} texts", c) for c in curves_of(evaluations[0])]
        return [
            (fill(f"{title(e)[:_LONGEST_NAME]}, {c.score}, {_count(c)} texts", _LINE), c)
            for e in evaluations
            for c in curves_of(e)
            if c.score == e.score
        ]

    first = evaluations[0]
    at_alpha = f"at alpha {first.alpha:g}"
    if found := series(lambda e: e.calibration):
        axes = _lines(found, "P-value calibration on unmarked text", "alpha", _ALARMS)
        axes.set(yscale="log", ylim=(1e-4, 1))
        axes.yaxis.set_major_formatter("{x:g}")
        yield "calibration", _with_chance(axes)
    if found := series(lambda e: e.roc):
        heading = f"ROC on the first {first.roc_tokens} tokens"
        yield "roc", _with_chance(_lines(found, heading, _ALARMS, _FOUND))
    if found := series(lambda e: _curves(e.by_length, lambda d: d.tokens)):
        axes = _lines(found, f"Power by length, {at_alpha}", "tokens", _FOUND)
        axes.set_xticks(sorted({x for _, curve in found for x in curve.x}))
        yield "power", axes
    names = list(dict.fromkeys(d.edit for e in evaluations for d in e.edited))
    if found := series(lambda e: _curves(e.edited, lambda d: names.index(d.edit))):
        yield "edited", _dots(found, f"Power on edited copies, {at_alpha}", names)


def _count(curve: Curve) -> str:
    fewest, most = min(curve.documents), max(curve.documents)
    return f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"


def _curves(found: list[Detection], place: Callable[[Detection], int | None]) -> list[Curve]:
    curves = []
    for score in dict.fromkeys(entry.score for entry in found):
        own = {x: d.detected for d in found if d.score == score and (x := place(d)) is not None}
        if own:
            curves.append(Curve.of(score, list(map(float, own)), list(own.values())))
    return curves


def _axes(heading: str, x: str, y: str) -> Axes:
    axes: Axes = Figure(_INCHES, layout="constrained").subplots()
    axes.set(label=heading, xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return axes


def _lines(series: _Series, heading: str, x: str, y: str) -> Axes:
    axes = _axes(heading, x, y)
    for (label, curve), (colour, marker) in zip(series, cycle(_STYLES)):
        points = np.array([curve.x, curve.y, curve.low, curve.high])
        across, rates, low, high = points[:, points[0] > 0]
        # A rate of 0 has no place on a log scale, though its interval has.
        rates = np.where((rates == 0) & (y == _ALARMS), np.nan, rates)
        axes.plot(across, rates, color=colour, marker=marker, ms=4, label=label)
        axes.fill_between(across, low, high, color=colour, alpha=0.13, linewidth=0)
    axes.set(xscale="log", ylim=(1e-4, 1.02))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    return axes


def _with_chance(axes: Axes) -> Axes:
    grid = np.geomspace(1e-4, 1, 41)
    axes.plot(grid, grid, "--", color="grey", label="chance")
    return axes


def _dots(series: _Series, heading: str, names: Sequence[str | None]) -> Axes:
    axes = _axes(heading, _FOUND, "")
    for number, ((label, curve), (colour, marker)) in enumerate(zip(series, cycle(_STYLES))):
        places = np.array(curve.x) + 0.5 * ((number + 0.5) / len(series) - 0.5)
        reach = np.abs(np.array([curve.low, curve.high]) - curve.y)
        axes.errorbar(curve.y, places, xerr=reach, fmt=marker, color=colour, capsize=3, label=label)
    axes.set_yticks(range(len(names)), [fill(inert_line(n)[:_LONGEST_NAME], 16) for n in names])
    axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5))
    return axes


def _saved(axes: Axes, evaluations: Sequence[Evaluation], form: str) -> bytes:
    figure, image = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    named = f"{title(evaluations[0])[:_LONGEST_NAME]}, with" if len(evaluations) == 1 else "With"
    figure.suptitle(f"{axes.get_label()}\n{fill(f'{named} 95% intervals', _LINE)}", size=11)
    figure.legend(loc="outside lower center", frameon=False)
    figure.savefig(image, format=form, dpi=200, metadata={"Date": None} if form == "svg" else None)
    return image.getvalue()
