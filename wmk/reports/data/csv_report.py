"""Results as a table for a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from typing import Any, TextIO

from wmk.detector import Finding, Result, Summary
from wmk.reports.base import Report
from wmk.reports.data.columns import column_value
from wmk.reports.escaping import spreadsheet_text, to_json

_USUAL_COLUMNS = (
    *("source", "line", "id", "index", "row", "part", "group", "verdict", "p_value", "log10_p"),
    *("watermark", "tokens", "scored_tokens", "repetition.hit", "notes", "error", "power"),
    "tenant",
    "labels",
)


def _cell(result: Result, name: str) -> Any:
    value = column_value(result, name)
    if value is None or type(value) in (int, float):
        return value
    if name == "notes":
        value = " ".join(value)
    return spreadsheet_text(value if isinstance(value, str) else to_json(value))


class CsvReport(Report[str]):
    _opened = False

    @property
    def _columns(self) -> Sequence[str]:
        keyless = ("reason", "detectors") if self.run.setup.is_keyless else ()
        return self.run.columns or (*_USUAL_COLUMNS, *keyless)

    def encode(self, findings: Sequence[Finding]) -> str:
        rows = io.StringIO()
        # All text is quoted, since some spreadsheets also split cells at a bare semicolon.
        csv.writer(rows, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
            [_cell(finding.result, name) for name in self._columns]
            for finding in self.listed(findings)
        )
        return rows.getvalue()

    def write(self, piece: str, out: TextIO) -> None:
        if not self._opened:
            out.write(",".join(self._columns) + "\n")
            self._opened = True
        out.write(piece)

    def close(self, summary: Summary, out: TextIO) -> None:
        self.write("", out)
