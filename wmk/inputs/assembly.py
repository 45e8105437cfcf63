"""Turns one file's records into documents: selects, joins streams, and drops logged repeats."""

from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.document import Document
from wmk.inputs.formats.wrapped_lines import Unwrapped, unwrapped
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.placing import Placer
from wmk.inputs.records import calls
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.errors import (
    failed_request,
    no_reply_error,
    no_text_error,
    record_error,
)
from wmk.inputs.records.extracted import NO_REPLY, NO_SHAPE, Consumed, Found, documents_in, strings
from wmk.inputs.records.field_names import is_of_a_prompt
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.logs import registry as logs
from wmk.inputs.records.logs.evaluations import harness_sample_digest
from wmk.inputs.records.logs.registry import RECORD_ERRORS
from wmk.inputs.records.record import END_OF_STREAM, Bundle, Origin, Record
from wmk.inputs.records.streams import Closed, Streams
from wmk.inputs.records.turns.chats import as_history
from wmk.inputs.records.turns.echoes import mind_echo
from wmk.inputs.records.turns.reply import Chunk
from wmk.inputs.select import Selector, at_field

_STRAY_NOTE = caveat(
    "stray_text", "This text stands outside the file's records.", "see --input-format"
)
_NOT_AN_OBJECT = 'the record is not a JSON object; write it as {"text": "..."}'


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
        self._source, self._field = source, options.field
        self._events, self._needs_answers = events, options.needs_answers
        self._options = options
        self._selector = Selector(*options.record_expressions)
        self._selects = any(given is not None for given in options.record_expressions)
        self.placer = Placer(source, options, passed_over, named_as_prose=named_as_prose)
        self.pending = Pending() if pending is None else pending

    def documents(self, records: Iterable[Record]) -> Iterator[Document]:
        found = False
        try:
            for document in self.feed(records):
                found = True
                yield document
        except Exception:  # a file that breaks off must not take its open streams with it
            yield from self.finish()
            raise
        last = list(self.finish())
        yield from last
        if not (found or last) and self.placer.first_short:
            yield self.placer.first_short

    def continue_after(self, earlier: Iterable[Record]) -> None:
        """Given the records before a shard, it can join short strings across the shard's edge."""
        scratch = Assembler(self._source, self._options, PassedOver(), events=self._events)
        deque(scratch.feed(earlier), maxlen=0)
        self.placer.neighbours = scratch.placer.neighbours
        self.placer.neighbours.keep_overlap()

    def feed(self, records: Iterable[Record]) -> Iterator[Document]:
        takes_short_cut = not (self._field or self._selects)
        streams = self.pending.streams
        for record in records:
            value = record.value
            try:
                if takes_short_cut and type(value) is dict and not streams.waiting:
                    document = logs.plain_row(value)
                    if document and len(document.text or "") <= limits.MAX_CHARACTERS:
                        yield from self.placer.plain_row(record, document)
                        continue
                closed = self._read(record)
            except RECORD_ERRORS as error:
                closed = [([_failed(value, error)], Origin(record.line, record.end, record.row))]
            for found, origin in closed:
                yield from self.placer.placed(found, origin)
            if value is END_OF_STREAM:
                yield from self.placer.join_neighbours()

    def finish(self) -> Iterator[Document]:
        for found, origin in self.pending.streams.close_all():
            yield from self.placer.placed(found, origin)
        yield from self.placer.join_neighbours()

    def _read(self, record: Record) -> Closed:
        value = record.value
        if record.error:
            raise WmkError(record.error)
        if value is END_OF_STREAM:
            return self.pending.streams.done()
        if record.passed_over:
            return [([record.passed_over], Origin())]
        if record.is_aside:
            return [([Leaves.of(value)], Origin(record.line, record.end))]
        if record.stray:
            return [(_stray_found(record), Origin(record.line, record.end))]
        if self._field and (lines := unwrapped(value, self._options)):
            return self._read_wrapped(record, lines)
        in_events = self._events or record.is_event
        bundle = logs.bundle_of(value) if type(value) is dict and not self._field else None
        if bundle is not None:
            return self._read_bundle(record, bundle)
        origin = self._selector.origin(record, value)
        return self._read_one(value, origin, self._field, in_events=in_events)

    def _read_bundle(self, record: Record, bundle: Bundle) -> Closed:
        closed: Closed = [] if bundle.records else [(["other_records"], Origin())]
        is_selected = not bundle.records
        for item in bundle.records:
            origin = self._selector.origin(record, item | bundle.shared)
            is_selected |= origin.selected
            closed += self._read_one(item, origin, None, in_events=False)
        if is_selected and self.placer.others.are_scanned:
            written = [Consumed(d.text) for found, _ in closed for d in documents_in(found)]
            closed.append(([Leaves.of(bundle.rest), *written], Origin(record.line, record.end)))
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
                # Its responses have been read, but its other strings may be new.
                again = [Consumed(text) for _, text in strings(value["resps"])]
                return [*again, Leaves.of(value)] if self._options.scan_other_text else []
            self.pending.logged_samples.add(digest)
        found: Found | None
        read = value
        if field:
            found, read = _field_found(value, field)
        elif (found := logs.record_found(value)) is None:
            return self._without_shape(value)
        if self._needs_answers and NO_REPLY in found:
            # Elsewhere it may as well be a chat log that ends on the user's thanks.
            found = [*as_history(found), _failed(value, no_reply_error(value))]
        for document in documents_in(found) if type(value) is dict else ():
            if document.part == "answer":
                whole = document.text
                mind_echo(document, value, leave_out=self._needs_answers)
                found += [] if document.text is whole else [Consumed(whole)]
        leaves = self.placer.others.leaves_of(read, found)
        if field:  # which is how a gate is kept from reading prompts
            leaves.columns = {p: s for p, s in leaves.columns.items() if not is_of_a_prompt(p)}
        return [*found, leaves]

    def _without_shape(self, value: Any) -> Found:
        if not isinstance(value, dict | list):
            raise WmkError(_NOT_AN_OBJECT)
        if self._needs_answers:  # nothing tells an answer from a prompt
            raise no_text_error(value, None)
        return [NO_SHAPE, Consumed(value), Leaves.of(value)]


def _stray_found(record: Record) -> Found:
    if record.error or record.passed_over:
        return [record.passed_over or Document(error=record.error)]
    notes = (record.note or _STRAY_NOTE,)
    return [Document(record.value, notes=notes), Leaves.of_log_lines(record.value)]


def _field_found(record: Any, field: str) -> tuple[Found, Any]:
    """With the value that `field` selects."""
    if not isinstance(record, dict):
        raise WmkError(_NOT_AN_OBJECT)
    selected, parent = at_field(record, field)
    value = selected
    # Ids beside a field of another name, such as the prompt, are not that text's.
    if isinstance(value, str) and parent and field.rpartition(".")[2] in calls.TEXT_FIELDS:
        value = {"text": value, "token_ids": parent.get("token_ids")}
    if (found := calls.value_found(value)) is None:
        raise (
            failed_request(record["error"]) if record.get("error") else no_text_error(record, field)
        )
    return calls.labelled(found, record), selected


def _failed(record: Any, error: Exception) -> Document:
    return record_error(calls.record_id(record), error)
