"""The reports of `wmk repetition`."""

from collections.abc import Sequence
from typing import Any, TextIO

from rich.text import Text

from wmk.detector import Finding, Summary
from wmk.reports.base import Report, for_display
from wmk.reports.escaping import inert_line
from wmk.reports.records import JsonLinesReport, JsonReport
from wmk.reports.terminal.console import PlainConsole, repetition_text
from wmk.reports.wording.result_wording import counted, place

COLUMNS = (
    "schema",
    "source",
    "line",
    "id",
    "index",
    "row",
    "tokens",
    "repetition",
    "error",
    "part",
)


class _TextReport(Report[list[Finding]]):
    def encode(self, findings: Sequence[Finding]) -> list[Finding]:
        return [for_display(f, self.run) for f in findings if f.error or f.result.repetition.hit]

    def write(self, piece: list[Finding], out: TextIO) -> None:
        for finding in piece:
            console, result = PlainConsole(out), finding.result
            console.print(Text(place(result), "bold"), soft_wrap=True)
            said = repetition_text(finding.document, result.repetition)
            console.print(inert_line(result.error) if result.error else said, end="\n\n")

    def close(self, summary: Summary, out: TextIO) -> None:
        if read := summary.documents - summary.errors:
            loops = summary.counts["repetition"]
            out.write(f"Repetition in {loops:,} of {counted(read, 'document')}.\n")


class _JsonReport(JsonReport):
    def totals(self, summary: Summary) -> dict[str, Any]:
        whole = summary.to_dict()
        return {name: whole[name] for name in ("documents", "repetition", "error")}


REPORTS: dict[str, type[Report[Any]]] = {
    "text": _TextReport,
    "json": _JsonReport,
    "jsonl": JsonLinesReport,
}
