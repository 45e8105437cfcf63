"""An evaluation as terminal tables."""

from collections.abc import Callable
from typing import TextIO

from rich import box
from rich.table import Table

from wmk.evaluation.figures import Detection, Evaluation, Rate
from wmk.reports.console import PlainConsole
from wmk.reports.escaping import inert_line


def _percent(rate: Rate, digits: int) -> str:
    return f"{rate.rate:.{digits}%} ({rate.low * 100:.{digits}f}-{rate.high * 100:.{digits}f})"


def _table(title: str, *columns: str) -> Table:
    return Table(
        *columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD
    )


def _detection_table(
    title: str, heading: str, found: list[Detection], label: Callable[[Detection], str]
) -> Table:
    table = _table(title, heading, "texts", *dict.fromkeys(entry.score for entry in found))
    for name in dict.fromkeys(map(label, found)):
        rates = [entry.detected for entry in found if label(entry) == name]
        table.add_row(name, f"{rates[0].documents:,}", *(_percent(rate, 0) for rate in rates))
    return table


def write_tables(evaluation: Evaluation, out: TextIO) -> None:
    console, measured = PlainConsole(out), evaluation.false_alarms
    console.print(
        f"Watermark {inert_line(evaluation.watermark)}. Ranges are 95% confidence intervals.\n"
    )
    documents = measured[0].by_alpha[evaluation.alpha].documents
    table = _table(
        f"False alarms on {documents:,} unmarked texts", "alpha", *(m.score for m in measured)
    )
    for level in measured[0].by_alpha:
        table.add_row(f"{level:g}", *(_percent(m.by_alpha[level], 2) for m in measured))
    wanted = (
        f"{m.alpha_for_target:g}" if m.alpha_for_target else "too few texts" for m in measured
    )
    table.add_row(f"that gives {evaluation.target_rate * 100:g}%", *wanted)
    console.print(table)
    if evaluation.by_length:
        title = f"Detected at alpha {evaluation.alpha:g}"
        console.print(
            _detection_table(
                f"{title}, by length",
                "tokens",
                evaluation.by_length,
                lambda d: str(d.tokens or "whole"),
            )
        )
        console.print(
            _detection_table(
                f"{title}, after edits",
                "edit",
                evaluation.after_edits,
                lambda d: f"{d.share:.0%} {d.edit}",
            )
        )
    console.print(
        f"{evaluation.shared_contexts:.1%} of contexts recur across the unmarked texts. The worst "
        f"of the other keys tried flagged {evaluation.worst_other_key.rate:.2%} at this alpha."
    )
    for warning in evaluation.warnings:
        console.print(f"Warning: {warning}", style="yellow")
