"""What a run makes of a record's contents. Readers say what is there, and know nothing of gates.

the run                   beside a known shape      no known shape
no gate                   a note names the field    documents, with a note
--expect unwatermarked    `prompt` or `other`       documents, with a note
--expect watermarked      a note                    an error
"""

import re
from functools import lru_cache
from typing import Any

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.document import Document, Part
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.records.errors import TOO_LONG, no_reply, no_text, record_id
from wmk.inputs.records.leaves import LITERAL_STARTS, Leaves, Text
from wmk.inputs.records.neighbours import Joined, Label, Neighbour, Neighbours
from wmk.inputs.records.prose import SHORTEST_PROMPT, SHORTEST_PROSE, is_prose
from wmk.inputs.records.record import Contents, Origin, Record
from wmk.inputs.records.repeated_keys import holds_ids
from wmk.inputs.records.table import may_name_output, names_a_prompt
from wmk.inputs.records.turn import as_history

_PART_ORDER: dict[Part, int] = {"history": 0, "reasoning": 1, "answer": 2, "tool_call": 3}
_FIELDS_NAMED = 5
_REMEMBERED_PROMPTS = 1 << 16
_BEFORE_AN_ECHO = 32  # characters that may come first, such as a BOS token's name
_ECHOED_NAME = re.compile("prompt|input|instruction|question|query|request", re.IGNORECASE)
_ECHO = "The text starts with the record's own prompt, "
_ECHO_KEPT = caveat("echo", f"{_ECHO}so a mark may be the prompt's.")
_ECHO_LEFT_OUT = caveat("echo", f"{_ECHO}which was left out.")


class Policy:
    """For the records of one file, or of one shard, in order."""

    def __init__(
        self, source: str, options: ReadOptions, passed_over: PassedOver, *, named_as_prose: bool
    ) -> None:
        """`named_as_prose` says that a model may have written the JSON itself."""
        self._source, self._options, self._passed_over = source, options, passed_over
        self._scans_all, self._needs_answers = options.scan_other_text, options.needs_answers
        self._named_as_prose = named_as_prose
        self._prompts: set[int] = set()
        self.neighbours = Neighbours()
        self.first_short: Document | None = None  # the error, if no record has any prose

    def of_plain_row(
        self, row: Record, answer: Document, columns: dict[str, list[str]]
    ) -> list[Document]:
        """What `documents` gives, by a shorter way where there is nothing to decide."""
        size = len(answer.text or "")
        may_be_joined = self.neighbours.run or (self._scans_all and size < SHORTEST_PROSE)
        if columns or may_be_joined or size > limits.MAX_CHARACTERS:
            contents = Contents([answer], Leaves(columns), "known", row.value)
            return self.documents(contents, Origin(row.line, row.end, row.row))
        answer.source, answer.line = self._source, row.line
        answer.end, answer.row = row.end, row.row
        return [answer]

    def documents(self, contents: Contents, origin: Origin) -> list[Document]:
        documents: list[Document] = []
        joined: list[Joined] = []
        if origin.selected:
            has_shape = contents.kind not in ("unknown", "bookkeeping") or self._needs_answers
            if has_shape:
                parts = self._parts(contents)
                documents = parts + self._other_strings(contents, parts)
            else:
                documents = self._by_the_rule(contents, origin)
                parts = [document for document in documents if document.part == "answer"]
            is_wanted = self._scans_all or not has_shape
            if is_wanted and not any(is_prose(part.text or "") for part in parts):
                joined = self.neighbours.add(self._as_neighbour(contents, origin, has_shape))
            elif self.neighbours.run:
                joined = self.neighbours.add_gap()
        elif not (origin.error or contents.kind == "aside"):
            self._passed_over.add("filtered_records")
        if origin.error:
            documents.append(Document(error=origin.error))
        self._place(documents, origin)
        return self.of_joins(joined) + documents if joined else documents

    def _parts(self, contents: Contents) -> list[Document]:
        """What the model wrote, as far as this run takes it for that."""
        documents, record, needs_answers = contents.documents, contents.record, self._needs_answers
        match contents.kind:
            case "known":
                pass
            case "stray" | "chatter" if needs_answers and self._options.where:
                self._passed_over.add("filtered_records")
                return []
            case "no_output" | "bookkeeping" | "chatter" if needs_answers or not documents:
                self._passed_over.add("other_records")
                return []
            case "unknown":  # nothing tells an answer from a prompt
                return [Document(id=record_id(record), error=no_text(record))]
            case "unknown_table" if needs_answers and contents.refusal:
                raise WmkError(contents.refusal)  # once, and not for each row
            case "no_reply" if needs_answers:
                # Elsewhere it may as well be a chat log that ends on the user's thanks.
                failure = Document(id=record_id(record), error=no_reply(record))
                return [*as_history(documents), failure]
            case "unreadable" if self._options.unreadable_is_error:
                # Escapes and field names can hide a mark, so a gate cannot rely on a scan of it.
                return [Document(error=contents.refusal)]
            case "asking" if needs_answers or not self._options.field:
                for document in documents:
                    document.part = "prompt"
                return documents
        if len(documents) > 1 or (documents and not documents[0].text):
            kept = [each for each in documents if each.text or each.part != "tool_call"]
            for _ in range(len(documents) - len(kept)):
                self._passed_over.add("tool_calls")
            documents = sorted(kept, key=lambda document: _PART_ORDER[document.part])
        if type(record) is dict and (contents.leaves.columns or self._options.field):
            for document in documents:
                if document.part == "answer":
                    self._handle_prompt_echo(document, contents)
        return documents

    def _handle_prompt_echo(self, answer: Document, contents: Contents) -> None:
        """Transformers' pipelines repeat the prompt, whose mark must not pass for the answer's."""
        text = answer.text or ""
        for prompt in _echoable(contents.record):
            start = text.find(prompt, 0, _BEFORE_AN_ECHO + len(prompt))
            # With nothing after it, it is an answer that copies its input.
            if start >= 0 and prompt and (rest := text[start + len(prompt) :]).strip():
                answer.notes += (_ECHO_LEFT_OUT if self._needs_answers else _ECHO_KEPT,)
                if self._needs_answers:
                    contents.repeats.append(text)
                    answer.text, answer.token_ids, answer.logprobs = rest, None, None
                return

    def _other_strings(self, contents: Contents, parts: list[Document]) -> list[Document]:
        """The further documents of a known shape's record. Otherwise its `parts` get a note."""
        leaves, are_scanned = contents.leaves, self._scans_all or self._named_as_prose
        if contents.kind == "unknown" or (contents.refusal and not (parts and parts[0].text)):
            return []
        if are_scanned and not leaves.are_log_lines:
            texts = [part.text for part in parts if part.text and _may_hide_a_mark(part.text)]
            for text in texts + contents.untangled:
                leaves.add(text)
        if not leaves.columns:
            return []
        read = [document.text for document in parts if document.text] + contents.repeats
        if not are_scanned:
            _name_unread(parts, leaves.paths_with_text(read))
            return []
        for path, column in leaves.columns.items() if self._prompts else ():
            column[:] = [text for text in column if hash((path, text)) not in self._prompts]
        found, documents = leaves.texts(read), []
        if self._named_as_prose:  # a model may have written a file such as answer.txt, JSON and all
            documents = [_document(text, "answer") for text in found if may_name_output(text.path)]
            found = [text for text in found if not may_name_output(text.path)]
        if self._scans_all:
            documents += self._sharing_alpha(found, leaves, are_further=True)
        else:
            _name_unread(parts, list(dict.fromkeys(text.path for text in found)))
        for document in documents if parts else ():
            document.id = parts[0].id
        return documents

    def _by_the_rule(self, contents: Contents, origin: Origin) -> list[Document]:
        record, leaves, run = contents.record, contents.leaves, self.neighbours.run
        documents = self._sharing_alpha(leaves.texts(), leaves, are_further=False)
        for document in documents:
            document.id = record_id(record)
        if any(document.part == "answer" for document in documents):
            return documents
        ends_a_stream = bool(run) and not run[-1].has_shape
        # The rule sees only strings, and token ids may be marked too.
        if holds_ids("", record) or not (leaves.columns or ends_a_stream):
            return [*documents, Document(id=record_id(record), error=no_text(record))]
        self._passed_over.add("short_records")
        if self.first_short is None:
            self.first_short = Document(id=record_id(record), error=no_text(record))
            self._place([self.first_short], origin)
        return documents

    def _sharing_alpha(
        self, texts: list[Text], leaves: Leaves, *, are_further: bool
    ) -> list[Document]:
        """Further texts are results only where they are detected. The others may be answers."""
        documents = []
        for text in texts:
            if not are_further:
                documents.append(_document(text, "other" if text.is_syntax else "answer"))
            elif not (leaves.is_in_a_turn(text.path) or names_a_prompt(text.path)):
                documents.append(_document(text, "other"))
            elif self._is_new(text):
                documents.append(_document(text, "prompt"))
        for document in documents:
            document.sharing_alpha = len(documents)
        return documents

    def _is_new(self, prompt: Text) -> bool:
        if (digest := hash(prompt[:2])) in self._prompts:
            return False
        if len(self._prompts) >= _REMEMBERED_PROMPTS:
            self._prompts.clear()
        self._prompts.add(digest)
        return True

    def _as_neighbour(self, contents: Contents, origin: Origin, has_shape: bool) -> Neighbour:
        leaves = whole = contents.leaves
        if has_shape and contents.record is not None:  # the walk passes over numbers and labels
            whole = Leaves.of(contents.record)
            whole.prompts = leaves.prompts
            whole.open_literals()
        firsts = [(path, column[0]) for path, column in whole.columns.items() if column]
        labels: list[Label] = [*firsts, *whole.numbers.items()]
        return Neighbour(origin, leaves if self._options.field else whole, has_shape, labels)

    def of_joins(self, joined: list[Joined]) -> list[Document]:
        documents = []
        for each in joined:
            is_further = each.first.has_shape or each.is_guess
            own = self._sharing_alpha([each.text], each.first.leaves, are_further=is_further)
            self._place(own, each.origin)
            documents += own
        for document in documents:
            document.sharing_alpha = len(documents)
        return documents

    def of_whole_text(
        self, document: Document, unreadable: list[Record], *, may_be_data: bool
    ) -> list[Document]:
        """A file that is scored whole may hold records: some unreadable, or of no known shape."""
        documents = [document]
        if self._options.unreadable_is_error:
            documents += [
                Document(source=self._source, line=r.line, end=r.end, error=r.value.refusal)
                for r in unreadable
            ]
        elif unreadable:
            line = unreadable[0].line
            said = f"Line {line} holds a record that could only be read as plain text."
            document.notes += (caveat("unreadable_record", said),)
        if may_be_data and self._scans_all and len(documents) == 1 and (text := document.text):
            inside = Contents([], Leaves.of_log_lines(text), "aside", repeats=[text])
            documents += self._place(self._other_strings(inside, []), Origin())
        return documents

    def _place(self, documents: list[Document], origin: Origin) -> list[Document]:
        for position, document in enumerate(documents):
            if len(document.text or "") > limits.MAX_CHARACTERS:
                document = Document(id=document.id, index=document.index, error=TOO_LONG)
                documents[position] = document
            document.source, document.group = self._source, origin.group
            document.tenant = origin.tenant
            document.line, document.end, document.row = origin.line, origin.end, origin.row
        return documents


def _may_hide_a_mark(text: str) -> bool:
    """One may show only when short texts are joined, or a literal is opened."""
    return len(text) < SHORTEST_PROSE or text.startswith(LITERAL_STARTS)


@lru_cache(maxsize=1024)
def _may_be_echoed(name: str) -> bool:
    return bool(_ECHOED_NAME.search(name))


def _echoable(record: dict[str, Any]) -> list[str]:
    prompts = []
    for name in filter(_may_be_echoed, record):
        if type(value := record[name]) is dict:
            prompts += _echoable(value)
        elif type(value) is str and len(value) >= SHORTEST_PROMPT:
            prompts.append(value.strip())
    return prompts


def _name_unread(parts: list[Document], paths: list[str]) -> None:
    if paths:
        note = _unread_note(tuple(paths[:_FIELDS_NAMED]))
        for document in [part for part in parts if part.part == "answer"] or parts:
            document.notes += (note,)


def _document(text: Text, part: Part) -> Document:
    # Half of a surrogate pair, in a field that nobody asked for, must not be an error.
    whole = text.text if text.text.isascii() else text.text.encode(errors="replace").decode()
    return Document(whole, part=part, notes=(_place_note(text.path, part == "answer"),))


@lru_cache(maxsize=1024)
def _place_note(path: str, is_guess: bool) -> Note:
    place = f"This is the text in the field {path[:120]}" if path else "This is the record's text"
    if is_guess:
        return caveat("other_string", f"{place}, which a model may have written.", "see --field")
    return caveat("other_string", f"{place}.")


@lru_cache(maxsize=1024)
def _unread_note(paths: tuple[str, ...]) -> Note:
    listed = ", ".join(path[:80] or "the record" for path in paths)
    return caveat("unread_field", f"The text in {listed} was not read.", "see --field")
