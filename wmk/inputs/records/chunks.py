"""Tells a chunk of a stream: which stream it is of, where in it, and which names hold its text."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import msgspec

from wmk.inputs.records.leaves import Leaves, child_path
from wmk.inputs.records.record import Contents, Fields, first_object, first_value, value_at
from wmk.inputs.records.table import CHOICES, FINISH, STREAM_WORDS, State, Table, leading_to
from wmk.inputs.records.turn import Turn
from wmk.inputs.records.walk import Walk

_ENVELOPES = ("chunk", "data", "event", "response")  # in which a logger may put each chunk
# What a logger may call the request, which tells apart streams that have no name of their own.
_CALL_NAMES = tuple(word + ending for ending in ("_id", "Id", "") for word in STREAM_WORDS)
_BEDROCK_EVENTS = (
    *("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop"),
    "messageStop",
)


class _Events(NamedTuple):
    """Of an API whose chunks have a type."""

    maker: str
    field: str  # that holds the type; Bedrock's events have it as their one name
    types: str  # a pattern
    table: Table
    pieces: tuple[str, ...] = ()  # the names whose strings are of the part that the type tells


_EVENTS = (
    # The `.stream()` helpers of OpenAI's and Anthropic's SDKs say each chunk again.
    _Events(
        "echo of openai",
        "type",
        r"((logprobs\.)?(content|refusal)|tool_calls\.function\.arguments)\.(delta|done)",
        leading_to("repeat", "parsed", "parsed_arguments"),
        ("delta", "content", "refusal", "arguments_delta", "arguments"),
    ),
    _Events(
        "echo of anthropic",
        "type",
        "text|thinking|input_json|citation|signature",
        {},
        ("text", "thinking", "partial_json"),
    ),
    _Events(
        "anthropic",
        "type",
        r"ping|message_(start|delta|stop)|content_block_(start|delta|stop)",
        {"message": "message", "delta": "message", "content_block": "content"},
    ),
    _Events(
        "responses", "type", r"response\..*", {"item": "content"}, ("delta", "text", "arguments")
    ),
    _Events(
        "cohere",
        "type",
        r"(message|content|citation|tool-call|tool-plan)-(start|delta|end)",
        {"delta": FINISH | {"message": "message"}},
    ),
    _Events(
        "cohere 1",
        "event_type",
        r"stream-(start|end|error)|(text|citation|search-queries|tool-calls)-generation"
        "|search-results|tool-calls-chunk",
        FINISH | {"tool_calls": "call", "response": {"text": "content", "generations": "content"}},
        ("text",),
    ),
    _Events(
        "interactions",
        "event_type",
        r"(step|interaction)\..*",
        {"step": "content", "delta": "content", "interaction": {"steps": "content"}},
    ),
    _Events(
        "bedrock", "", ".*", {"contentBlockDelta": {"delta": "message"}, "messageStop": FINISH}
    ),
)
_BEGINS = re.compile(r"(message|stream)[_-]?[sS]tart|(response|interaction)\.created")
_ENDS = re.compile(r"message[_-]?([sS]top|end)|stream-end|interaction\.completed")
_REPEATS = re.compile(r".*(_stop|\.done)|stream-end|interaction\.completed")
_LAST_OF_A_RESPONSE = re.compile(r"response\.(completed|incomplete|failed|done)")
_DELTA: Table = CHOICES["choices"] | {"message": "other"}
_OLLAMA: Table = FINISH | {"response": "content", "thinking": "reasoning", "message": "message"}


class Chunk(msgspec.Struct):
    """One record of a stream."""

    maker: str
    table: Table  # of its body, or of each of its choices
    choices: str | None = None  # the field that lists them
    name: Any = None  # tells this stream from the maker's others
    index: int = 0  # of its one choice
    is_numbered: bool = False
    partial: bool = True  # False if the record, met outside a stream, is a whole response
    begins: bool = False  # so an open stream of this name was cut
    with_role: tuple[int, ...] = ()  # the choices whose delta names the role, as a first one does
    trails: bool = False  # with no text, it only follows a stream and cannot open one
    ends: bool = False  # every turn of the stream
    may_be_cumulative: bool = False
    may_lack_answer: bool = False
    repeats: bool = False  # what earlier chunks held, if those were logged
    lingers: bool = False  # more of its stream's events may follow the finish reason
    streamed_call: int | None = None  # the tool call that it may continue
    response: Fields | None = None  # the last event of some streams has the whole response
    closes: tuple[Any, ...] = ()  # the names of the streams that `response` stands for
    echo_of: str | None = None  # the maker whose chunk an SDK says again in this event
    error: Any = None
    call: Any = None  # the request, where a logger has named it
    saved: Fields = {}  # the record, and in it
    body: Fields = {}
    envelope: str = ""
    # These are set by `read`.
    turns: dict[int, Turn] = {}
    leaves: Leaves = msgspec.field(default_factory=Leaves)
    whole: Contents | None = None

    @property
    def has_counts(self) -> bool:
        return bool(self.body.get("usage") or self.body.get("tokens_predicted"))

    def label(self, names: tuple[str, ...]) -> Any:
        """Its id or model, which Anthropic, Gemini and SGLang keep one level down."""
        inner = first_value(self.body, ("message", "interaction", "meta_info"))
        places = (place for place in (inner, self.body, self.saved) if type(place) is dict)
        return next((v for place in places if (v := first_value(place, names)) is not None), None)

    def read(self) -> None:
        walk, body, path = Walk(streamed_call=self.streamed_call), self.body, self.envelope
        walk.shortest = 0  # the next chunk may continue any string
        self.leaves, turn = walk.contents.leaves, Turn(may_lack_answer=self.may_lack_answer)
        gathered: Table = {"snapshot": "repeat"} if "type" in self.saved else {}  # by an SDK
        if self.envelope:
            walk.fields(self.saved, gathered | {self.envelope: "repeat"}, "", turn)
        if self.choices:
            walk.fields(body, gathered | {self.choices: "repeat"}, path, turn)
            path, self.turns = f"{child_path(path, self.choices)}[]", {}
            for position, choice in enumerate(body[self.choices] or ()):
                index = position if choice.get("index") is None else int(choice["index"])
                walk.fields(choice, self.table, path, self.turns.setdefault(index, Turn()))
        else:
            walk.fields(body, gathered | self.table, path, turn)
            self.turns = {int(self.index): turn}
        if self.repeats:  # so its text may be left out of the reply
            self.leaves.add(
                [d.text for each in self.turns.values() for d in each.documents()], path
            )
        if self.response is not None:
            walk = Walk()
            self.whole = walk.contents
            self.whole.documents = walk.response(self.response, "")


def _openai(body: Fields, in_events: bool) -> Chunk | None:
    listed, kind = body["choices"], str(body.get("object"))
    first = first_object(listed)
    if kind == "chat.completion" and "message" in first and "delta" not in first:
        return None
    is_part = "delta" in first or kind.endswith(".chunk") or (in_events and "message" not in first)
    is_part |= kind == "" and body.get("id") == ""  # the verdicts of Azure's filters
    is_part |= listed == [] and "prompt_filter_results" in body and not body.get("usage")
    if not is_part:
        if not (listed == [] and body.get("usage")) and kind != "text_completion":
            return None
        # A completion's chunk looks like a whole one, but for its finish reason.
        is_part = not listed or ("id" in body and first.get("finish_reason", "") is None)
    if listed and not first:
        return None
    # Some servers put the message so far beside each delta.
    repeats = bool(first.get("message")) and not value_at(first, "delta", "content")
    return Chunk(
        "openai",
        CHOICES["choices"] if repeats else _DELTA,
        "choices",
        body.get("id"),
        is_numbered=True,
        partial=is_part,
        with_role=tuple(c.get("index") or 0 for c in listed or () if value_at(c, "delta", "role")),
        # Filters' verdicts and usage counts can come after the finish reason.
        trails=bool(body.get("usage")) or not (first.get("delta") or first.get("finish_reason")),
        repeats=repeats,
        streamed_call=None if repeats else 0,
    )


@lru_cache(maxsize=256)
def _event_of(field: str, kind: str) -> Chunk | None:
    """What all events of a type have in common."""
    api = next((a for a in _EVENTS if a.field == field and re.fullmatch(a.types, kind)), None)
    if api is None:
        return None
    maker, _, _, table, pieces = api
    state: State = "arguments" if re.search("call|json", kind) else "content"
    if re.search("think|reason|tool-calls-generation", kind):  # Cohere's plan for its calls
        state = "reasoning"
    elif re.search(r"^logprobs|audio\.delta|tool-calls-chunk", kind):
        state = "repeat"
    begins, repeats = bool(_BEGINS.fullmatch(kind)), bool(_REPEATS.fullmatch(kind))
    is_echo = maker.startswith("echo of ")
    so_far: Table = {"arguments": "repeat"} if is_echo and not repeats else {}
    return Chunk(
        maker,
        leading_to(state, *pieces) | table | so_far,
        begins=begins,
        trails=not begins or maker == "responses",
        ends=bool(_ENDS.fullmatch(kind)) or (is_echo and repeats and state != "repeat"),
        may_lack_answer=is_echo or maker == "responses",
        repeats=repeats,
        lingers=kind == "message_delta",
        echo_of=maker.removeprefix("echo of ") if is_echo else None,
    )


def _event(field: str, body: Fields, in_events: bool) -> Chunk | None:
    """Only the first event names its message, so one stream is open at a time."""
    kind = field if field in _BEDROCK_EVENTS else str(body[field])[:80]
    if not (common := _event_of("" if field in _BEDROCK_EVENTS else field, kind)):
        return None
    index = body.get("index") or value_at(body, "contentBlockDelta", "contentBlockIndex") or 0
    chunk = msgspec.structs.replace(common, streamed_call=None if common.repeats else index)
    match chunk.maker:
        case "echo of anthropic" if "snapshot" not in body and kind != "signature":
            return None
        case "echo of anthropic" | "echo of openai":
            said = body.get("delta") or body.get("text")
            chunk.begins = bool(said) and said == body.get("snapshot")
        case "anthropic" if "text" in body:
            return None
        case "cohere":
            chunk.error = value_at(body, "delta", "error")
        case "cohere 1":
            reason = str(body.get("finish_reason"))
            chunk.error = body.get("err") or (reason.startswith("ERROR") and reason)
            chunk.index = index
        case "interactions" if body.keys().isdisjoint(("index", "interaction", "interaction_id")):
            return None
        case "interactions":
            chunk.with_role = (0,) if (kind, index) == ("step.start", 0) else ()
        case "responses":
            _name_the_item(chunk, body, kind)
    return chunk


def _name_the_item(chunk: Chunk, event: Fields, kind: str) -> None:
    """The Responses API's events name an item and not a response, so each item is a stream."""
    chunk.name = event.get("item_id") or value_at(event, "item", "id")
    chunk.index, chunk.is_numbered = event.get("output_index") or 0, True
    if _LAST_OF_A_RESPONSE.fullmatch(kind):
        response = event.get("response") or {"error": "no response"}
        chunk.response = {"output": []} | response | {"object": "response"}
        chunk.closes = (None, *(item.get("id") for item in chunk.response.get("output") or []))
        chunk.table = {"response": "repeat"}


def _bedrock_usage(body: Fields, in_events: bool) -> Chunk | None:
    is_usage = len(body) == 1 and value_at(body, "metadata", "usage") is not None
    return Chunk("bedrock", {}, trails=True) if is_usage else None


def _gemini(body: Fields, in_events: bool) -> Chunk | None:
    first = first_object(body["candidates"])
    if FINISH.keys().isdisjoint(first) and not isinstance(first.get("content"), dict):
        return None
    name = body.get("responseId") or body.get("response_id") or body.get("id")
    is_part = not all(any(map(each.get, FINISH)) for each in body["candidates"])
    table = CHOICES["candidates"]
    return Chunk("gemini", table, "candidates", name, is_numbered=True, partial=is_part)


def _ollama(body: Fields, in_events: bool) -> Chunk | None:
    has_text = isinstance(body.get("response"), str) or isinstance(body.get("message"), dict)
    if not (has_text and "model" in body and isinstance(done := body["done"], bool)):
        return None
    return Chunk(f"ollama {body['model']}", _OLLAMA, partial=not done, ends=done)


def _llama_cpp(body: Fields, in_events: bool) -> Chunk | None:
    if not (isinstance(stop := body["stop"], bool) and isinstance(body.get("content"), str)):
        return None
    table: Table = {"content": "content", "tokens": "ids", "stop": "finish"}
    return Chunk(
        "llama.cpp", table, index=body.get("index") or 0, is_numbered=True, partial=not stop
    )


def _tgi(body: Fields, in_events: bool) -> Chunk | None:
    if not isinstance(value_at(body, "token", "text"), str):
        return None
    token: Table = {} if body["token"].get("special") else {"text": "content"}
    whole = None if body.get("generated_text") is None else body
    return Chunk(
        "tgi", {"token": token, "generated_text": "repeat"}, response=whole, closes=(None,)
    )


def _sglang(body: Fields, in_events: bool) -> Chunk | None:
    meta = body["meta_info"]
    is_chunk = isinstance(meta, dict) and (in_events or "finish_reason" in meta)
    if not (is_chunk and isinstance(body.get("text"), str)):
        return None
    return Chunk(
        "sglang",
        {"text": "content", "meta_info": FINISH},
        name=meta.get("id"),
        index=body.get("index") or 0,
        is_numbered="index" in body,
        partial=not meta.get("finish_reason"),
        may_be_cumulative=True,
    )


def _vllm(body: Fields, in_events: bool) -> Chunk | None:
    finished, name = body.get("finished"), body.get("request_id")
    has_text = not first_object(body["outputs"]).keys().isdisjoint(("text", "token_ids"))
    if not (has_text and isinstance(finished, bool)):
        return None
    chunk = Chunk("vllm", CHOICES["outputs"], "outputs", name, is_numbered=True)
    chunk.partial, chunk.ends, chunk.may_be_cumulative = not finished, finished, True
    return chunk


# For each API, a field that its chunks have.
_APIS: dict[str, Callable[[Fields, bool], Chunk | None]] = {
    "choices": _openai,
    **{field: partial(_event, field) for field in ("type", "event_type", *_BEDROCK_EVENTS)},
    "candidates": _gemini,
    "done": _ollama,
    "stop": _llama_cpp,
    "token": _tgi,
    "meta_info": _sglang,
    "outputs": _vllm,
    "metadata": _bedrock_usage,
}
CHUNK_FIELDS = frozenset({*_APIS, *_ENVELOPES})
_WHOLE_CALL_FIELDS = frozenset({"messages", "contents", "request", "custom_id"})


def chunk_of(record: Any, *, in_events: bool = False) -> Chunk | None:
    """`in_events` says that the record came as a server-sent event."""
    if type(record) is not dict or CHUNK_FIELDS.isdisjoint(record):
        return None
    if not _WHOLE_CALL_FIELDS.isdisjoint(record):  # which has history to be read
        return None
    is_bare = "prompt" in record or record.keys().isdisjoint(_ENVELOPES)
    for envelope in ("",) if is_bare else ("", *_ENVELOPES):
        body: Any = record.get(envelope) if envelope else record
        for field in filter(_APIS.__contains__, body) if type(body) is dict else ():
            if chunk := _APIS[field](body, in_events):
                return _in_its_record(chunk, record, envelope)
    return None


def _in_its_record(chunk: Chunk, record: Fields, envelope: str) -> Chunk:
    chunk.saved, chunk.envelope = record, envelope
    chunk.body = record[envelope] if envelope else record
    if not chunk.name or chunk.maker == "responses":
        chunk.call = first_value(record, _CALL_NAMES)
    chunk.error = chunk.error or record.get("error")
    # An SDK's helper hands on each chunk like this, and its `done` events are still to come.
    chunk.lingers |= "snapshot" in record and record.get("type") == "chunk"
    return chunk
