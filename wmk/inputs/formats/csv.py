"""Records from CSV and TSV."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.calls import TEXT_FIELDS
from wmk.inputs.records.extracted import no_text_error
from wmk.inputs.records.record import Record
from wmk.inputs.select import names_in

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 20
_CHARACTERS_ABOVE_HEADER = 400


def _column(name: str) -> str:
    return "_".join(name.lower().split())


def _is_title(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines can be passed over, and are not a table whose cell has a column's name."""
    if sum(len(line.strip(_DELIMITERS + " ")) for line in lines) > _CHARACTERS_ABOVE_HEADER:
        return False
    rows = list(csv.reader(lines, delimiter=delimiter))
    return width < 2 or len(rows) < 2 or any(len(row) != width or not all(row) for row in rows)


def _find_header(head: str, wanted: set[str]) -> tuple[int, str] | None:
    """The header's line number and delimiter. A title may stand above it."""
    alone = None
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n", _LINES_ABOVE_HEADER)
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted & set(map(_column, cells)):
                if not _is_title(lines[: number - 1], delimiter, len(cells)):
                    return alone
                if sum(map(bool, cells)) > 1:
                    return number, delimiter
                alone = alone or (number, delimiter)
    return alone


def read_csv(source: TextSource, options: ReadOptions, *, tabs: bool = False) -> Iterator[Record]:
    field = options.field
    csv.field_size_limit(limits.MAX_CHARACTERS)
    wanted = {_column(field)} if field else {*TEXT_FIELDS, "token_ids"}
    header = _find_header(source.head, wanted)
    if field and not header:  # it may be an expression over several columns
        header = _find_header(source.head, set(map(_column, names_in(field))))
    if not source.head:
        return
    if header is None:
        first = source.check(source.head.lstrip().partition("\n")[0].strip())
        raise no_text_error(dict.fromkeys(first.split(max(_DELIMITERS, key=first.count))), field)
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
    # Expressions find a column in any letter case too.
    spelled = names_in(field, options.where, options.group_by)
    aliases = {name: _column(name) for name in spelled if name not in names}
    if any(names.count(name) > 1 for name in {field, *wanted} if name):
        raise WmkError("two columns have the text's name; rename one")
    while True:
        line = at + 1
        try:
            cells = next(rows, None)
            if cells is None:
                return
            if any(cell.strip() for cell in cells):
                row = _row(names, list(map(source.check, cells)))
                row |= {alias: row[name] for alias, name in aliases.items() if name in row}
                yield Record(row, line, (at, width + 1))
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
