"""What a model wrote in one turn, gathered from a whole response or from a stream's chunks."""

from typing import Any

import msgspec
import numpy as np

from wmk.core.arrays import TokenIds
from wmk.core.batch import as_token_ids
from wmk.core.notes import Note
from wmk.inputs.document import Document, SavedLogprobs
from wmk.inputs.records.leaves import joined_strings
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.reasoning_tags import split_reasoning
from wmk.inputs.records.record import Fields, first_object, first_value, value_at
from wmk.inputs.records.table import ID_FIELDS, MODEL_FIELDS

_ID_PREFIX = "token_id:"
_LIMITS = ("length", "max_tokens", "max_output_tokens", "repetition")


class Turn(msgspec.Struct):
    """Text is kept in pieces, which are joined once."""

    answer: list[str] = []
    reasoning: list[str] = []
    calls: dict[Any, list[Any]] = {}  # each call's arguments: values, or fragments of their JSON
    token_ids: list[TokenIds] = []
    logprobs: list[float] = []
    token_bytes: list[bytes] = []
    index: int | None = None
    finished: bool = False
    hit_limit: bool = False
    may_lack_answer: bool = False  # it is one item of a turn, such as the reasoning alone

    @property
    def is_empty(self) -> bool:
        has_text = any(self.answer) or any(self.reasoning)
        return not (has_text or self.calls or any(map(len, self.token_ids)))

    @property
    def size(self) -> int:
        fragments = [value for call in self.calls.values() for value in call if type(value) is str]
        return sum(map(len, self.answer + self.reasoning + fragments))

    def add_logprobs(self, saved: Any) -> bool:
        """Returns whether it held any. It is a chat's, a completion's, vLLM's, or plain numbers."""
        entries: Any = saved.get("content") if isinstance(saved, dict) else saved
        tokens, values = value_at(saved, "tokens"), value_at(saved, "token_logprobs")
        spellings = []
        if not tokens and "logprob" in first_object(entries):
            tokens = [entry.get("token") or "" for entry in entries]
            values = [entry.get("logprob") for entry in entries]
            spellings = [entry.get("bytes") for entry in entries]
        elif not tokens and isinstance(entries, list):
            values = list(map(_sampled_logprob, entries))
        tokens = tokens if isinstance(tokens, list) and set(map(type, tokens)) == {str} else []
        if tokens and not self.token_ids and all(each.startswith(_ID_PREFIX) for each in tokens):
            self.token_ids = [as_token_ids([int(each[len(_ID_PREFIX) :]) for each in tokens])]
        if not (isinstance(values, list) and values and set(map(type, values)) <= {float, int}):
            return False
        self.logprobs += values
        for token, spelled in zip(tokens, spellings or tokens, strict=True):
            is_spelled = isinstance(spelled, list)
            self.token_bytes.append(
                bytes(spelled) if is_spelled else token.encode("utf-8", "replace")
            )
        return True

    def drop_repeats(self, start: tuple[int, int], middle: tuple[int, int]) -> None:
        """Gateways give a text under several names. Each pair counts answer and reasoning."""
        for pieces, first, last in zip((self.answer, self.reasoning), start, middle, strict=True):
            earlier, later = "".join(pieces[first:last]), "".join(pieces[last:])
            if later in earlier:
                del pieces[last:]
            elif earlier in later:
                del pieces[first:last]

    def extend(self, later: "Turn") -> None:
        self.answer += later.answer
        self.reasoning += later.reasoning
        for number, arguments in later.calls.items():
            self.calls.setdefault(number, []).extend(arguments)
        self.token_ids += later.token_ids
        self.logprobs += later.logprobs
        self.token_bytes += later.token_bytes

    def with_tokens(self, document: Document) -> Document:
        if self.token_ids:
            ids = np.concatenate(self.token_ids) if len(self.token_ids) > 1 else self.token_ids[0]
            document.token_ids = ids if len(ids) or not document.text else None
        if self.logprobs:
            is_spelled = len(self.token_bytes) == len(self.logprobs)
            pieces = self.token_bytes if is_spelled else None
            document.logprobs = SavedLogprobs(self.logprobs, pieces)
        return document

    def documents(self) -> list[Document]:
        """A turn that only calls tools, with no text in their arguments, gives an empty call."""
        tagged, text = split_reasoning("".join(self.answer))
        hit_limit = self.hit_limit if self.finished else None
        answer = Document(text, index=self.index, hit_limit=hit_limit)
        if not (tagged or self.reasoning or self.calls or self.may_lack_answer):
            return [self.with_tokens(answer) if self.token_ids or self.logprobs else answer]
        thoughts = dict.fromkeys(filter(str.strip, ("".join(self.reasoning), tagged)))
        calls = list(filter(str.strip, map(_call_text, self.calls.values())))
        documents = [Document(thought, index=self.index, part="reasoning") for thought in thoughts]
        if text.strip() or not (self.calls or self.may_lack_answer):
            # Ids and logprobs run over all of a turn, and reasoning's mark is not the answer's.
            documents.append(answer if thoughts or self.calls else self.with_tokens(answer))
        elif self.calls and not calls:
            calls = [""]
        return documents + [Document(call, index=self.index, part="tool_call") for call in calls]


def is_limit(finish_reason: Any) -> bool:
    """SGLang gives the reason as an object's type."""
    named = finish_reason.get("type") if type(finish_reason) is dict else finish_reason
    return type(named) is str and named.lower() in _LIMITS


def _sampled_logprob(position: Any) -> Any:
    """vLLM maps token ids to entries, the sampled token first."""
    entry = next(iter(position.values()), None) if isinstance(position, dict) else position
    return entry.get("logprob") if isinstance(entry, dict) else entry


def _call_text(arguments: list[Any]) -> str:
    written = "".join(value for value in arguments if type(value) is str)
    return joined_strings([decoded(written), *(v for v in arguments if type(v) is not str)])


def drop_doubtful_ids(documents: list[Document], response: Fields) -> None:
    """`response` has the server's own count of the tokens: OpenAI's, or llama.cpp's."""
    saved = 0
    for document in documents:
        saved += 0 if document.token_ids is None else len(document.token_ids)
    if not saved:
        return
    counted = value_at(response, "usage", "completion_tokens") or response.get("tokens_predicted")
    is_short = isinstance(counted, int) and saved < counted
    if is_short:
        cause = f"has {saved} token ids but its usage counts {counted} tokens"
    elif value_at(response, "usage", "completion_tokens_details", "reasoning_tokens"):
        cause = "has token ids that cover hidden reasoning too"
    else:
        return
    said = f"The response {cause}, so the ids were ignored and its text was used."
    for document in documents:
        if document.text and document.token_ids is not None:
            document.token_ids = None
            document.logprobs = document.logprobs if is_short else None
            document.notes += (Note("ids_ignored", said),)


def labelled(documents: list[Document], fields: Fields) -> list[Document]:
    """Give them the record's own id, model and prompt."""
    identifier, model = first_value(fields, ID_FIELDS), first_value(fields, MODEL_FIELDS)
    prompt = fields.get("prompt")
    for document in documents:
        document.id = document.id if identifier is None else identifier
        document.model = model if isinstance(model, str) else document.model
        document.prompt = document.prompt or (prompt if isinstance(prompt, str) else None)
    return documents


def as_history(documents: list[Document]) -> list[Document]:
    written = [document for document in documents if (document.text or "").strip()]
    return [msgspec.structs.replace(document, part="history") for document in written]
