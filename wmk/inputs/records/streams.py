"""Joins chunks into responses, and lets go of each as soon as it has finished."""

from itertools import takewhile
from typing import Any, TypeAlias

import msgspec

from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.document import Document
from wmk.inputs.records.chunks import Chunk
from wmk.inputs.records.errors import TOO_LONG, failed_request
from wmk.inputs.records.leaves import Leaves, windows
from wmk.inputs.records.neighbours import Label, interleaved
from wmk.inputs.records.record import Contents, Fields, Origin
from wmk.inputs.records.table import ID_FIELDS, MODEL_FIELDS
from wmk.inputs.records.turn import Turn, drop_doubtful_ids

_MAX_OPEN = 4096
_RECORDS_TO_WAIT_FOR_USAGE = 64
_FEWEST_FRAGMENTS = 8  # so many streams of one chunk each are one stream, whose id drifts
_CUT_NOTE = caveat("cut_stream", "The stream has no closing event, so it may be cut short.")

Closed: TypeAlias = list[tuple[Contents, Origin]]


class _Stream(msgspec.Struct):
    origin: Origin
    is_numbered: bool  # the API has several choices or items, so a document has an `index`
    turns: dict[int, Turn] = {}
    leaves: Leaves = msgspec.field(default_factory=Leaves)  # the chunks' other strings
    id: Any = None
    model: Any = None
    counts: Fields = {}  # the chunk that has the server's count of the tokens
    chunks: int = 0
    lingers: bool = False
    characters: int = 0
    # For each choice whose chunks have all begun with the one before: their lengths.
    growing: dict[int, list[int]] = {}
    without_role: set[int] = set()  # the choices that have had text in a chunk that named no role
    # Where chunks name no stream: the text of each, and the fields that its logger gave it.
    unnamed: list[tuple[str, list[Label]]] = []

    def add(self, chunk: Chunk) -> None:
        self.chunks += 1
        self.lingers = chunk.lingers
        if self.id is None:
            self.id = chunk.label(ID_FIELDS)
        self.model = self.model or chunk.label(MODEL_FIELDS)
        self.counts = chunk.body if chunk.has_counts else self.counts
        has_room = self.characters <= limits.MAX_CHARACTERS
        if has_room:
            self.leaves.extend(chunk.leaves)
        for index, piece in chunk.turns.items():
            if (turn := self.turns.get(index)) is None:
                turn = self.turns[index] = Turn(may_lack_answer=piece.may_lack_answer)
                self.growing |= {index: []} if chunk.may_be_cumulative else {}
            turn.finished |= piece.finished
            turn.hit_limit |= piece.hit_limit
            if has_room and (turn.is_empty or not chunk.repeats):
                self._extend(index, piece, chunk)
        for turn in self.turns.values() if chunk.ends else ():
            turn.finished = True

    def _extend(self, index: int, piece: Turn, chunk: Chunk) -> None:
        if index not in self.without_role and not (index in chunk.with_role or piece.is_empty):
            self.without_role.add(index)
        if chunk.may_be_cumulative:
            _move_other_parts(piece, self.turns[index])
        if not (index in self.growing and self._grow(index, piece, chunk.ends)):
            self.turns[index].extend(piece)
            self.characters += piece.size
        if not chunk.name and (text := "".join(piece.answer)):
            labels = [each for each in chunk.saved.items() if type(each[1]) in (str, int)]
            self.unnamed.append((text, labels))

    def _grow(self, index: int, piece: Turn, ends: bool) -> bool:
        """Take a chunk as the whole text so far, until one shows that they are pieces of it."""
        turn, lengths = self.turns[index], self.growing[index]
        before, text = "".join(turn.answer), "".join(piece.answer)
        known, ids = ([i for each in t.token_ids for i in each.tolist()] for t in (turn, piece))
        if not text and not ids:
            return True
        # The last chunk may have lost a stop string, and any may complete a character.
        trimmed = (ends or piece.finished) and len(lengths) > 2 and before.startswith(text)
        continues = trimmed or text.startswith(before.rstrip("\ufffd"))
        if continues and (text or ids[: len(known)] == known):
            lengths.append(len(text))
            turn.answer, turn.token_ids, turn.logprobs = [text], piece.token_ids, piece.logprobs
            return True
        turn.answer = [before[:length] for length in self.growing.pop(index)]
        return False

    @property
    def finished(self) -> bool:
        return bool(self.turns) and all(turn.finished for turn in self.turns.values())

    def is_followed_by(self, chunk: Chunk) -> bool:
        """Whether the chunk is of a new stream under the same name."""
        if chunk.repeats and self.lingers:
            return False
        for index, piece in chunk.turns.items():
            if index in self.turns and self.turns[index].finished and not piece.is_empty:
                return not chunk.may_be_cumulative
        return chunk.begins or any(self._restarts(index, chunk) for index in chunk.with_role)

    def _restarts(self, index: int, chunk: Chunk) -> bool:
        """Some servers name the role in every chunk, in the last, or when a new part begins."""
        if index not in self.without_role:
            return False
        own, piece = self.turns[index], chunk.turns[index]
        is_next_part = piece.calls or (any(piece.answer) and not any(own.answer))
        return not (own.finished or piece.finished or is_next_part)

    def contents(self, *, cut: bool) -> Contents:
        if self.characters > limits.MAX_CHARACTERS:
            return Contents([Document(id=self.id, error=TOO_LONG)])
        contents = Contents([], self.leaves)
        for index, turn in sorted(self.turns.items()):
            for document in turn.documents():
                document.id, document.index = self.id, index if self.is_numbered else None
                document.model = self.model if isinstance(self.model, str) else None
                document.notes += (_CUT_NOTE,) if cut and not turn.finished else ()
                contents.documents.append(document)
        drop_doubtful_ids(contents.documents, self.counts)
        for numbers in interleaved(labels for _, labels in self.unnamed).values():
            own = windows([self.unnamed[number][0] for number in numbers])
            contents.untangled += [text for _, _, text in own]
        return contents

    def absorb(self, later: "_Stream") -> None:
        for index, piece in later.turns.items():
            turn = self.turns.setdefault(index, Turn())
            turn.extend(piece)
            turn.finished, turn.hit_limit = piece.finished, piece.hit_limit
        self.leaves.extend(later.leaves)
        self.origin.extend(later.origin)
        self.chunks += later.chunks


class Streams(msgspec.Struct):
    open: dict[str, _Stream] = {}
    # Finished streams that linger, or whose usage chunk may show gaps in their token ids.
    waiting: dict[str, int] = {}
    owed_done: int = 0  # how many streams have finished while others stayed open

    def add(self, chunk: Chunk, origin: Origin) -> Closed | None:
        """The streams that the chunk closes; or None if it is a whole response, in no stream."""
        key = _key(chunk, chunk.name)
        if not chunk.partial and (key not in self.open or key in self.waiting):
            return None
        chunk.read()
        if chunk.echo_of and (echoed := self._latest_of(chunk.echo_of)):
            echoed.leaves.extend(chunk.leaves)
            return []
        closed = self._count_down()
        if key in self.open and self.open[key].is_followed_by(chunk):
            closed.append(self._close(key))
        if key not in self.open and self._opens(chunk):
            if len(self.open) >= _MAX_OPEN:
                closed.append(self._close(next(iter(self.open))))
            self.open[key] = _Stream(origin, chunk.is_numbered)
        if stream := self.open.get(key):
            stream.add(chunk)
            stream.origin.extend(origin)
            finished = stream.finished
            if finished and stream.chunks == 1 and not stream.characters:
                key = self._join_fragments() or key
            self.owed_done += finished and key not in self.waiting
            if not finished:
                self.waiting.pop(key, None)
            elif chunk.lingers or self._awaits_usage(stream, chunk):
                self.waiting[key] = _RECORDS_TO_WAIT_FOR_USAGE
            else:
                closed.append(self._close(key))
        if chunk.whole is not None:
            closed += self._replace(chunk, chunk.whole, origin)
        elif not stream:
            closed.append((Contents([], chunk.leaves, "aside"), origin))
        if chunk.error:
            failure = Document(id=chunk.saved.get("id"), error=failed_request(chunk.error))
            closed.append((Contents([failure]), origin))
        return closed

    def _latest_of(self, maker: str) -> _Stream | None:
        keys = (key for key in reversed(self.open) if key.startswith(f"{maker} "))
        return self.open.get(next(keys, ""))

    def _join_fragments(self) -> str | None:
        """Groq's compound models give each chunk a new id. Returns the key of what was joined."""
        keys = list(takewhile(lambda key: self.open[key].chunks == 1, reversed(self.open)))[::-1]
        if len(keys) < _FEWEST_FRAGMENTS or not self.waiting.keys().isdisjoint(keys):
            return None
        for key in keys[1:]:
            self.open[keys[0]].absorb(self.open.pop(key))
        return keys[0]

    @staticmethod
    def _opens(chunk: Chunk) -> bool:
        return any(not (chunk.trails and turn.is_empty) for turn in chunk.turns.values())

    @staticmethod
    def _awaits_usage(stream: _Stream, chunk: Chunk) -> bool:
        has_ids = any(turn.token_ids for turn in stream.turns.values())
        return has_ids and chunk.maker == "openai" and not chunk.has_counts

    def _count_down(self) -> Closed:
        if not self.waiting:
            return []
        self.waiting = {key: left - 1 for key, left in self.waiting.items()}
        return [self._close(key) for key, left in list(self.waiting.items()) if not left]

    def _replace(self, chunk: Chunk, whole: Contents, origin: Origin) -> Closed:
        """The whole response stands for its streams, but not for text of theirs that it lacks."""
        written = _without_spaces("".join(document.text or "" for document in whole.documents))
        closed: Closed = []
        whole.leaves.extend(chunk.leaves)
        for key in [_key(chunk, name) for name in chunk.closes]:
            if key in self.open:
                own, start = self._close(key)
                origin.select_with(start)
                lacking = [d for d in own.documents if _without_spaces(d.text or "") not in written]
                closed.append((Contents(lacking), start))
                whole.leaves.extend(own.leaves)
                whole.repeats += [document.text or "" for document in own.documents]
        return [*closed, (whole, origin)]

    def _close(self, key: str, *, cut: bool = True) -> tuple[Contents, Origin]:
        self.waiting.pop(key, None)
        stream = self.open.pop(key)
        if not self.open:
            self.owed_done = 0
        return stream.contents(cut=cut), stream.origin

    def close_waiting(self) -> Closed:
        return [self._close(key) for key in list(self.waiting)]

    def done(self) -> Closed:
        """`[DONE]` names no stream. It is that of one which has finished, or else ends them all."""
        if self.owed_done and self.open:
            self.owed_done -= 1
            return self.close_waiting()
        self._join_fragments()
        return [self._close(key, cut=False) for key in list(self.open)]

    def close_all(self) -> Closed:
        self._join_fragments()
        return [self._close(key) for key in list(self.open)]


def _move_other_parts(piece: Turn, turn: Turn) -> None:
    """Reasoning grows while the answer is still empty, so it is followed by itself."""
    if text := "".join(piece.reasoning):
        is_cumulative = len(turn.reasoning) == 1 and text.startswith(turn.reasoning[0])
        turn.reasoning = [text] if is_cumulative else [*turn.reasoning, text]
    turn.calls = piece.calls or turn.calls
    piece.reasoning, piece.calls = [], {}


def _key(chunk: Chunk, name: Any) -> str:
    return f"{chunk.maker} {chunk.call!r} {name!r}"


def _without_spaces(text: str) -> str:
    return "".join(text.split())
