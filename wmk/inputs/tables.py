"""Records from CSV, TSV and Parquet."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from wmk.core.errors import WmkError, first_line, require_extra
from wmk.inputs import limits
from wmk.inputs.record import Record
from wmk.inputs.shapes import KNOWN_FIELDS, TEXT_FIELDS, no_text_error
from wmk.inputs.text_source import TextSource

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 20
_PARQUET_ROWS = 256


def _column(name: str) -> str:
    return "_".join(name.lower().split())


def _find_header(head: str, wanted: set[str]) -> tuple[int, str] | None:
    """The header's line number and delimiter. A title may stand above it."""
    alone = None
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n", _LINES_ABOVE_HEADER)
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted & set(map(_column, cells)):
                if sum(map(bool, cells)) > 1:
                    return number, delimiter
                alone = alone or (number, delimiter)
    return alone


def read_csv(source: TextSource, field: str | None, *, tabs: bool = False) -> Iterator[Record]:
    csv.field_size_limit(limits.MAX_CHARACTERS)
    wanted = {_column(field)} if field else {*TEXT_FIELDS, "token_ids"}
    header = _find_header(source.head, wanted)
    if not source.head:
        return
    if header is None:
        first = source.check(source.head.lstrip().partition("\n")[0].strip())
        raise no_text_error(first.split(max(_DELIMITERS, key=first.count)), field)
    header_line, delimiter = header
    at = width = 0

    def lines() -> Iterator[str]:
        nonlocal at, width
        for at, line in islice(source.lines(keep_blank=True), header_line - 1, None):
            if line is None:
                raise WmkError(f"line {at}: {limits.TOO_LONG}")
            width = len(line)
            yield line + "\n"

    text = lines()
    heading = next(text)
    if tabs and delimiter not in heading:
        delimiter = "\t"
    rows = csv.reader(
        text, delimiter=delimiter, skipinitialspace=f"{delimiter} " in heading, strict=True
    )
    names = next(csv.reader([heading], delimiter=delimiter, skipinitialspace=True))
    names = [field if field and _column(n) in wanted else _column(n) for n in names]
    if any(names.count(name) > 1 for name in {field, *wanted} if name):
        raise WmkError("two columns have the text's name; rename one")
    while True:
        line = at + 1
        try:
            cells = next(rows, None)
            if cells is None:
                return
            if any(cell.strip() for cell in cells):
                yield Record(_row(names, list(map(source.check, cells))), line, (at, width + 1))
        except csv.Error as error:
            yield Record(None, line, error=f"not valid CSV ({error}); check its quotes")
        except WmkError as error:
            yield Record(None, line, error=str(error))


def _row(names: list[str], cells: list[str]) -> dict[str, Any]:
    named = {at for at, name in enumerate(names) if name}
    if any(cell.strip() for cell in cells[max(named) + 1 :]):
        raise WmkError("the row has more cells than the header; quote text that holds a separator")
    row: dict[str, Any] = dict(zip(names, cells, strict=False))
    if ids := row.pop("token_ids", "").strip():
        try:  # JSON's commas, or NumPy's spaces
            row["token_ids"] = json.loads(
                f"[{','.join(ids.strip('[]').replace(',', ' ').split())}]"
            )
        except (ValueError, RecursionError):
            raise WmkError("token_ids must be a list of whole numbers, such as [1, 2]") from None
    return row


def read_parquet(path: Path, field: str | None) -> Iterator[Record]:
    require_extra("parquet", "reading Parquet")
    import pyarrow
    import pyarrow.parquet

    wanted = KNOWN_FIELDS | ({field.lower(), field.lower().split(".")[0]} if field else set())
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as table:
            names = table.schema_arrow.names
            columns = [name for name in names if name.lower() in wanted]
            unread = dict.fromkeys(set(names) - set(columns))  # named, for error messages
            if not columns:
                raise no_text_error(names, field)
            rows = (
                r
                for part in table.iter_batches(_PARQUET_ROWS, columns=columns)
                for r in part.to_pylist()
            )
            for number, row in enumerate(rows, 1):
                yield Record(row | unread, row=number)
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise WmkError(
            f"not a readable Parquet file ({first_line(error)}); save it again"
        ) from None
