"""The documents of a file that is text or a table: its records, or else the whole of it."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.assembly import Assembler
from wmk.inputs.document import Document
from wmk.inputs.formats.log import Survey, entry_records, read_log, unreadable_record
from wmk.inputs.formats.parquet import read_parquet
from wmk.inputs.formats.registry import FORMATS, format_of, is_named_as_prose, is_settled, survey_of
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.records.prose import is_prose


def chosen_format(source: TextSource, name: str, options: ReadOptions) -> str:
    """One of `INPUT_FORMATS`. On a pipe it waits only for the lines that it needs."""
    if options.input_format in (None, "csv", "tsv"):
        source.fill_head(until=lambda lines: is_settled(name, lines, options.field))
    return options.input_format or format_of(name, source.head, options.field) or "text"


def text_documents(
    source: TextSource,
    name: str,
    options: ReadOptions,
    passed_over: PassedOver,
    *,
    is_pipe: bool = False,
) -> Iterator[Document]:
    kind = chosen_format(source, name, options)
    if kind == "parquet":
        cause = "Parquet is read only from a file of its own"
        raise WmkError(Note("bad_format", cause, "save it, or drop --input-format"))
    if kind == "text":
        yield from _plain_text_documents(source, name, options, passed_over)
        return
    guessed_json = not options.input_format and kind in ("json", "jsonl")
    named_as_prose = guessed_json and is_named_as_prose(name)
    assembler = Assembler(name, options, passed_over, named_as_prose=named_as_prose)
    yield from assembler.documents(FORMATS[kind](source, options), is_pipe=is_pipe)


def _plain_text_documents(
    source: TextSource, name: str, options: ReadOptions, passed_over: PassedOver
) -> Iterator[Document]:
    """A model may have written it all, so it is scanned whole even where some lines are records."""
    text = source.whole()
    survey = Survey() if options.input_format else survey_of(name, text, options.field)
    assembler = Assembler(name, options, passed_over)
    if survey.is_log and not is_named_as_prose(name):  # its first record came late
        reread = TextSource(io.BytesIO(text.encode()), "utf-8")
        yield from assembler.documents(read_log(reread, options.field))
        return
    flags = {"--field": options.field, "--where": options.where}
    unused = "{} was not used: this file was read as plain text."
    notes = tuple(
        Note("unused_flag", unused.format(flag)) for flag, given in flags.items() if given
    )
    records = [record for entry in survey.records for record in entry_records(source, entry)]
    unread = [unreadable_record(e) for e in survey.records if e.is_unreadable and survey.is_log]
    is_data = not is_named_as_prose(name) or text.lstrip().startswith(("{", "["))
    whole = Document(text, source=name, whole_file=True, notes=notes)
    may_be_data = is_data and not (options.input_format or records)
    yield from assembler.policy.of_whole_text(whole, unread, may_be_data=may_be_data)
    if survey.is_log:
        yield from assembler.documents(records)
    elif records:  # perhaps examples, which need not be whole
        quoted = Assembler(name, options, PassedOver()).documents(records)
        yield from (document for document in quoted if is_prose(document.text or ""))


def parquet_documents(
    name: str, options: ReadOptions, passed_over: PassedOver, file: BinaryIO | None = None
) -> Iterator[Document]:
    """`file` stands for one that is not on disk under `name`, such as an archive's member."""
    records = read_parquet(file or Path(name), options)
    return Assembler(name, options, passed_over).documents(records)
