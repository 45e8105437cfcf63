"""Evaluations as tables, for the terminal and the page. Every string is inert."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TextIO

from rich import box, table

from wmk.detector import group_name
from wmk.evaluation.figures import Cost, Detection, Evaluation, Rate
from wmk.reports.escaping import inert_line
from wmk.reports.evaluation import sentences
from wmk.reports.evaluation.sentences import area, differences, percent, title
from wmk.reports.terminal.console import PlainConsole

_LONG = f"{sentences.CODE_OF_PRACTICE_TOKENS} tokens"


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def _share(rate: Rate, digits: int = 0) -> str:
    low, high = (percent(bound, digits).removesuffix("%") for bound in (rate.low, rate.high))
    return f"{percent(rate.rate, digits)} ({low}-{high})"


def _share_of(rate: Rate | None, digits: int = 0) -> str:
    return f"{_share(rate, digits)} of {rate.documents:,}" if rate else "-"


def _length(found: Detection) -> str:
    return f"{found.tokens} tokens" if found.tokens else "whole"


def _edit(found: Detection) -> str:
    return inert_line(f"{found.share:.0%} {found.edit}" if found.share else found.edit)


def comparison(evaluations: Sequence[Evaluation]) -> Table:
    """Each watermark's strength under the score that `wmk detect` would use, and its cost."""
    columns = []
    for evaluation in evaluations:
        score, cells = evaluation.score, {"score": evaluation.score}
        for own in evaluation.false_alarms:
            if own.score == score:
                cells["false alarms"] = _share_of(own.by_alpha[evaluation.alpha], 2)
        some = [found for found in evaluation.after_edits if found.share in (0, 0.1)]
        for found in (*evaluation.by_length, *some, *evaluation.edited):
            if found.score == score:
                if not (found.edit or found.tokens):
                    cells.setdefault(_LONG, "no text so long")
                cells[_edit(found) if found.edit else _length(found)] = _share_of(found.detected)
        if evaluation.auc is not None:
            cells["AUC"] = area(evaluation.auc)
        for words, both in differences(evaluation.cost):
            shown = f"{words.show(both.marked)} against {words.show(both.control)}"
            cells[words.label] = f"{shown}, real" if both.real else shown
        columns.append(cells)
    labels = dict.fromkeys(label for cells in sorted(columns, key=len)[::-1] for label in cells)
    rows = [[label, *(cells.get(label, "-") for cells in columns)] for label in labels]
    heading = f"Flagged at alpha {evaluations[0].alpha:g}, each watermark by itself"
    if any(evaluation.cost for evaluation in evaluations):
        heading += "; then marked replies against the control's"
    return Table(heading, ["", *map(title, evaluations)], rows)


def tables(evaluation: Evaluation) -> list[Table]:
    lead = f"Detected at alpha {evaluation.alpha:g}"
    every = [
        _false_alarms(evaluation) if evaluation.false_alarms else None,
        _detections(f"{lead}, by length", "length", evaluation.by_length, _length),
        _groups(evaluation),
        _detections(f"{lead}, after wmk's edits", "edit", evaluation.after_edits, _edit),
        _detections(f"{lead}, in edited copies", "set", evaluation.edited, _edit),
        _cost(evaluation.cost) if evaluation.cost else None,
    ]
    return [own for own in every if own and own.rows]


def _false_alarms(evaluation: Evaluation) -> Table:
    measured = evaluation.false_alarms
    rows = [
        [f"{level:g}", *(_share(m.by_alpha[level], 2) for m in measured)]
        for level in measured[0].by_alpha
    ]
    wanted = (
        f"{m.alpha_for_target:g}" if m.alpha_for_target else "too few texts" for m in measured
    )
    rows.append([f"that gives {evaluation.target_rate * 100:g}%", *wanted])
    documents = measured[0].by_alpha[evaluation.alpha].documents
    heading = f"False alarms on {documents:,} unmarked texts"
    return Table(heading, ["alpha", *(m.score for m in measured)], rows)


def _detections(
    heading: str, first: str, found: list[Detection], label: Callable[[Detection], str]
) -> Table:
    rows = []
    for name in dict.fromkeys(map(label, found)):
        rates = [entry.detected for entry in found if label(entry) == name]
        rows.append([name, f"{rates[0].documents:,}", *map(_share, rates)])
    return Table(heading, [first, "texts", *dict.fromkeys(entry.score for entry in found)], rows)


def _groups(evaluation: Evaluation) -> Table:
    rows = [
        [
            inert_line(group_name(own.group)),
            *(_share_of(own.detected), _share_of(own.false_alarms, 2)),
            "-" if own.auc is None else area(own.auc),
        ]
        for own in evaluation.groups
    ]
    heading = f"Whole texts by group, under {evaluation.score} at alpha {evaluation.alpha:g}"
    return Table(heading, ["group", "detected", "false alarms", "AUC"], rows)


def _cost(cost: Cost) -> Table:
    rows = []
    for words, both in differences(cost):
        interval = "too few prompts"
        if both.low is not None and both.high is not None:
            interval = f"{words.show(both.low)} to {words.show(both.high)}"
        figures = map(words.show, (both.marked, both.control))
        rows.append([words.label, f"{both.prompts:,}", *figures, interval])
    heading = f"Cost, from {cost.replies:,} marked replies and as many of the control's"
    columns = ["measure", "prompts", "marked", "control"]
    return Table(heading, [*columns, f"difference, {1 - cost.level:.0%} interval"], rows)


def write_tables(evaluations: Sequence[Evaluation], out: TextIO) -> None:
    console = PlainConsole(out)

    def show(own: Table) -> None:
        columns = (table.Column(name, overflow="fold") for name in own.columns)
        drawn = table.Table(*columns, box=box.SIMPLE_HEAD)
        for row in own.rows:
            drawn.add_row(*row)
        console.print(own.title, style="bold")
        console.print(drawn)

    for evaluation in evaluations:
        console.print(f"Watermark {title(evaluation)}. Brackets are 95% confidence intervals.\n")
        for own in tables(evaluation):
            show(own)
        for line in (*sentences.findings(evaluation), *sentences.limits(evaluation)):
            console.print(line, soft_wrap=True)
        for line in sentences.warnings(evaluation):
            console.print(line, style="yellow", soft_wrap=True)
        console.print()
    if len(evaluations) > 1:
        show(comparison(evaluations))
