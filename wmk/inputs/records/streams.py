"""Joins chunks into responses, and lets go of each as soon as it has finished."""

from typing import Any, TypeAlias

import msgspec

from wmk.inputs import limits
from wmk.inputs.document import Document
from wmk.inputs.records.extracted import Found, documents_in
from wmk.inputs.records.record import Origin
from wmk.inputs.records.turns.reply import Chunk, Reply, Response

_MAX_OPEN = 4096
_RECORDS_TO_WAIT_FOR_USAGE = 64
_CUT_NOTE = "The stream ends without [DONE], so it may be cut short."

Closed: TypeAlias = list[tuple[Found, Origin]]


class _Stream(msgspec.Struct):
    origin: Origin
    response: Response
    characters: int = 0
    # For each choice whose chunks have all begun with the one before: their lengths.
    growing: dict[int, list[int]] = {}
    without_role: set[int] = set()  # the choices that have had text in a chunk that named no role

    def add(self, chunk: Chunk) -> None:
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
                self.characters += piece.characters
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
        return bool(replies) and all(reply.finished for reply in replies.values())

    def is_followed_by(self, chunk: Chunk) -> bool:
        """Whether the chunk is of a new stream under the same name."""
        own = self.response.replies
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
            return [Document(id=self.response.id, error=limits.TOO_LONG)]
        replies = self.response.replies = dict(sorted(self.response.replies.items()))
        found = self.response.found()
        for document in documents_in(found):
            if cut and not replies[document.index or 0].finished:
                document.notes += (_CUT_NOTE,)
        return found


class Streams(msgspec.Struct):
    open: dict[str, _Stream] = {}
    # Finished streams that have token ids, which the usage chunk may show to have gaps.
    waiting: dict[str, int] = {}
    owed_done: int = 0  # how many streams have finished while others stayed open

    def add(self, chunk: Chunk, origin: Origin) -> Closed | None:
        """The streams that the chunk closes; or None if it is a whole response, in no stream."""
        key = _key(chunk, chunk.name)
        if not chunk.partial and (key not in self.open or key in self.waiting):
            return None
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
            self.owed_done += finished and key not in self.waiting
            if not finished:
                self.waiting.pop(key, None)
            elif self._awaits_usage(stream, chunk):
                self.waiting[key] = _RECORDS_TO_WAIT_FOR_USAGE
            else:
                closed.append(self._close(key))
        if chunk.whole is not None:
            closed += self._replace(chunk, chunk.whole, origin)
        return closed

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
        for key in [_key(chunk, name) for name in chunk.closes]:
            if key in self.open:
                found, start = self._close(key)
                origin.select_with(start)
                documents = documents_in(found)
                lacking = [d for d in documents if _without_spaces(d.text or "") not in written]
                closed.append(([*lacking], start))
        return [*closed, (whole, origin)]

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
        return [self._close(key, cut=False) for key in list(self.open)]

    def close_all(self) -> Closed:
        return [self._close(key) for key in list(self.open)]


def _move_other_parts(piece: Reply, reply: Reply) -> None:
    """Reasoning grows while the answer is still empty, so it is followed by itself."""
    if text := "".join(piece.reasoning):
        is_cumulative = len(reply.reasoning) == 1 and text.startswith(reply.reasoning[0])
        reply.reasoning = [] if is_cumulative else reply.reasoning
        reply.reasoning.append(text)
    reply.calls = piece.calls or reply.calls
    reply.other_fields |= piece.other_fields
    piece.reasoning, piece.calls, piece.other_fields = [], [], {}


def _key(chunk: Chunk, name: Any) -> str:
    return f"{chunk.maker} {chunk.call!r} {name!r}"


def _without_spaces(text: str) -> str:
    return "".join(text.split())
