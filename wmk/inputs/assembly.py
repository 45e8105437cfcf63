"""Turns one file's records into documents: selects, joins streams, and drops logged repeats."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.document import Document, Part
from wmk.inputs.formats.wrapped_lines import Unwrapped, unwrapped
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.records import calls
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.deltas import pieces_among
from wmk.inputs.records.extracted import (
    NO_REPLY,
    Found,
    OtherText,
    documents_in,
    failed_request,
    is_prose,
    no_reply_error,
    no_text_error,
    strings,
)
from wmk.inputs.records.logs import registry as logs
from wmk.inputs.records.logs.evaluations import harness_sample_digest
from wmk.inputs.records.logs.registry import RECORD_ERRORS
from wmk.inputs.records.record import END_OF_STREAM, Origin, Record
from wmk.inputs.records.streams import Closed, Streams
from wmk.inputs.records.turns.chats import as_history
from wmk.inputs.records.turns.echoes import mind_echo
from wmk.inputs.records.turns.reply import Chunk
from wmk.inputs.select import Selector, at_field

_PART_ORDER: dict[Part, int] = {"history": 0, "reasoning": 1, "answer": 2, "tool_call": 3}
_STRAY_NOTE = "This text stands outside the file's records; see --input-format."
_OTHER_NOTE = "This is the text in {}, which a model may have written; see --field."
_FIELDS_NAMED = 5


class Pending(msgspec.Struct):
    """All that a file's later records need from its earlier ones. It can be pickled."""

    streams: Streams = msgspec.field(default_factory=Streams)
    logged_samples: set[bytes] = set()

    @property
    def is_empty(self) -> bool:
        return not (self.streams.open or self.logged_samples)


class Assembler:
    """`feed` it a file's records, in one run or several, and then `finish`."""

    def __init__(
        self,
        source: str,
        options: ReadOptions,
        passed_over: PassedOver,
        *,
        events: bool = False,
        named_as_prose: bool = False,
        pending: Pending | None = None,
    ) -> None:
        """`named_as_prose` says that a model may have written the JSON itself."""
        self._source, self._field, self._passed_over = source, options.field, passed_over
        self._events, self._needs_answers = events, options.needs_answers
        self._options = options
        self._selector = Selector(options.where, options.group_by)
        self._selects = options.where is not None or options.group_by is not None
        self._scans_other_text = options.scan_other_text or named_as_prose
        self._scans_prompts = options.scan_other_text and named_as_prose and not options.field
        self.pending = Pending() if pending is None else pending

    def documents(self, records: Iterable[Record]) -> Iterator[Document]:
        try:
            yield from self.feed(records)
        except Exception:  # a file that breaks off must not take its open streams with it
            yield from self.finish()
            raise
        yield from self.finish()

    def feed(self, records: Iterable[Record]) -> Iterator[Document]:
        takes_short_cut = not (self._field or self._selects or self._scans_prompts)
        streams = self.pending.streams
        for record in records:
            value = record.value
            try:
                if takes_short_cut and type(value) is dict and not streams.waiting:
                    document = logs.plain_row(value)
                    if document and len(document.text or "") <= limits.MAX_CHARACTERS:
                        document.source, document.line = self._source, record.line
                        document.end, document.row = record.end, record.row
                        if len(value) > 1 + ("id" in value):
                            mind_echo(document, value, leave_out=self._needs_answers)
                        yield document
                        continue
                closed = self._read(record)
            except RECORD_ERRORS as error:
                closed = [([_failed(value, error)], Origin(record.line, record.end, record.row))]
            for found, origin in closed:
                yield from self._placed(found, origin)

    def finish(self) -> Iterator[Document]:
        for found, origin in self.pending.streams.close_all():
            yield from self._placed(found, origin)

    def _read(self, record: Record) -> Closed:
        value = record.value
        if record.error:
            raise WmkError(record.error)
        if value is END_OF_STREAM:
            return self.pending.streams.done()
        if record.passed_over:
            return [([record.passed_over], Origin())]
        if record.stray:
            return [(_stray_found(record), Origin(record.line, record.end))]
        if self._field and (lines := unwrapped(value, self._options)):
            return self._read_wrapped(record, lines)
        bundled = logs.bundled_records(value) if type(value) is dict and not self._field else None
        if bundled == []:
            return [(["other_records"], Origin())]
        in_events = self._events or record.is_event
        closed: Closed = []
        for item in bundled or [value]:
            origin = self._selector.origin(record, item)
            closed += self._read_one(item, origin, self._field, in_events=in_events)
        return closed

    def _read_wrapped(self, record: Record, lines: Unwrapped) -> Closed:
        """Expressions see the wrapper's fields, and those of the call if it wraps just one."""
        wrapper, inner = record.value, [line.value for line in lines.records]
        seen = inner[0] | wrapper if list(map(type, inner)) == [dict] else wrapper
        origin = self._selector.origin(record, seen)
        closed: Closed = []
        for line in lines.records:
            if line.value is END_OF_STREAM:
                closed += self.pending.streams.done()
            elif line.error or line.passed_over or line.stray:
                closed.append((_stray_found(line), origin))
            else:
                closed += self._read_one(line.value, copy(origin), None, in_events=line.is_event)
        closed += [(lines.other, origin)] if lines.other else []
        for found, start in closed:
            if (start.line, start.row) == (record.line, record.row):  # else an earlier stream's
                calls.labelled(found, wrapper)
        return closed

    def _read_one(
        self, value: Any, origin: Origin, field: str | None, *, in_events: bool
    ) -> Closed:
        streams = self.pending.streams
        try:
            chunk = self._chunk(value, field, in_events=in_events)
            if chunk and (closed := streams.add(chunk, origin)) is not None:
                if error := value.get("error"):
                    closed.append(([_failed(value, failed_request(error))], origin))
                return closed
            found = self._found(value, field) if origin.selected else []
        except RECORD_ERRORS as error:
            found = [_failed(value, error)]
        return [*streams.close_waiting(), (found, origin)]

    def _chunk(self, value: Any, field: str | None, *, in_events: bool) -> Chunk | None:
        if type(value) is not dict or apis.CHUNK_FIELDS.isdisjoint(value):
            return None
        try:
            return apis.chunk_of(value, in_events=in_events)
        except msgspec.ValidationError:
            if field:  # which is the remedy for a record that only looks like a chunk
                return None
            raise

    def _found(self, value: Any, field: str | None) -> Found:
        if type(value) is dict and (digest := harness_sample_digest(value)):
            if digest in self.pending.logged_samples:
                return []
            self.pending.logged_samples.add(digest)
        found = _field_found(value, field) if field else logs.record_found(value)
        if self._needs_answers and NO_REPLY in found:
            # Elsewhere it may as well be a chat log that ends on the user's thanks.
            found = [*as_history([*documents_in(found)]), _failed(value, no_reply_error(value))]
        for document in documents_in(found) if type(value) is dict else ():
            if document.part == "answer":
                mind_echo(document, value, leave_out=self._needs_answers)
        if self._scans_prompts:
            found += [OtherText(path, text) for path, text in strings(value) if is_prose(text)]
        return found

    def _placed(self, found: Found, origin: Origin) -> list[Document]:
        if not (origin.selected or origin.error):
            self._passed_over.add("filtered_records")
            return []
        documents = documents_in(found) if origin.selected else []
        if len(documents) < len(found) and origin.selected:
            for reason in found:
                if isinstance(reason, str) and reason != NO_REPLY:
                    self._passed_over.add(reason)
            documents += self._other_documents(found, documents)
        if len(documents) > 1:
            documents.sort(key=lambda document: _PART_ORDER[document.part])
        if origin.error:
            documents.append(Document(error=origin.error))
        for position, document in enumerate(documents):
            if len(document.text or "") > limits.MAX_CHARACTERS:
                document = Document(id=document.id, index=document.index, error=limits.TOO_LONG)
                documents[position] = document
            document.source, document.group = self._source, origin.group
            document.line, document.end, document.row = origin.line, origin.end, origin.row
        return documents

    def _other_documents(self, found: Found, read: list[Document]) -> list[Document]:
        """Prose in unknown fields is scanned or, if it is not, named in a note."""
        others = {item.text: item for item in found if isinstance(item, OtherText)}
        for document in read:
            others.pop(document.text or "", None)
        if not others:
            return []
        if self._scans_other_text:
            identifier = read[0].id if read else None
            return [
                Document(o.text, id=identifier, part=o.part, notes=(_OTHER_NOTE.format(o.path),))
                for o in others.values()
            ]
        paths = ", ".join(other.path[:80] for other in list(others.values())[:_FIELDS_NAMED])
        for document in [d for d in read if d.part == "answer"] or read:
            document.notes += (f"The text in {paths} was not read; see --field.",)
        return []


def _stray_found(record: Record) -> Found:
    if record.error or record.passed_over:
        return [record.passed_over or Document(error=record.error)]
    notes = (record.note or _STRAY_NOTE,)
    return [Document(record.value, notes=notes), *pieces_among(record.value)]


def _field_found(record: Any, field: str) -> Found:
    if not isinstance(record, dict):
        raise WmkError('the record is not a JSON object; write it as {"text": "..."}')
    value, parent = at_field(record, field)
    # Ids beside a field of another name, such as the prompt, are not that text's.
    if isinstance(value, str) and parent and field.rpartition(".")[2] in calls.TEXT_FIELDS:
        value = {"text": value, "token_ids": parent.get("token_ids")}
    if (found := calls.value_found(value)) is None:
        raise (
            failed_request(record["error"]) if record.get("error") else no_text_error(record, field)
        )
    return calls.labelled(found, record)


def _failed(record: Any, error: Exception) -> Document:
    cause = str(error)
    if isinstance(error, RecursionError):
        cause = limits.TOO_DEEP
    elif not isinstance(error, WmkError):
        detail = f" ({cause[:200]})" if isinstance(error, msgspec.ValidationError) else ""
        cause = (
            f"a field of the record has an unexpected type{detail}; "
            "name the text's field with --field"
        )
    return Document(id=calls.record_id(record), error=cause)
