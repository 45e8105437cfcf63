"""A workbook's sheets. Each is written out as CSV and read as one, so the two cannot disagree."""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import picture
from wmk.inputs.containers.file import File, Member, Picture
from wmk.inputs.containers.office import package
from wmk.inputs.containers.plain import Extracted, is_prose
from wmk.inputs.containers.sandbox import SANDBOX
from wmk.inputs.containers.unreadable import damaged
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions

_PNG_OR_JPEG = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff(?:\xe0..JFIF|\xe1..Exif)", re.DOTALL)
_TOO_MANY_CELLS = f"it has more than the limit of {limits.MAX_CELLS:,} cells; save it as CSV"
_LONGEST_XLS_RECORD = 8224  # bytes


class Sheet(NamedTuple):
    number: int
    csv: str
    row_starts: list[int]  # the line at which each row starts; 0 for empty ones above the first
    has_prose: bool


def read(
    file: File, data: bytes, parts: package.Package, options: ReadOptions
) -> Iterator[Extracted | Member]:
    sheets = SANDBOX.call("office.sheets.written_out", data, gives=list[Sheet])
    file.budget.add_members(len(sheets))
    in_sheets = "".join(sheet.csv for sheet in sheets)
    yield from package.contents(Extracted(None, parts.plain(), in_sheets), parts, options)
    has_prose = any(sheet.has_prose for sheet in sheets)
    for sheet in sheets:
        member = Member.of(f"sheet-{sheet.number}", sheet.csv.encode(), "utf-8", ".csv")
        finish = partial(_by_row, sheet)
        if has_prose and not sheet.has_prose:
            finish = partial(_beside_the_data, file, member.name, sheet)
        yield replace(member, finish=finish)


def _by_row(sheet: Sheet, documents: Iterator[Document]) -> Iterator[Document]:
    """A cell may have many lines, and a person looks for its row."""
    for document in documents:
        if document.line:
            document.line, document.end = bisect_right(sheet.row_starts, document.line), None
        yield document


def _beside_the_data(
    file: File, name: str, sheet: Sheet, documents: Iterator[Document]
) -> Iterator[Document]:
    """A sheet of totals or settings has no column of text, and that is no fault of the workbook."""
    try:
        found = [d for d in documents if not (d.error and d.error.code == "no_text")]
    except WmkError as error:
        if error.note.code != "no_text":
            raise
        found = []
    if not found:
        file.passed_over.add("textless_sheets", f"{file.source}/{name}")
    yield from _by_row(sheet, iter(found))


def pictures_in_xls(file: File, data: bytes) -> Iterator[Picture]:
    """They lie cut into records, so they can be counted and sized, but not read by OCR."""
    for number, found in enumerate(_PNG_OR_JPEG.finditer(data), 1):
        file.budget.add_members(1)
        start = data[found.start() : found.start() + _LONGEST_XLS_RECORD]
        shown = picture.of_unknown_size(Member.of(f"picture-{number}", start))
        yield shown._replace(open=lambda: io.BytesIO().read)


def written_out(data: bytes) -> list[Sheet]:
    """Runs in the sandbox. Hidden sheets, rows and columns are there like any others."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, cells, characters = [], 0, 0
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for number in range(len(book.sheet_names)):
            table = book.get_sheet_by_index(number)
            if table.start is None or table.end is None:
                continue
            if (cells := cells + table.height * (table.end[1] + 1)) > limits.MAX_CELLS:
                raise WmkError(_TOO_MANY_CELLS)
            top, left = table.start
            rows = [[""] * left + list(map(_as_text, row)) for row in table.to_python()]
            characters += sum(len(cell) for row in rows for cell in row)
            if characters > limits.MAX_CHARACTERS:
                raise WmkError(limits.TOO_LONG)
            sheets.append(_sheet(number + 1, top, rows))
    except CalamineError as error:
        raise damaged(error) from None
    return [sheet for sheet in sheets if sheet.csv.strip('\r\n", ')]


def _sheet(number: int, top: int, rows: list[list[str]]) -> Sheet:
    row_starts, line = [0] * top, 1
    for row in rows:
        row_starts.append(line)
        line += 1 + sum(cell.count("\n") for cell in row)
    csv.writer(saved := io.StringIO()).writerows(rows)
    has_prose = any(is_prose(cell) for row in rows for cell in row)
    return Sheet(number, saved.getvalue(), row_starts, has_prose)


def _as_text(value: object) -> str:
    """As Excel saves it in a CSV file. It stores every number as a float."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
