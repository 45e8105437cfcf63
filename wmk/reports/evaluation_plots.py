"""An evaluation as PNG plots. Needs the plots extra."""

from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wmk.evaluation.figures import Curve, Evaluation

# Okabe and Ito's colours, each with a marker, so that no reader needs the colour.
_STYLES = (("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#000000", "D"))


def _plot(
    path: Path,
    curves: list[Curve],
    title: str,
    x: str,
    y: str,
    *,
    chance: bool,
    log_y: bool = False,
) -> Path:
    figure = Figure((6, 4.2), layout="constrained")
    axes: Axes = figure.subplots()
    for curve, (colour, marker) in zip(curves, cycle(_STYLES)):
        shown = [
            (a, b) for a, b in zip(curve.x, curve.y, strict=True) if a > 0 and (b > 0 or not log_y)
        ]
        axes.plot(
            [a for a, _ in shown],
            [b for _, b in shown],
            color=colour,
            marker=marker,
            ms=4,
            label=curve.score,
        )
    if chance:
        grid = [10 ** (-step / 10) for step in range(41)]
        axes.plot(grid, grid, "--", color="grey", label="chance")
    axes.set(title=title, xlabel=x, ylabel=y, xscale="log", yscale="log" if log_y else "linear")
    if not chance:
        axes.set_xticks(curves[0].x, [f"{length:g}" for length in curves[0].x])
        axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)
    return path


def write_plots(evaluation: Evaluation, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    alarms, found = "false-alarm rate", "detection rate"
    title = "P-value calibration on unmarked text"
    written = [
        _plot(
            folder / "calibration.png",
            evaluation.calibration,
            title,
            "alpha",
            alarms,
            chance=True,
            log_y=True,
        )
    ]
    if evaluation.roc:
        title = f"ROC on the first {evaluation.roc_tokens} tokens"
        written.append(_plot(folder / "roc.png", evaluation.roc, title, alarms, found, chance=True))
    power: dict[str, Curve] = {}
    for entry in evaluation.by_length:
        if entry.tokens:
            curve = power.setdefault(entry.score, Curve(entry.score, [], []))
            curve.x.append(entry.tokens)
            curve.y.append(entry.detected.rate)
    if power:
        title = f"Power by length, at alpha {evaluation.alpha:g}"
        written.append(
            _plot(folder / "power.png", list(power.values()), title, "tokens", found, chance=False)
        )
    return written
