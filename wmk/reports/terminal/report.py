"""The terminal view: one document in full, or many as a table with a summary."""

from collections.abc import Sequence
from typing import NamedTuple, TextIO

from rich.style import Style

from wmk.detector import Finding, Summary, has_low_power
from wmk.reports.base import Report
from wmk.reports.escaping import inert_line
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.terminal.document import STYLES, other_notes, show_in_full
from wmk.reports.wording import keyless_wording, result_wording, summary_wording

_ROW = "{:<12}  {:>9}  {:>7}  {:<16}  {}"


class _Rows(NamedTuple):
    text: str
    findings: Sequence[Finding]  # those that may be shown in full


class TerminalReport(Report[_Rows]):
    _first: _Rows | None = None  # held until it is known whether more documents follow
    _in_table = False

    def encode(self, findings: Sequence[Finding]) -> _Rows:
        listed = self.listed(findings)
        if self.run.setup.settings.trace:
            return _Rows("", listed)
        alone = len(findings) == 1 and not self.run.quiet
        return _Rows("".join(map(self._row, listed)), listed if alone else ())

    def _row(self, finding: Finding) -> str:
        """As plain text, since a rich table would hold every row."""
        result, gate = finding.result, self.run.gate
        breaches = gate.breaches(finding)
        remarks = {
            "breaks the gate": breaches,
            "in the baseline": not breaches and gate.broken_rules(finding),
            "not judged": result.score and not gate.judges(finding),
            "too short or too predictable to rule a mark out": has_low_power(result),
            **dict.fromkeys(keyless_wording.remarks(result), True),
            "repetition": result.repetition.hit,
            "possible tampering": result.tampering,
            "reformatted": result.reformatting,
            result_wording.counted(len(result.spans), "passage"): result.spans,
            inert_line(result.error): result.error,
            **{inert_line(note): True for note in other_notes(finding)},
        }
        listed = ", ".join(remark for remark, applies in remarks.items() if applies)
        verdict = f"{result.verdict.replace('_', ' '):<12}"
        row = _ROW.format(
            Style.parse(STYLES[result.verdict]).render(verdict) if self.run.colour else verdict,
            result_wording.p_value(result.log10_p),
            f"{result.scored_tokens:,}",
            inert_line(
                "one of several" if result.ambiguous_with else result_wording.label(result) or "-"
            ),
            result_wording.place(result) + (listed and f"  [{listed}]"),
        )
        return row + "\n"

    def write(self, piece: _Rows, out: TextIO) -> None:
        if self.run.setup.settings.trace:
            for finding in piece.findings:
                show_in_full(PlainConsole(out), self.run, self.for_display(finding))
        elif piece.findings and not (self._first or self._in_table):
            self._first = piece
        elif piece.text:
            self.catch_up(out)
            self._write_rows(piece.text, out)

    def catch_up(self, out: TextIO) -> None:
        if self._first:
            self._write_rows(self._first.text, out)
            self._first = None

    def _write_rows(self, rows: str, out: TextIO) -> None:
        if not self._in_table:
            heading = _ROW.format("verdict", "p-value", "scored", "watermark", "document")
            PlainConsole(out).print(heading, style="bold", soft_wrap=True)
            self._in_table = True
        out.write(rows)

    def close(self, summary: Summary, out: TextIO) -> None:
        console, lines = PlainConsole(out), summary_wording.caveat_lines(summary)
        if self._first and not self._first.findings[0].result.error:  # that is on stderr already
            show_in_full(console, self.run, self.for_display(self._first.findings[0]))
        if summary.documents > 1 or self._in_table or self.run.quiet or summary.grouped:
            named = () if self.run.setup.is_keyless else self.run.setup.tried
            tried = [f"Tried {line}" for line in result_wording.tried_lines(named)]
            counts = summary_wording.count_lines(summary)
            lines = counts + summary_wording.group_lines(summary) + tried + lines
        if lines:
            console.print("\n" + "\n".join(lines), soft_wrap=True)
        if summary.gate.is_set and summary.documents:
            style = "bold red" if summary.exit_status else "bold green"
            console.print(summary_wording.gate_line(summary), style=style, soft_wrap=True)
