"""One self-contained page, with no script and nothing to fetch."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np

from wmk.core.arrays import Ints
from wmk.detector import Finding, Summary, has_only_other_evidence
from wmk.inputs.places import Places
from wmk.reports.base import Report, RunDescription, for_display
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_text
from wmk.reports.html import charts
from wmk.reports.shading import LINE_END, ShadedRun, shaded_runs
from wmk.reports.templates import render
from wmk.reports.wording.result_wording import lines_phrase

# For each kind of row, so that thousands of negatives cannot crowd out a detection.
_TABLE_ROWS = 500
_SHOWN_IN_FULL = 25
_BINS = 20


class _Row(NamedTuple):
    conclusion: Conclusion
    kind: str  # "breach", "other_evidence", or else the verdict
    is_judged: bool
    section: dict[str, Any] | None


class _Piece(NamedTuple):
    rows: list[_Row]
    histogram: Ints
    along: bytes  # for each document: 0 if unjudged, 2 if it counts towards the rate, or else 1


def _numbered(finding: Finding) -> Iterator[tuple[str, ShadedRun, str]]:
    """Each run with its margin's label and its text. A Word file or a PDF has no lines to count."""
    text, places, last = finding.document.text or "", Places(finding.document), ""
    line_starts = [0, *(found.end() for found in LINE_END.finditer(text))]
    for run in shaded_runs(finding):
        shown, label = inert_text(text[run.start : run.end]), last
        if shown.strip() and finding.document.container:
            page, paragraph = places.page_and_paragraph(run.start, run.end)
            label = f"page {page:,}" if page else f"\u00b6 {paragraph:,}"
        elif shown.strip():
            label = f"{bisect_right(line_starts, run.start):,}"
        if run.tampered:
            dotted = ("\u00b7" if unicodedata.category(c) in ("Cf", "Mn") else c for c in shown)
            shown = "".join(dotted).replace("\n", "\u00b6\n")
        yield label * (label != last), run, shown
        last = label


class HtmlReport(Report[_Piece]):
    def __init__(self, run: RunDescription) -> None:
        super().__init__(run)
        self._rows: list[_Row] = []
        self._histogram = np.zeros(_BINS, np.int64)
        self._along = bytearray()
        self._seen: Counter[str] = Counter()

    def encode(self, findings: Sequence[Finding]) -> _Piece:
        gate, rows, along = self.run.gate, [], bytearray()
        seen: Counter[str] = Counter()
        for finding in findings:
            result, is_judged = finding.result, gate.judges(finding)
            kind: str = "other_evidence" if has_only_other_evidence(result) else result.verdict
            kind = "breach" if gate.breaches(finding) else kind
            seen[kind] += 1
            if seen[kind] <= _TABLE_ROWS:
                section = self._section(finding) if seen[kind] <= _SHOWN_IN_FULL else None
                rows.append(_Row(Conclusion.of(finding, self.run), kind, is_judged, section))
            if gate.covers(result.part):
                passes = (result.verdict == "detected") != (gate.expect == "unwatermarked")
                along.append(is_judged * (1 + passes))
        p_values = [f.result.p_value for f in findings if f.result.p_value is not None]
        return _Piece(rows, np.histogram(p_values, _BINS, (0, 1))[0], bytes(along))

    def write(self, piece: _Piece, out: TextIO) -> None:
        self._histogram += piece.histogram
        self._along += piece.along
        for row in piece.rows:
            self._seen[row.kind] += 1
            if self._seen[row.kind] <= _TABLE_ROWS:
                in_full = self._seen[row.kind] <= _SHOWN_IN_FULL
                self._rows.append(row if in_full else row._replace(section=None))

    def _section(self, finding: Finding) -> dict[str, Any]:
        finding = for_display(finding, self.run)
        trace, text, loop = finding.trace, finding.document.text or "", finding.result.repetition
        section: dict[str, Any] = {
            "loop_lines": loop.end and lines_phrase(text, loop.start or 0, loop.end),
            "runs": list(_numbered(finding)),
            "characters": len(text),
        }
        if trace and trace.scored.any():
            placed = [own.span for own in finding.locations if not own.is_diffuse]
            section["evidence"] = charts.evidence_chart(trace, placed, len(text))
            if trace.layer_means is not None:
                section["layers"] = charts.layer_chart(trace.layer_means)
        return section

    def close(self, summary: Summary, out: TextIO) -> None:
        gate, watch, run = summary.gate, summary.watch, self.run
        urgent = {"error", "breach", "other_evidence"}
        if not gate.expect and 2 * summary.verdicts["detected"] <= summary.documents:
            urgent.add("detected")
        # The rarer kind goes first, so that one row cannot be lost under hundreds of another.
        sizes = Counter(row.kind for row in self._rows)
        rows = sorted(self._rows, key=lambda r: (r.kind not in urgent, sizes[r.kind], r.kind))
        required = (gate.required_rate or None) if gate.expect else None
        along, chart = np.frombuffer(self._along, np.uint8), None
        if np.count_nonzero(along) > 1 and run.setup.settings.trace:  # pools have no order
            mark = required or (watch.whole.reference_rate if watch else None)
            alarms = [alarm.raised.judged for alarm in watch.alarms] if watch else []
            chart = charts.rate_chart(along > 0, along == 2, mark, alarms)
        batch = BatchConclusion.of(summary, run)
        page = render(
            "html/page.html",
            summary=summary,
            tried=run.setup.tried,
            batch=batch,
            rows=[row._replace(conclusion=row.conclusion.within(batch)) for row in rows],
            urgent=sum(row.kind in urgent for row in rows),
            histogram=self._histogram.any() and charts.histogram_chart(self._histogram),
            along=chart,
            required=required,
        )
        out.write(page)
