"""Records from CSV and TSV."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.errors import no_text
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import Contents, Record
from wmk.inputs.records.table import TEXT_FIELDS
from wmk.inputs.select import names_in

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 20
_CHARACTERS_ABOVE_HEADER = 400
_LONGEST_NAME = 40
_NO_HEADER = Note(
    "no_text",
    "the first row does not look like a header",
    "add one that calls the text's column text, or give its name with --field",
)


def _column(name: str) -> str:
    return "_".join(name.lower().split())


def _is_title(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines can be passed over, and are not a table whose cell has a column's name."""
    if sum(len(line.strip(_DELIMITERS + " ")) for line in lines) > _CHARACTERS_ABOVE_HEADER:
        return False
    rows = list(csv.reader(lines, delimiter=delimiter))
    return width < 2 or len(rows) < 2 or any(len(row) != width or not all(row) for row in rows)


def _first_lines(head: str) -> list[str]:
    return re.split(r"\r\n?|\n", head, maxsplit=_LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]


def _find_header(head: str, wanted: set[str]) -> tuple[int, str] | None:
    """The header's line number and delimiter. A title may stand above it."""
    alone = None
    lines = _first_lines(head)
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted & set(map(_column, cells)):
                if not _is_title(lines[: number - 1], delimiter, len(cells)):
                    return alone
                if sum(map(bool, cells)) > 1:
                    return number, delimiter
                alone = alone or (number, delimiter)
    return alone


def _may_be_a_header(line: str, delimiter: str) -> bool:
    is_whole = line.count('"') % 2 == 0
    return is_whole and max(map(len, line.split(delimiter))) <= _LONGEST_NAME and ". " not in line


def _likeliest_header(head: str, usual_delimiter: str) -> tuple[int, str]:
    """Of a table with no known column: the first line of several names, or else the first line."""
    for number, line in enumerate(_first_lines(head), 1):
        delimiter = max(_DELIMITERS, key=line.count)
        if sum(map(bool, line.split(delimiter))) > 1 and _may_be_a_header(line, delimiter):
            return number, delimiter
        if is_prose(line) or '"' in line:
            break
    return 1, usual_delimiter


def read_csv(source: TextSource, options: ReadOptions, *, tabs: bool = False) -> Iterator[Record]:
    field = options.field
    csv.field_size_limit(limits.MAX_CHARACTERS)
    wanted = {_column(field)} if field else {*TEXT_FIELDS, "token_ids"}
    header = _find_header(source.head, wanted)
    if field and not header:  # it may be an expression over several columns
        header = _find_header(source.head, set(map(_column, names_in(field))))
    if not source.head:
        return
    is_guess = header is None
    header_line, delimiter = header or _likeliest_header(source.head, "\t" if tabs else ",")
    if is_guess:
        first = source.check(_first_lines(source.head)[header_line - 1].strip())
        refusal = no_text(dict.fromkeys(first.split(delimiter)), field)
        refusal = refusal if _may_be_a_header(first, delimiter) else _NO_HEADER
        if field:
            raise WmkError(refusal)
        yield Record(Contents(kind="unknown_table", refusal=refusal))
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
    has_header = not is_guess or _may_be_a_header(heading, delimiter)
    if not has_header:
        text, heading, at = chain([heading], text), "\n", at - 1
    title = "\n".join([*_first_lines(source.head)[: header_line - 1], heading])
    if not field and is_prose(title):
        yield Record(Contents([], Leaves.of(title), "aside"), 1)
    if tabs and delimiter not in heading:
        delimiter = "\t"
    rows = csv.reader(
        text, delimiter=delimiter, skipinitialspace=f"{delimiter} " in heading, strict=True
    )
    names = _column_names(heading, delimiter, field, wanted)
    # Expressions find a column in any letter case too.
    spelled = names_in(field, *options.record_expressions)
    aliases = {name: _column(name) for name in spelled if name not in names}
    while True:
        line = at + 1
        try:
            cells = next(rows, None)
            if cells is None:
                return
            if any(cell.strip() for cell in cells):
                if not has_header:
                    names += [f"column_{n + 1}" for n in range(len(names), len(cells))]
                row = _row(names, list(map(source.check, cells)))
                row |= {alias: row[name] for alias, name in aliases.items() if name in row}
                yield Record(row, line, (at, width + 1))
        except csv.Error as error:
            yield Record(
                None, line, error=Note("bad_csv", f"not valid CSV ({error}); check its quotes")
            )
        except WmkError as error:
            yield Record(None, line, error=error.note)


def _column_names(heading: str, delimiter: str, field: str | None, wanted: set[str]) -> list[str]:
    """Each is unique, so that no cell hides another."""
    cells = next(csv.reader([heading], delimiter=delimiter, skipinitialspace=True))
    names: list[str] = []
    for number, name in enumerate(map(_column, cells), 1):
        is_text = name in wanted
        name = field if field and is_text else name
        if is_text and name in names:
            raise WmkError("two columns have the text's name; rename one")
        names.append(name if name and name not in names else f"column_{number}")
    return names


def _row(names: list[str], cells: list[str]) -> dict[str, Any]:
    if any(cell.strip() for cell in cells[len(names) :]):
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
