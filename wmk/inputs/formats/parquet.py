"""Records from Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from wmk.core.errors import WmkError, first_line, require_extra
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.contents import KNOWN_FIELDS
from wmk.inputs.records.errors import no_text
from wmk.inputs.records.record import Record
from wmk.inputs.records.table import CHAT_FIELDS, TEXT_FIELDS, may_name_output
from wmk.inputs.select import names_in

_ROWS_AT_ONCE = 256


class RowBatch(NamedTuple):
    rows: Any  # an Arrow record batch
    first_row: int
    unread_columns: list[str]  # for error messages

    def records(self) -> Iterator[Record]:
        unread = dict.fromkeys(self.unread_columns)
        with _as_wmk_errors():
            for number, row in enumerate(self.rows.to_pylist(), self.first_row):
                yield Record(row | unread, row=number)


def read_parquet(file: BinaryIO, options: ReadOptions) -> Iterator[Record]:
    for batch in parquet_batches(file, options):
        yield from batch.records()


def parquet_batches(
    file: Path | BinaryIO, options: ReadOptions, row_groups: range | None = None
) -> Iterator[RowBatch]:
    """Rows keep their numbers in the file, whichever of its `row_groups` are read."""
    with _opened(file) as table:
        columns = _needed_columns(table.schema_arrow, options)
        unread = [name for name in table.schema_arrow.names if name not in columns]
        if not columns:
            raise WmkError(no_text(dict.fromkeys(unread), options.field))
        groups = range(table.num_row_groups) if row_groups is None else row_groups
        first_row = 1 + sum(table.metadata.row_group(n).num_rows for n in range(groups.start))
        for rows in table.iter_batches(_ROWS_AT_ONCE, list(groups), columns) if groups else []:
            yield RowBatch(rows, first_row, unread)
            first_row += rows.num_rows


def row_group_sizes(file: Path) -> list[int]:
    """In bytes, unpacked."""
    with _opened(file) as table:
        return [table.metadata.row_group(n).total_byte_size for n in range(table.num_row_groups)]


@contextmanager
def _opened(file: Path | BinaryIO) -> Iterator[Any]:
    require_extra("parquet", "reading Parquet")
    from pyarrow.parquet import ParquetFile

    with _as_wmk_errors(), ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as table:
        yield table


@contextmanager
def _as_wmk_errors() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise WmkError(
            f"not a readable Parquet file ({first_line(error)}); save it again"
        ) from None


def _needed_columns(schema: Any, options: ReadOptions) -> list[str]:
    import pyarrow

    field = (options.field or "").lower()
    named = {name.lower() for name in names_in(options.field, *options.record_expressions)}
    wanted = KNOWN_FIELDS | named | {field, field.split(".")[0]}

    lowered = {name.lower() for name in schema.names}
    is_known = not lowered.isdisjoint((*TEXT_FIELDS, *CHAT_FIELDS, "choices", "token_ids"))

    def may_hold_prose(column: Any) -> bool:
        if field or "string" not in str(column.type):
            return False
        if options.scan_other_text or not is_known:
            return True
        # It would only be named in a note. Nested columns are slow to read, and may hold images.
        return not pyarrow.types.is_nested(column.type) and may_name_output(column.name)

    return [c.name for c in schema if c.name.lower() in wanted or may_hold_prose(c)]
