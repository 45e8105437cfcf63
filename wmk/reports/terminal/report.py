"""The terminal view: one document in full, or many as a table with a summary."""

from collections.abc import Sequence
from typing import NamedTuple, TextIO

from rich.style import Style

from wmk.detector import Finding, Summary, group_name
from wmk.reports.base import Report
from wmk.reports.conclusion import other_evidence
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_line
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.terminal.document import STYLES, limit_lines, show_in_full
from wmk.reports.wording import result_wording, summary_wording

_ROW = "{:<12}  {:>9}  {:>7}  {:<16}  {}{}"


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
        conclusion = Conclusion.of(finding, self.run)
        # A row is printed before it is known whether the breaches are more than the gate allows.
        breach = "breaks the gate" if gate.required_rate == 1 else "a breach"
        remarks = [
            breach if gate.breaches(finding) else "",
            "not judged" if result.score and not gate.judges(finding) else "",
            "repetition" if result.repetition.hit else "",
            *other_evidence.tags(result),
            *(limit.tag for limit in conclusion.limits),
            *conclusion.notes,
        ]
        listed = inert_line("; ".join(remark.removesuffix(".") for remark in remarks if remark))
        verdict = f"{result.verdict.replace('_', ' '):<12}"
        row = _ROW.format(
            Style.parse(STYLES[result.verdict]).render(verdict) if self.run.colour else verdict,
            result_wording.p_value(result.log10_p),
            f"{result.scored_tokens:,}",
            inert_line(result_wording.label(result) or "-"),
            self._group_cell(inert_line(group_name(result.group))),
            result_wording.place(result) + (listed and f"  [{listed}]"),
        )
        return row + "\n"

    def _group_cell(self, name: str) -> str:
        return f"{name:<16}  " if self.run.read_options.group_by else ""

    def write(self, piece: _Rows, out: TextIO) -> None:
        if self.run.setup.settings.trace:
            for finding in piece.findings:
                show_in_full(PlainConsole(out), self.run, finding, Conclusion.of(finding, self.run))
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
            group = self._group_cell("group")
            heading = _ROW.format("verdict", "p-value", "scored", "watermark", group, "document")
            PlainConsole(out).print(heading, style="bold", soft_wrap=True)
            self._in_table = True
        out.write(rows)

    def close(self, summary: Summary, out: TextIO) -> None:
        console, run = PlainConsole(out), self.run
        batch = BatchConclusion.of(summary, run)
        lines = summary_wording.passed_over_lines(summary.passed_over)
        finding = self._first.findings[0] if self._first else None
        if finding and (finding.result.labels or not finding.error):  # an error is on stderr
            show_in_full(console, run, finding, Conclusion.of(finding, run).within(batch))
        else:
            lines += limit_lines(batch.of_run if run.setup.settings.trace else batch.limits)
        if summary.documents > 1 or self._in_table or run.quiet or summary.grouped or summary.watch:
            named = () if run.setup.is_keyless else run.setup.tried
            lines = [
                *([] if summary.pooled_alone else [f"{batch.heading}."]),
                *summary_wording.count_lines(summary),
                *summary_wording.group_lines(summary),
                *(f"Tried {line}" for line in result_wording.tried_lines(named)),
                *lines,
            ]
        if lines:
            console.paragraph("\n" + "\n".join(lines))
        if summary.gate.is_set and not summary.is_empty:
            style = "bold red" if summary.exit_status else "bold green"
            console.print(summary_wording.gate_line(summary), style=style, soft_wrap=True)
