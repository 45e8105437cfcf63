"""Results as JSON Lines, JSON or CSV, whole or with the fields that `--columns` picks."""

import csv
import io
from collections.abc import Sequence
from typing import Any, TextIO

from wmk.core.errors import WmkError
from wmk.detector import Finding, Result, Score, Summary
from wmk.reports.base import Report
from wmk.reports.escaping import spreadsheet_text, to_json, to_json_lines
from wmk.scoring.repetition.tracker import Repetition

_NAMES = (
    *Result.__struct_fields__,
    *(f"score.{name}" for name in Score.__struct_fields__),
    *(f"repetition.{name}" for name in Repetition.__struct_fields__),
)
_USUAL_COLUMNS = (
    *("source", "line", "id", "index", "row", "part", "group", "verdict", "p_value", "log10_p"),
    *("watermark", "tokens", "scored_tokens", "repetition.hit", "notes", "error", "power"),
    "tenant",
    "labels",
)


def parse_columns(given: Sequence[str]) -> tuple[str, ...]:
    names = [name.strip().lower() for listed in given for name in listed.split(",")]
    for name in names:
        if name not in _NAMES:
            raise WmkError(
                f"--columns has no field {name!r}; choose from "
                f"{', '.join(Result.__struct_fields__)}, or a part such as score.value"
            )
    return tuple(dict.fromkeys(names))


def _column_value(result: Result, name: str) -> Any:
    outer, _, inner = name.partition(".")
    value = getattr(result, outer)
    return getattr(value, inner) if inner and value is not None else value


class JsonLinesReport(Report[str]):
    def encode(self, findings: Sequence[Finding]) -> str:
        records: list[Any] = [finding.result for finding in self.listed(findings)]
        if columns := self.run.columns:
            records = [
                {name: _column_value(result, name) for name in columns} for result in records
            ]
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


def _cell(result: Result, name: str) -> Any:
    value = _column_value(result, name)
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
