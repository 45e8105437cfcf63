"""One self-contained page, with no script and nothing to fetch."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np

from wmk.core.arrays import Ints
from wmk.detector import Finding, Summary
from wmk.reports.base import Report, RunDescription, for_display
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_text
from wmk.reports.html import charts
from wmk.reports.shading import Run, shaded_runs, shown_range
from wmk.reports.templates import render
from wmk.reports.wording import result_wording, summary_wording
from wmk.reports.wording.positions import lines_phrase

# For breaches and for each verdict, so that thousands of negatives cannot crowd out a detection.
_TABLE_ROWS = 500
_SHOWN_IN_FULL = 25
_BINS = 20


class _Row(NamedTuple):
    conclusion: Conclusion
    kind: str  # "breach", or else the verdict
    section: dict[str, Any] | None


class _Piece(NamedTuple):
    rows: list[_Row]
    histogram: Ints
    passing: bytes  # for each judged document: whether it is as expected, or else is detected


def _visible(run: Run) -> str:
    text = inert_text(run.text)
    if not run.tampered:
        return text
    hidden = "".join("\u00b7" if unicodedata.category(c) in ("Cf", "Mn") else c for c in text)
    return hidden.replace("\n", "\u00b6\n")


class HtmlReport(Report[_Piece]):
    def __init__(self, run: RunDescription) -> None:
        super().__init__(run)
        self._rows: list[_Row] = []
        self._histogram = np.zeros(_BINS, np.int64)
        self._passing = bytearray()
        self._seen: Counter[str] = Counter()

    def encode(self, findings: Sequence[Finding]) -> _Piece:
        gate, rows, passing = self.run.gate, [], bytearray()
        seen: Counter[str] = Counter()
        for finding in findings:
            result, breaches = finding.result, gate.breaches(finding)
            kind = "breach" if breaches else result.verdict
            seen[kind] += 1
            if seen[kind] <= _TABLE_ROWS:
                in_full = seen[kind] <= _SHOWN_IN_FULL
                section = self._section(finding) if in_full else None
                rows.append(_Row(Conclusion.of(finding, self.run), kind, section))
            if gate.judges(finding):
                passing.append((result.verdict == "detected") != (gate.expect == "unwatermarked"))
        p_values = [f.result.p_value for f in findings if f.result.p_value is not None]
        return _Piece(rows, np.histogram(p_values, _BINS, (0, 1))[0], bytes(passing))

    def write(self, piece: _Piece, out: TextIO) -> None:
        self._histogram += piece.histogram
        self._passing += piece.passing
        for row in piece.rows:
            self._seen[row.kind] += 1
            if self._seen[row.kind] <= _TABLE_ROWS:
                in_full = self._seen[row.kind] <= _SHOWN_IN_FULL
                self._rows.append(row if in_full else row._replace(section=None))

    def _section(self, finding: Finding) -> dict[str, Any]:
        finding = for_display(finding, self.run)
        result, trace, text = finding.result, finding.trace, finding.document.text or ""
        loop = result.repetition
        section: dict[str, Any] = {
            "loop": loop.hit and result_wording.repetition_sentence(loop),
            "loop_lines": loop.end and lines_phrase(text, loop.start or 0, loop.end),
            "runs": [(run, _visible(run)) for run in shaded_runs(finding)],
            "shown": shown_range(finding),
            "characters": len(text),
            "evidence": None,
            "layers": None,
        }
        if trace and trace.scored.any():
            placed = tuple(own.span for own in finding.locations if not own.is_diffuse)
            section["evidence"] = charts.evidence_chart(trace, placed, len(text))
            section["window"] = charts.smoothing(trace)
            if trace.layer_means is not None:
                section["layers"] = charts.layer_chart(trace.layer_means)
        return section

    def close(self, summary: Summary, out: TextIO) -> None:
        rows = sorted(self._rows, key=lambda row: row.kind != "breach")
        required = (summary.gate.required_rate or None) if summary.gate.expect else None
        groups, _ = summary_wording.shown_groups(summary)
        passing = np.frombuffer(self._passing, np.bool_)
        page = render(
            "html/page.html",
            charts=charts,
            summary=summary,
            tried=self.run.setup.tried,
            rows=rows,
            batch=BatchConclusion.of(summary, self.run),
            sections=[
                (own.within(summary, self.run), section) for own, _, section in rows if section
            ],
            histogram=charts.histogram_chart(self._histogram),
            along=charts.rate_chart(passing, required) if len(passing) > 1 else None,
            groups=groups,
            required=required,
        )
        out.write(page)
