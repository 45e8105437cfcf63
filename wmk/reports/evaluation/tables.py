"""Evaluations as tables and sentences, for the terminal and the page. Every string is inert."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TextIO

from rich import box, table

from wmk.evaluation.figures import Detection, Evaluation, Rate
from wmk.reports.escaping import inert_line
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.wording.summary_wording import PASSED_OVER

_LEFT_OUT = {
    **{str(reason): label for reason, label in PASSED_OVER.items()},
    "not_answers": "reasoning, tool calls and history, since only answers need be marked",
    "too_short": "texts with nothing to score",
}


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def title(evaluation: Evaluation) -> str:
    name, scheme = evaluation.watermark, evaluation.scheme
    return inert_line(name if name == scheme else f"{name} ({scheme})")


def _percent(rate: Rate, digits: int) -> str:
    return f"{rate.rate:.{digits}%} ({rate.low * 100:.{digits}f}-{rate.high * 100:.{digits}f})"


def _length(found: Detection) -> str:
    return str(found.tokens or "whole")


def _edit(found: Detection) -> str:
    return inert_line(f"{found.share:.0%} {found.edit}" if found.share else found.edit)


def comparison(evaluations: Sequence[Evaluation]) -> Table:
    """Each watermark under the score that `wmk detect` would use."""
    columns = []
    for evaluation in evaluations:
        score, cells = evaluation.score, {"score": evaluation.score}
        for rate in (
            m.by_alpha[evaluation.alpha] for m in evaluation.false_alarms if m.score == score
        ):
            cells["false alarms"] = f"{_percent(rate, 2)} of {rate.documents:,}"
        tenth = [found for found in evaluation.after_edits if found.share == 0.1]
        for found in (*evaluation.by_length, *tenth, *evaluation.edited):
            if found.score == score:
                label = _edit(found) if found.edit else _length(found)
                if found.tokens:
                    label += " tokens"
                cells[label] = f"{_percent(found.detected, 0)} of {found.detected.documents:,}"
        columns.append(cells)
    labels = dict.fromkeys(label for cells in sorted(columns, key=len)[::-1] for label in cells)
    rows = [[label, *(cells.get(label, "-") for cells in columns)] for label in labels]
    heading = f"Flagged at alpha {evaluations[0].alpha:g}, each watermark by itself"
    return Table(heading, ["", *map(title, evaluations)], rows)


def tables(evaluation: Evaluation) -> list[Table]:
    lead = f"Detected at alpha {evaluation.alpha:g}"
    detections = [
        _detections(f"{lead}, by length", "tokens", evaluation.by_length, _length),
        _detections(f"{lead}, after random edits", "edit", evaluation.after_edits, _edit),
        _detections(f"{lead}, in edited copies", "set", evaluation.edited, _edit),
    ]
    first = [_false_alarms(evaluation)] if evaluation.false_alarms else []
    return first + [own for own in detections if own.rows]


def _false_alarms(evaluation: Evaluation) -> Table:
    measured = evaluation.false_alarms
    rows = [
        [f"{level:g}", *(_percent(m.by_alpha[level], 2) for m in measured)]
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
        rows.append([name, f"{rates[0].documents:,}", *(_percent(rate, 0) for rate in rates)])
    return Table(heading, [first, "texts", *dict.fromkeys(entry.score for entry in found)], rows)


def other_keys_line(evaluation: Evaluation) -> str:
    if evaluation.worst_other_key is None:
        return "No unmarked text was given, so false alarms were not measured."
    return (
        f"{evaluation.shared_contexts:.1%} of contexts recur across the unmarked texts. The worst "
        f"of the other keys tried flagged {evaluation.worst_other_key.rate:.2%} at this alpha."
    )


def caveats(evaluation: Evaluation) -> list[str]:
    return _limits(evaluation) + _warnings(evaluation)


def _limits(evaluation: Evaluation) -> list[str]:
    """What was not read, and what was assumed."""
    lines = []
    for source in evaluation.sources:
        if source.is_cut_short:
            lines.append(
                f"Using the first {source.documents:,} documents of the {source.role} text; "
                "--max-documents raises that."
            )
        lines += [
            f"Passed over in the {source.role} text, {_LEFT_OUT[reason]}: {count:,}."
            for reason, count in source.passed_over.items()
        ]
    return list(map(inert_line, [*lines, *evaluation.assumptions]))


def _warnings(evaluation: Evaluation) -> list[str]:
    return [inert_line(f"Warning: {warning}") for warning in evaluation.warnings]


def all_caveats(evaluations: Sequence[Evaluation]) -> list[str]:
    if len(evaluations) == 1:
        return caveats(evaluations[0])
    return [f"{title(e)}: {line}" for e in evaluations for line in caveats(e)]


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
        console.print(f"Watermark {title(evaluation)}. Ranges are 95% confidence intervals.\n")
        for own in tables(evaluation):
            show(own)
        console.print(other_keys_line(evaluation), soft_wrap=True)
        for line in _limits(evaluation):
            console.print(line, soft_wrap=True)
        for line in _warnings(evaluation):
            console.print(line, style="yellow", soft_wrap=True)
        console.print()
    if len(evaluations) > 1:
        show(comparison(evaluations))
