"""The documents of a text file: its records, or else the whole of it."""

import io
from collections.abc import Iterator

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.assembly import Assembler
from wmk.inputs.document import Document
from wmk.inputs.formats.log import Survey, entry_records, read_log, unreadable_record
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


def may_be_a_models_json(name: str, kind: str, options: ReadOptions) -> bool:
    return not options.input_format and kind in ("json", "jsonl") and is_named_as_prose(name)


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
    named_as_prose = may_be_a_models_json(name, kind, options)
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
    notes = options.unused_flags("this file was read as plain text")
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
