"""From what a record held to its documents: applies the rule, and gives each its place."""

from typing import Any

from wmk.inputs import limits
from wmk.inputs.document import FURTHER_PARTS, Document, Part
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.records import calls
from wmk.inputs.records.errors import (
    TOO_LONG,
    no_text_error,
    record_error,
)
from wmk.inputs.records.extracted import NO_REPLY, NO_SHAPE, Consumed, Found
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.neighbours import Joined, Neighbour, Neighbours
from wmk.inputs.records.other_strings import OtherStrings
from wmk.inputs.records.prose import SHORTEST_PROSE, is_prose
from wmk.inputs.records.record import Origin, Record
from wmk.inputs.records.repeated_keys import holds_ids
from wmk.inputs.records.turns.echoes import mind_echo

_PART_ORDER: dict[Part, int] = {"history": 0, "reasoning": 1, "answer": 2, "tool_call": 3}


class Placer:
    """For the records of one file, or of one shard, in order."""

    def __init__(
        self, source: str, options: ReadOptions, passed_over: PassedOver, *, named_as_prose: bool
    ) -> None:
        self._source, self._options, self._passed_over = source, options, passed_over
        self.others = OtherStrings(options, named_as_prose=named_as_prose)
        self.neighbours = Neighbours()
        self.first_short: Document | None = None  # the error, if no record has any prose

    def placed(self, found: Found, origin: Origin) -> list[Document]:
        if not origin.selected:
            trails_a_stream = bool(found) and all(isinstance(item, Leaves) for item in found)
            if not (origin.error or trails_a_stream):
                self._passed_over.add("filtered_records")
            found = []
        documents, leaves, consumed, has_shape = [], None, [], True
        for item in found:
            if isinstance(item, Document):
                documents.append(item)
            elif isinstance(item, Leaves):
                leaves = leaves.extend(item) if leaves else item
            elif isinstance(item, Consumed):
                consumed.append(item.value)
            elif item == NO_SHAPE:
                has_shape = False
            elif item != NO_REPLY:
                self._passed_over.add(item)
        if len(documents) > 1:
            documents.sort(key=lambda document: _PART_ORDER[document.part])
        joined: list[Joined] = []
        if leaves and not has_shape:
            documents = self._by_the_rule(consumed[0], leaves, origin)
        elif leaves and leaves.columns:
            read = [d.text for d in documents if d.text] + [v for v in consumed if type(v) is str]
            documents += self.others.beside(documents, leaves, read)
        if leaves and (self._options.scan_other_text or not has_shape or self.neighbours.run):
            joined = self._meet_neighbours(documents, Neighbour(origin, leaves, has_shape))
        if origin.error:
            documents.append(Document(error=origin.error))
        self._place(documents, origin)
        return self._placed_joins(joined) + documents if joined else documents

    def plain_row(self, record: Record, document: Document) -> list[Document]:
        """What `placed` gives, by a shorter way for the commonest records."""
        row, others = record.value, self.others
        document.source, document.line = self._source, record.line
        document.end, document.row = record.end, record.row
        text = document.text or ""
        is_bare = len(row) == 1 or (len(row) == 2 and type(row.get("id")) is int)
        if not is_bare:
            mind_echo(document, row, leave_out=self._options.needs_answers)
        if not (self.neighbours.run or (others.are_scanned and len(text) < SHORTEST_PROSE)):
            if is_bare or not (leaves := others.leaves_of(row, [document])).columns:
                return [document]
            if not others.are_scanned:
                others.beside([document], leaves, [text])
                return [document]
        origin = Origin(record.line, record.end, record.row)
        if is_bare and self._options.scan_other_text and len(text) < SHORTEST_PROSE:
            joined = self.neighbours.add(Neighbour(origin, Leaves.of(row), has_shape=True))
            return [*self._placed_joins(joined), document] if joined else [document]
        return self.placed([document, others.leaves_of(row, [document]), Consumed(text)], origin)

    def inside(self, text: str) -> list[Document]:
        """The further documents of a file that is scored whole, and may be records of no shape."""
        texts = Leaves.of_log_lines(text).texts([text])
        documents = self.others.documents(texts, has_shape=True)
        self._place(documents, Origin())
        return documents

    def join_neighbours(self) -> list[Document]:
        return self._placed_joins(self.neighbours.close())

    def _by_the_rule(self, value: Any, leaves: Leaves, origin: Origin) -> list[Document]:
        documents = self.others.documents(leaves.texts(), has_shape=False)
        for document in documents:
            document.id = calls.record_id(value)
        if any(document.part == "answer" for document in documents):
            return documents
        run = self.neighbours.run
        ends_a_stream = bool(run) and not run[-1].has_shape
        # The rule sees only strings, and token ids may be marked too.
        if holds_ids("", value) or not (leaves.columns or ends_a_stream):
            return [*documents, _no_text(value)]
        self._passed_over.add("short_records")
        if self.first_short is None:
            self.first_short = _no_text(value)
            self._place([self.first_short], origin)
        return documents

    def _meet_neighbours(self, documents: list[Document], neighbour: Neighbour) -> list[Joined]:
        parts = [document for document in documents if document.part not in FURTHER_PARTS]
        is_wanted = self._options.scan_other_text or not neighbour.has_shape
        if not is_wanted or any(is_prose(part.text or "") for part in parts):
            return self.neighbours.add_gap()
        return self.neighbours.add(neighbour)

    def _placed_joins(self, joined: list[Joined]) -> list[Document]:
        documents = []
        for each in joined:
            own = self.others.documents([each.text], has_shape=each.has_shape)
            self._place(own, each.origin)
            documents += own
        for document in documents:
            document.sharing_alpha = len(documents)
        return documents

    def _place(self, documents: list[Document], origin: Origin) -> None:
        for position, document in enumerate(documents):
            if len(document.text or "") > limits.MAX_CHARACTERS:
                document = Document(id=document.id, index=document.index, error=TOO_LONG)
                documents[position] = document
            document.source, document.group = self._source, origin.group
            document.tenant = origin.tenant
            document.line, document.end, document.row = origin.line, origin.end, origin.row


def _no_text(record: Any) -> Document:
    return record_error(calls.record_id(record), no_text_error(record, None))
