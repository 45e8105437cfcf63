"""Turns one file's records into documents: selects, joins streams, and drops logged repeats."""

from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

import msgspec

from wmk.core.errors import WmkError
from wmk.inputs.document import Document
from wmk.inputs.formats.wrapped_lines import unwrapped
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.pipes import Arrivals
from wmk.inputs.policy import Policy
from wmk.inputs.records.chunks import chunk_of
from wmk.inputs.records.contents import contents_at, contents_of, plain_row
from wmk.inputs.records.errors import RECORD_ERRORS, record_error
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.logs import Bundle, bundle_of, harness_sample_digest
from wmk.inputs.records.record import END_OF_STREAM, Contents, Origin, Record
from wmk.inputs.records.streams import Closed, Streams
from wmk.inputs.records.turn import labelled
from wmk.inputs.select import Selector

_PAUSE = 1.0  # seconds of quiet in a pipe, after which its pieces are joined as far as they go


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
        named_as_prose: bool = False,
        pending: Pending | None = None,
    ) -> None:
        """`named_as_prose` says that a model may have written the JSON itself."""
        self._source, self._options, self._field = source, options, options.field
        self._selector = Selector(*options.record_expressions)
        self.policy = Policy(source, options, passed_over, named_as_prose=named_as_prose)
        self.pending = Pending() if pending is None else pending

    def documents(self, records: Iterable[Record], *, is_pipe: bool = False) -> Iterator[Document]:
        found = False
        try:
            for document in self._follow(iter(records)) if is_pipe else self.feed(records):
                found = True
                yield document
        except Exception:  # a file that breaks off must not take its open streams with it
            yield from self.finish()
            raise
        last = list(self.finish())
        yield from last
        if not (found or last) and self.policy.first_short:
            yield self.policy.first_short

    def _follow(self, records: Iterator[Record]) -> Iterator[Document]:
        """An unknown stream does not say where it ends, so a pause stands for that."""
        neighbours = self.policy.neighbours
        yield from self.feed(iter(lambda: None if neighbours.run else next(records, None), None))
        arrivals = Arrivals(records)
        while not arrivals.ended:
            yield from self.feed(arrivals.until_pause(_PAUSE))
            yield from self.policy.of_joins([] if arrivals.ended else neighbours.join_so_far())

    def continue_after(self, earlier: Iterable[Record]) -> None:
        """Given the records before a shard, it can join short strings across the shard's edge."""
        scratch = Assembler(self._source, self._options, PassedOver())
        deque(scratch.feed(earlier), maxlen=0)
        self.policy.neighbours = scratch.policy.neighbours
        self.policy.neighbours.keep_overlap()

    def feed(self, records: Iterable[Record]) -> Iterator[Document]:
        policy, streams = self.policy, self.pending.streams
        takes_short_cut = not (self._field or any(self._options.record_expressions))
        for record in records:
            try:
                value = record.value
                is_row = takes_short_cut and type(value) is dict and "choices" not in value
                if is_row and not streams.waiting and (row := plain_row(value)):
                    yield from policy.of_plain_row(record, *row)
                    continue
                closed = self._read(record)
            except RECORD_ERRORS as error:
                failure = Contents([record_error(record.value, error)])
                closed = [(failure, Origin(record.line, record.end, record.row))]
            for contents, origin in closed:
                yield from policy.documents(contents, origin)
            if record.value is END_OF_STREAM:
                yield from self.join_neighbours()

    def join_neighbours(self) -> list[Document]:
        return self.policy.of_joins(self.policy.neighbours.close())

    def finish(self) -> Iterator[Document]:
        for contents, origin in self.pending.streams.close_all():
            yield from self.policy.documents(contents, origin)
        yield from self.join_neighbours()

    def _read(self, record: Record) -> Closed:
        value = record.value
        if record.error:
            raise WmkError(record.error)
        if value is END_OF_STREAM:
            return self.pending.streams.done()
        if type(value) is Contents:
            return [(value, Origin(record.line, record.end))]
        if self._field and (lines := unwrapped(value, self._field)):
            return self._read_wrapped(record, lines)
        if not self._field and (bundle := bundle_of(value)):
            return self._read_bundle(record, bundle)
        origin = self._selector.origin(record, value)
        return self._read_one(value, origin, self._field, in_events=record.is_event)

    def _read_bundle(self, record: Record, bundle: Bundle) -> Closed:
        closed: Closed = []
        for item in bundle.records:
            closed += self._read_one(
                item, self._selector.origin(record, item | (bundle.shared or {}))
            )
        if not closed or any(origin.selected for _, origin in closed):
            rest = Contents([], Leaves.of(bundle.rest), "aside" if closed else "no_output")
            rest.repeats = [d.text for contents, _ in closed for d in contents.documents if d.text]
            closed.append((rest, Origin(record.line, record.end)))
        return closed

    def _read_wrapped(self, record: Record, lines: list[Record]) -> Closed:
        """Expressions see the wrapper's fields, and those of the call if it wraps just one."""
        wrapper, inner = record.value, lines[0].value
        is_one_call = len(lines) == 1 and type(inner) is dict
        origin = self._selector.origin(record, inner | wrapper if is_one_call else wrapper)
        closed: Closed = []
        for line in lines:
            if line.value is END_OF_STREAM:
                closed += self.pending.streams.done()
            elif line.error or type(line.value) is Contents:
                closed.append((line.value or Contents([Document(error=line.error)]), origin))
            else:
                closed += self._read_one(line.value, copy(origin), in_events=line.is_event)
        for contents, start in closed:
            if (start.line, start.row) == (record.line, record.row):  # else an earlier stream's
                labelled(contents.documents, wrapper)
        return closed

    def _read_one(
        self, value: Any, origin: Origin, field: str | None = None, *, in_events: bool = False
    ) -> Closed:
        streams = self.pending.streams
        try:
            chunk = chunk_of(value, in_events=in_events)
            if chunk and (closed := streams.add(chunk, origin)) is not None:
                return closed
            contents = self._contents(value, field) if origin.selected else Contents()
        except RECORD_ERRORS as error:
            contents = Contents([record_error(value, error)])
        return [*streams.close_waiting(), (contents, origin)]

    def _contents(self, value: Any, field: str | None) -> Contents:
        contents = contents_at(value, field) if field else contents_of(value)
        if (digest := harness_sample_digest(value)) in self.pending.logged_samples:
            # Its responses have been read, but its other strings may be new.
            repeats = [document.text or "" for document in contents.documents]
            return Contents([], contents.leaves, "aside", repeats=repeats)
        if digest:
            self.pending.logged_samples.add(digest)
        return contents
