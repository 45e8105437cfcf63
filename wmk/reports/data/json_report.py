"""Results as JSON Lines, or as one JSON object with a summary."""

from collections.abc import Sequence
from typing import Any, TextIO

from wmk.detector import Finding, Summary
from wmk.reports.base import Report
from wmk.reports.data.columns import column_value
from wmk.reports.escaping import to_json, to_json_lines


class JsonLinesReport(Report[str]):
    def encode(self, findings: Sequence[Finding]) -> str:
        records: list[Any] = [finding.result for finding in self.listed(findings)]
        if columns := self.run.columns:
            records = [{name: column_value(result, name) for name in columns} for result in records]
        return to_json_lines(records)

    def write(self, piece: str, out: TextIO) -> None:
        out.write(piece)

    def close(self, summary: Summary, out: TextIO) -> None:
        """The records are all there is."""


class JsonReport(JsonLinesReport):
    _opened = False

    def encode(self, findings: Sequence[Finding]) -> str:
        return super().encode(findings).removesuffix("\n").replace("\n", ",\n")

    def write(self, piece: str, out: TextIO) -> None:
        if piece:
            out.write((",\n" if self._opened else '{"results": [\n') + piece)
            self._opened = True

    def close(self, summary: Summary, out: TextIO) -> None:
        opening = "" if self._opened else '{"results": ['
        out.write(f'{opening}\n], "summary": {to_json(self.totals(summary))}}}\n')

    def totals(self, summary: Summary) -> dict[str, Any]:
        return summary.to_dict()
