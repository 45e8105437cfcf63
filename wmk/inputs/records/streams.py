"""Joins chunks into responses, and lets go of each as soon as it has finished."""

from itertools import takewhile
from operator import attrgetter
from typing import Any, TypeAlias

import msgspec

from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.document import Document
from wmk.inputs.records.errors import TOO_LONG, failed_request
from wmk.inputs.records.extracted import Consumed, Found, documents_in, text_of
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import Origin
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_MAX_OPEN = 4096
_RECORDS_TO_WAIT_FOR_USAGE = 64
_IS_FINISHED = attrgetter("finished")
_FEWEST_FRAGMENTS = 8  # so many streams of one chunk each are one stream, whose id drifts
_CUT_NOTE = caveat("cut_stream", "The stream ends without [DONE], so it may be cut short.")

Closed: TypeAlias = list[tuple[Found, Origin]]


class _Stream(msgspec.Struct):
    origin: Origin
    response: Response
    leaves: Leaves = msgspec.field(default_factory=Leaves)  # the chunks' other strings
    chunks: int = 0
    lingers: bool = False
    characters: int = 0
    # For each choice whose chunks have all begun with the one before: their lengths.
    growing: dict[int, list[int]] = {}
    without_role: set[int] = set()  # the choices that have had text in a chunk that named no role

    def add(self, chunk: Chunk) -> None:
        self.chunks += 1
        self.lingers = chunk.lingers
        if self.characters <= limits.MAX_CHARACTERS:
            _add_other_strings(self.leaves, chunk)
        own, later = self.response, chunk.response
        own.id = later.id if own.id is None else own.id
        own.model = own.model or later.model
        own.completion_tokens = later.completion_tokens or own.completion_tokens
        own.reasoning_tokens = later.reasoning_tokens or own.reasoning_tokens
        for index, piece in later.replies.items():
            reply = own.replies.get(index)
            if reply is None:
                reply = own.replies[index] = Reply(may_lack_answer=piece.may_lack_answer)
                if chunk.may_be_cumulative:
                    self.growing[index] = []
            reply.finished |= piece.finished
            if self.characters > limits.MAX_CHARACTERS or (chunk.repeats and not reply.is_empty):
                continue
            if index not in self.without_role and not (index in chunk.with_role or piece.is_empty):
                self.without_role.add(index)
            if chunk.may_be_cumulative:
                _move_other_parts(piece, reply)
            if not (index in self.growing and self._grow(index, piece, chunk.ends)):
                reply.extend(piece)
                self.characters += sum(map(len, piece.pieces))
        for reply in own.replies.values() if chunk.ends else ():
            reply.finished = True

    def _grow(self, index: int, piece: Reply, ends: bool) -> bool:
        """Take a chunk as the whole text so far, until one shows that they are pieces of it."""
        reply, lengths = self.response.replies[index], self.growing[index]
        before, text = "".join(reply.answer), "".join(piece.answer)
        if not text and not piece.token_ids:
            return True
        # The last chunk may have lost a stop string, and any may complete a character.
        trimmed = (ends or piece.finished) and len(lengths) > 2 and before.startswith(text)
        same_ids = piece.token_ids[: len(reply.token_ids)] == reply.token_ids
        if (trimmed or text.startswith(before.rstrip("\ufffd"))) and (text or same_ids):
            lengths.append(len(text))
            reply.answer, reply.token_ids, reply.logprobs = [text], piece.token_ids, piece.logprobs
            return True
        reply.answer = [before[:length] for length in self.growing.pop(index)]
        return False

    @property
    def finished(self) -> bool:
        replies = self.response.replies
        return bool(replies) and all(map(_IS_FINISHED, replies.values()))

    def is_followed_by(self, chunk: Chunk) -> bool:
        """Whether the chunk is of a new stream under the same name."""
        own = self.response.replies
        if chunk.repeats and self.lingers:
            return False
        for index, piece in chunk.response.replies.items():
            if index in own and own[index].finished and not piece.is_empty:
                return not chunk.may_be_cumulative
        return chunk.begins or any(self._restarts(index, chunk) for index in chunk.with_role)

    def _restarts(self, index: int, chunk: Chunk) -> bool:
        """Some servers name the role in every chunk, in the last, or when a new part begins."""
        if index not in self.without_role:
            return False
        own, piece = self.response.replies[index], chunk.response.replies[index]
        is_next_part = piece.call_fragments or (any(piece.answer) and not any(own.answer))
        return not (own.finished or piece.finished or piece.calls or is_next_part)

    def found(self, *, cut: bool) -> Found:
        if self.characters > limits.MAX_CHARACTERS:
            return [Document(id=self.response.id, error=TOO_LONG)]
        replies = self.response.replies = dict(sorted(self.response.replies.items()))
        found = self.response.found()
        for document in documents_in(found):
            if cut and not replies[document.index or 0].finished:
                document.notes += (_CUT_NOTE,)
        if not any(is_prose(text_of(item)) for item in found):  # the next stream may continue it
            self.leaves.add(["".join(reply.answer) for reply in replies.values()], "streams")
        return [*found, self.leaves]

    def absorb(self, later: "_Stream") -> None:
        for index, reply in later.response.replies.items():
            self.response.replies.setdefault(index, Reply()).extend(reply)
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
        if chunk.echo_of and (echoed := self._latest_of(chunk.echo_of)):
            _add_other_strings(echoed.leaves, chunk)
            return []
        closed = self._count_down()
        if key in self.open and self.open[key].is_followed_by(chunk):
            closed.append(self._close(key))
        if key not in self.open and self._opens(chunk):
            if len(self.open) >= _MAX_OPEN:
                closed.append(self._close(next(iter(self.open))))
            self.open[key] = _Stream(origin, Response(numbered=chunk.response.numbered))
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
            closed.append(([_add_other_strings(Leaves(), chunk)], origin))
        if chunk.error:
            failure = Document(id=chunk.saved.get("id"), error=failed_request(chunk.error).note)
            closed.append(([failure], origin))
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
        replies = chunk.response.replies.values()
        return any(not (chunk.trails and reply.is_empty) for reply in replies)

    @staticmethod
    def _awaits_usage(stream: _Stream, chunk: Chunk) -> bool:
        has_ids = any(reply.token_ids for reply in stream.response.replies.values())
        return has_ids and chunk.usage_follows and chunk.response.completion_tokens is None

    def _count_down(self) -> Closed:
        if not self.waiting:
            return []
        self.waiting = {key: left - 1 for key, left in self.waiting.items()}
        return [self._close(key) for key, left in list(self.waiting.items()) if not left]

    def _replace(self, chunk: Chunk, whole: Found, origin: Origin) -> Closed:
        """The whole response stands for its streams, but not for text of theirs that it lacks."""
        written = _without_spaces("".join(document.text or "" for document in documents_in(whole)))
        closed: Closed = []
        others: Found = [Leaves.of(chunk.saved)]
        for key in [_key(chunk, name) for name in chunk.closes]:
            if key in self.open:
                found, start = self._close(key)
                origin.select_with(start)
                documents = documents_in(found)
                lacking = [d for d in documents if _without_spaces(d.text or "") not in written]
                closed.append(([*lacking], start))
                others += [item for item in found if isinstance(item, Leaves | Consumed)]
                others += [Consumed(document.text) for document in documents]
        return [*closed, ([*whole, *others], origin)]

    def _close(self, key: str, *, cut: bool = True) -> tuple[Found, Origin]:
        self.waiting.pop(key, None)
        stream = self.open.pop(key)
        if not self.open:
            self.owed_done = 0
        return stream.found(cut=cut), stream.origin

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


def _add_other_strings(leaves: Leaves, chunk: Chunk) -> Leaves:
    skip: set[Any] = set()
    if chunk.repeated_fields:
        skip.update(id(chunk.saved.get(name)) for name in chunk.repeated_fields)
        skip.update(chunk.repeated_fields)
    for reply in chunk.response.replies.values():
        if reply.logprobs:
            skip.add("logprobs")
        if not chunk.repeats:  # such a chunk's text may be left out of the reply
            skip.update(map(id, reply.pieces))
    leaves.add(chunk.saved, "", skip)
    return leaves


def _move_other_parts(piece: Reply, reply: Reply) -> None:
    """Reasoning grows while the answer is still empty, so it is followed by itself."""
    if text := "".join(piece.reasoning):
        is_cumulative = len(reply.reasoning) == 1 and text.startswith(reply.reasoning[0])
        reply.reasoning = [] if is_cumulative else reply.reasoning
        reply.reasoning.append(text)
    reply.calls = piece.calls or reply.calls
    piece.reasoning, piece.calls = [], []


def _key(chunk: Chunk, name: Any) -> str:
    return f"{chunk.maker} {chunk.call!r} {name!r}"


def _without_spaces(text: str) -> str:
    return "".join(text.split())
