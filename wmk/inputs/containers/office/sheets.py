"""A spreadsheet: a table of records where a heading names the text, and else one document."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

import anydoc
from msgspec.structs import replace

from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import Member
from wmk.inputs.containers.markdown import Block
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.calls import TEXT_FIELDS
from wmk.inputs.select import names_in

_Rows = list[list[str]]
_LONGEST_HEADING = 100  # characters
_WORTH_A_READING = 200  # characters of one cell
# anydoc gives each line end in an Excel cell as a space.
_WAS_A_BLANK_LINE = re.compile(r"(?<=\S)  (?=\S)")
_WAS_AN_ITEM = re.compile(r"(?<=[.:!?*]) ( *+(?:-|\d{1,2}\.) )(?=[A-Z*])")
_IN_ONE_CELL = "The match is strongest in one cell, and the passages are quoted from that."


def read(book: anydoc.Document, options: ReadOptions) -> tuple[Document | None, list[Member], str]:
    """The sheets that are no tables of records, those that are, and the text of the latter."""
    members, in_members, columns = [], [], []
    tables = [block.table for block in book.blocks if block.table]
    for number, table in enumerate(tables, 1):
        rows = [[_cell(slot.cell) for slot in row] for row in table.grid]
        width = max(map(len, rows), default=0)
        rows = [row + [""] * (width - len(row)) for row in rows]
        top = next((at for at, row in enumerate(rows) if any(row)), 0)
        if names := _field_names(rows[top:], options):
            lines = b"\n" * (top + 1) + _json_lines(names, rows[top + 1 :])
            members.append(Member.of(f"sheet-{number}", lines, "utf-8", ".jsonl"))
            in_members += [cell for row in rows for cell in row]
        else:
            columns += list(zip(*rows, strict=True))
    document = _document(columns) if columns or not members else None
    return document, members, "\n".join(in_members)


def _cell(cell: anydoc.Cell | None) -> str:
    lines = ("".join(_words(block.content or [])) for block in (cell.blocks if cell else []))
    text = _WAS_A_BLANK_LINE.sub("\n\n", "\n".join(lines))
    return markdown.without_controls(_WAS_AN_ITEM.sub(r"\n\1", text)).strip()


def _words(inlines: Iterable[anydoc.Inline]) -> Iterator[str]:
    for inline in inlines:
        yield "\n" if inline.kind == "line_break" else inline.text or ""
        yield from _words(inline.content or [])


def _field_names(rows: _Rows, options: ReadOptions) -> list[str] | None:
    """As in CSV, a heading matches in any letter case, and with spaces for underscores."""
    if len(rows) < 2 or any(len(cell) > _LONGEST_HEADING for cell in rows[0]):
        return None
    asked = [options.field or "", *names_in(options.field, options.where, options.group_by)]
    spelled = {_column(name): name for name in asked if name}
    names = [spelled.get(_column(cell), _column(cell)) for cell in rows[0]]
    wanted = {options.field, *names_in(options.field)} if options.field else set(TEXT_FIELDS)
    if wanted.isdisjoint(names):
        return None
    return [
        name if name and name not in names[:at] else f"column_{at + 1}"
        for at, name in enumerate(names)
    ]


def _column(heading: str) -> str:
    return "_".join(heading.lower().split())


def _json_lines(names: Sequence[str], rows: _Rows) -> bytes:
    """An empty row keeps its line, so that a line's number is its row's."""
    records = (dict(zip(names, row, strict=True)) if any(row) else None for row in rows)
    return "".join(f"{json.dumps(record) if record else ''}\n" for record in records).encode()


def _document(columns: Sequence[Sequence[str]]) -> Document:
    """Each long cell is also read alone, since the others would drown a mark in it."""
    blocks = []
    for column in columns:
        # Text that is pasted takes a row for each line, and leaves its blank lines empty.
        has_gaps = "\0\0" in "\0".join(column).strip("\0")
        for above, cell in zip(["", *column], column, strict=False):
            if cell:
                blocks.append(Block(cell, tight=has_gaps and bool(above)))
    document = markdown.document("spreadsheet", markdown.written_out(blocks))
    whole = len(document.text or "")
    cells = dict.fromkeys(cell for column in columns for cell in column)
    alone = [
        replace(markdown.best_guess("one cell", cell, _IN_ONE_CELL), omitted=whole - len(cell))
        for cell in cells
        if _WORTH_A_READING <= len(cell) < whole - _WORTH_A_READING
    ]
    return replace(document, renderings=(*document.renderings, *alone))
