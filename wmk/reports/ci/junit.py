"""JUnit XML, with one test case for each document."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import IO, NamedTuple, TextIO
from xml.sax.saxutils import escape, quoteattr

from wmk.detector import Finding, Summary
from wmk.reports.base import Report, RunDescription
from wmk.reports.ci.breaches import breach_message, limit_lines, run_lines
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_line
from wmk.reports.wording import result_wording, summary_wording


class _Case(NamedTuple):
    name: str
    outcome: str | None
    rest: str  # the XML that follows the name

    @classmethod
    def of(cls, name: str, group: str, outcome: str | None, message: str, output: str) -> "_Case":
        child = f"<{outcome} message={quoteattr(message)}>{escape(message)}</{outcome}>"
        rest = (
            f" classname={quoteattr(group)}>{child if outcome else ''}"
            f"<system-out>{escape(output)}</system-out></testcase>\n"
        )
        return cls(name, outcome, rest)


class JunitReport(Report[list[_Case]]):
    def __init__(self, run: RunDescription) -> None:
        super().__init__(run)
        self._outcomes: Counter[str | None] = Counter()
        self._names: Counter[int] = Counter()

    @cached_property
    def _cases(self) -> IO[str]:
        """The counts come first in the file, so the cases wait on disk."""
        return tempfile.TemporaryFile("w+", encoding="utf-8")

    def encode(self, findings: Sequence[Finding]) -> list[_Case]:
        return list(map(self._case, self.listed(findings)))

    def _case(self, finding: Finding) -> _Case:
        result, gate = finding.result, self.run.gate
        conclusion, outcome, message = Conclusion.of(finding, self.run), None, ""
        if result.error:
            outcome, message = "error", inert_line(result.error)
        elif breaches := gate.breaches(finding):
            outcome, message = "failure", breach_message(breaches, conclusion)
        elif gate.expect and not gate.judges(finding):
            outcome, message = "skipped", inert_line(" ".join(conclusion.found))
            if not gate.covers(result.part):
                message = "Only answers are judged."
            elif not finding.long_enough:
                message = f"Too short to judge: {result.scored_tokens} scored tokens."
        verdict = f"{conclusion.verdict}; p-value {result_wording.p_value(result.log10_p)}"
        lines = [verdict, *limit_lines(conclusion), *conclusion.notes]
        output = "\n".join(map(inert_line, lines))
        group = inert_line(result.source or "wmk")
        return _Case.of(result_wording.place(result), group, outcome, message, output)

    def write(self, piece: list[_Case], out: TextIO) -> None:
        for name, outcome, rest in piece:
            self._outcomes[outcome] += 1
            self._names[hash(name)] += 1
            repeats = self._names[hash(name)]  # GitLab drops a case whose name it has seen
            unique = name if repeats == 1 else f"{name} #{repeats}"
            self._cases.write(f"<testcase name={quoteattr(unique)}{rest}")

    def close(self, summary: Summary, out: TextIO) -> None:
        counts = self._outcomes
        lines = summary_wording.count_lines(summary) + summary_wording.group_lines(summary)
        lines += (line for line, _ in run_lines(summary, self.run))
        if summary.exit_status and not (counts["failure"] or counts["error"]):
            # No one document is at fault, which must not look like a pass.
            why = summary_wording.gate_line(summary) if summary.documents else lines[0]
            outcome = "failure" if summary.documents else "error"
            self.write([_Case.of("gate", "wmk", outcome, why, lines[0])], out)
        totals = (
            f'name="wmk" tests="{counts.total()}" failures="{counts["failure"]}" '
            f'errors="{counts["error"]}" skipped="{counts["skipped"]}"'
        )
        out.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n<testsuite {totals}>\n'
        )
        with self._cases:
            self._cases.seek(0)
            shutil.copyfileobj(self._cases, out)
        text = escape("\n".join(lines))
        out.write(f"<system-out>{text}</system-out>\n</testsuite>\n</testsuites>\n")
