"""What a model wrote in one turn, gathered from a whole response or from a stream's chunks."""

from typing import Any

import msgspec

from wmk.core.batch import as_token_ids
from wmk.core.notes import Note
from wmk.inputs.document import Document, SavedLogprobs
from wmk.inputs.records.extracted import Consumed, Found, joined_strings
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.turns.reasoning_tags import split_reasoning


def saved_logprobs(values: list[Any], pieces: list[bytes] | None = None) -> SavedLogprobs | None:
    if values and all(type(value) in (float, int) for value in values):
        return SavedLogprobs(values, pieces if pieces and len(pieces) == len(values) else None)
    return None


def sampled_logprobs(positions: list[Any]) -> list[Any]:
    """vLLM maps token ids to entries, the sampled token first. Other writers list plain numbers."""
    entries = (next(iter(p.values()), None) if isinstance(p, dict) else p for p in positions)
    return [entry.get("logprob") if isinstance(entry, dict) else entry for entry in entries]


class Reply(msgspec.Struct):
    """Text is kept in pieces, which are joined once."""

    answer: list[str] = []
    reasoning: list[str] = []
    calls: list[str] = []  # the text of tool calls that came whole
    call_fragments: dict[int, list[str]] = {}  # the JSON of others, by the call's number
    token_ids: list[int] = []
    logprobs: list[Any] = []
    token_bytes: list[bytes] = []
    finished: bool = False
    may_lack_answer: bool = False  # it is one item of a turn, such as the reasoning alone

    @property
    def pieces(self) -> list[str]:
        pieces = self.answer + self.reasoning + self.calls
        for fragments in self.call_fragments.values():
            pieces += fragments
        return pieces

    @property
    def is_empty(self) -> bool:
        has_text = any(self.answer) or any(self.reasoning)
        return not (has_text or self.token_ids or self.calls or self.call_fragments)

    def add_call(self, arguments: Any) -> None:
        self.calls.append(joined_strings(decoded(arguments)))

    def add_call_fragment(self, number: int, fragment: str) -> None:
        self.call_fragments.setdefault(number, []).append(fragment)

    def extend(self, later: "Reply") -> None:
        self.answer += later.answer
        self.reasoning += later.reasoning
        self.calls += later.calls
        for number, fragments in later.call_fragments.items():
            self.call_fragments.setdefault(number, []).extend(fragments)
        self.token_ids += later.token_ids
        self.logprobs += later.logprobs
        self.token_bytes += later.token_bytes
        self.finished |= later.finished

    def _whole_turn(self, answer: str, index: int | None) -> Document:
        ids = as_token_ids(self.token_ids) if self.token_ids else None
        logprobs = saved_logprobs(self.logprobs, self.token_bytes) if self.logprobs else None
        return Document(answer, ids, index=index, logprobs=logprobs)

    def found(self, index: int | None = None) -> Found:
        tagged, answer = split_reasoning(written := "".join(self.answer))
        more = tagged or self.reasoning or self.calls or self.call_fragments
        if not (more or self.may_lack_answer):
            return [self._whole_turn(answer, index)]
        thoughts = dict.fromkeys(text for text in ("".join(self.reasoning), tagged) if text.strip())
        streamed = (joined_strings(decoded("".join(f))) for f in self.call_fragments.values())
        calls = [*self.calls, *streamed]
        call_texts = [text for text in calls if text.strip()]

        found: Found = [Document(text, index=index, part="reasoning") for text in thoughts]
        # Ids and logprobs run over all of a turn, and reasoning's mark is not the answer's.
        if answer.strip() or not (calls or self.may_lack_answer):
            alone = not (thoughts or calls)
            found.append(
                self._whole_turn(answer, index) if alone else Document(answer, index=index)
            )
        elif calls and not call_texts:
            found.append("tool_calls")
        found += [Document(text, index=index, part="tool_call") for text in call_texts]
        return [*found, Consumed(written)] if tagged else found


class Response(msgspec.Struct):
    """One call's replies, by choice; or as much of them as one chunk holds."""

    replies: dict[int, Reply] = {}
    id: Any = None
    model: Any = None
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    numbered: bool = True  # the API has several choices or items, so a document has an `index`

    def found(self) -> Found:
        found: Found = []
        for index, reply in self.replies.items():
            found += reply.found(index if self.numbered else None)
        for document in found:
            if isinstance(document, Document):
                document.id = self.id
                document.model = self.model if isinstance(self.model, str) else None
                if document.text and document.token_ids is not None:
                    self._drop_doubtful_ids(document)
        return found

    def _drop_doubtful_ids(self, document: Document) -> None:
        saved = sum([len(reply.token_ids) for reply in self.replies.values()])
        if saved < (self.completion_tokens or 0):
            cause = f"has {saved} token ids but its usage counts {self.completion_tokens} tokens"
        elif self.reasoning_tokens:
            cause = "has token ids that cover hidden reasoning too"
            document.logprobs = None
        else:
            return
        document.token_ids = None
        said = f"The response {cause}, so the ids were ignored and its text was used."
        document.notes += (Note("ids_ignored", said),)


class Chunk(msgspec.Struct):
    """One record of a stream."""

    maker: str
    response: Response
    name: Any = None  # tells this stream from the maker's others
    partial: bool = True  # False if the record, met outside a stream, is a whole response
    begins: bool = False  # so an open stream of this name was cut
    with_role: tuple[int, ...] = ()  # the choices whose delta names the role, as a first one does
    trails: bool = False  # with no text, it only follows a stream and cannot open one
    ends: bool = False  # every reply of the stream
    usage_follows: bool = False
    may_be_cumulative: bool = False
    repeats: bool = False  # what earlier chunks held, if those were logged
    whole: Found | None = None  # the last event of some streams has the whole response
    closes: tuple[Any, ...] = ()  # the names of the streams that `whole` stands for
    call: Any = None  # the request's id, where a logger has added it
    lingers: bool = False  # more of its stream's events may follow the finish reason
    echo_of: str | None = None  # the maker whose chunk an SDK says again in this event
    saved: Any = None  # the record itself, for the rule
    repeated_fields: tuple[str, ...] = ()  # of `saved`, which hold the whole text so far
    error: Any = None
