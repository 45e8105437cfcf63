"""Reads a whole record: walks it, and settles which of its turns answer and which are history."""

import re
from typing import Any

from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.document import Document
from wmk.inputs.records import table
from wmk.inputs.records.chunks import CHUNK_FIELDS, chunk_of
from wmk.inputs.records.errors import RECORD_ERRORS, failed_request, no_text
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.logs import BUNDLE_FIELDS, bundle_of
from wmk.inputs.records.pieces import PIECES_STARTS, joined_reply, stream_in
from wmk.inputs.records.prose import SHORTEST_PROMPT, SHORTEST_PROSE
from wmk.inputs.records.reasoning_tags import may_hold_reasoning
from wmk.inputs.records.record import Contents, Fields, Kind
from wmk.inputs.records.shapes import NAMES_IN_SHAPES, SHAPE_FIELDS, failure_in
from wmk.inputs.records.table import REPLY_FIELDS, TEXT_FIELDS, Table, is_response, leading_to
from wmk.inputs.records.turn import Turn, as_history, is_limit, labelled
from wmk.inputs.records.walk import Chat, Walk
from wmk.inputs.select import at_field

_NOT_AN_OBJECT = 'the record is not a JSON object; write it as {"text": "..."}'
_TELLING_FIELDS = frozenset({*table.RECORD, *SHAPE_FIELDS})
_UNPLAIN_FIELDS = (_TELLING_FIELDS | CHUNK_FIELDS | BUNDLE_FIELDS | {"error"}) - {
    *("metadata", "token_ids", "prompt", "input", "finish_reason")
}
# All that decide how a record is read, or describe it.
KNOWN_FIELDS = frozenset(
    {
        *(*_UNPLAIN_FIELDS, *NAMES_IN_SHAPES, *REPLY_FIELDS, *table.ID_FIELDS, *table.MODEL_FIELDS),
        *("usage", "status", "finished"),
    }
)
_TRANSCRIPT_FIELDS = ("sessionId", "session_id", "uuid", "leafUuid", "messageId")
_BOOKKEEPING_TYPES = (
    *table.ASKING_ROLES,
    "summary",
    "result",
    "attachment",
    "progress",
    "queue-operation",
    "last-prompt",
)
_PIECE_TYPE = re.compile("chunk|delta|piece|text|token")


def plain_row(row: Fields) -> tuple[Document, dict[str, list[str]]] | None:
    """A short cut for the commonest record: one text, beside numbers, ids and other strings."""
    text, columns = None, {}
    for name, value in row.items():
        if name in _UNPLAIN_FIELDS:
            if text is not None or type(value) is not str or name not in TEXT_FIELDS:
                return None
            text = value
        elif type(value) is str:
            if len(value) >= SHORTEST_PROMPT or not name.isidentifier():
                if value.startswith(("[", "{")) or not name.isidentifier():
                    return None
                columns[name] = [value]
        elif len(name) >= SHORTEST_PROSE or (type(value) in (dict, list) and name != "token_ids"):
            return None
    # It may be a response's body kept as a string, or have reasoning in tags.
    if not text or text.startswith(PIECES_STARTS) or may_hold_reasoning(text):
        return None
    document = Document(text, id=row.get("id"))
    if len(row) > 2 or "id" not in row:
        if (ids := row.get("token_ids")) is not None and len(ids := as_token_ids(ids)):
            document.token_ids = ids
        if reason := row.get("finish_reason"):
            document.hit_limit = is_limit(reason)
        labelled([document], row)
    return document, columns


def contents_of(record: Any) -> Contents:
    """Raises WmkError for a record that can give nothing."""
    if type(record) is dict:
        known = _of_call(record) or _of_call({n.strip().lower(): v for n, v in record.items()})
    elif isinstance(record, list | str):
        known = _of_value(record)
    else:
        raise WmkError(_NOT_AN_OBJECT)
    contents = known or _without_shape(record)
    contents.record = record
    return contents


def _of_call(record: Fields) -> Contents | None:
    """None for a record of no known shape."""
    if _TELLING_FIELDS.isdisjoint(record):
        return None
    walk = Walk(joined_reply)
    documents = walk.response(record, "")
    is_usual = len(documents) == 1 and documents[0].part == "answer" and documents[0].text
    if not is_usual or (walk.chat and "text" in record):
        if names := _not_replies(record, walk.chat) | _late_replies(record, walk.chat, documents):
            walk = Walk(joined_reply)
            documents = walk.response(record, "", names)
        is_usual = False
    contents, chat = walk.contents, walk.chat
    if is_usual or _has_reply(documents):
        contents.kind = "known" if chat else _kind_of_row(record)
        if not is_usual and all(map(_is_empty, documents)) and (cause := failure_in(record)):
            documents = labelled([Document(error=failed_request(cause))], record)
    elif chat and (failure_in(record) or _reply_slots(record, chat) == {"empty"}):
        documents += labelled([Document(error=failed_request(failure_in(record)))], record)
    elif chat and chat.is_log and not _reply_slots(record, chat) and (chat.documents or documents):
        contents.kind = "no_reply" if chat.awaits_reply else "known"
        documents, chat = documents + labelled(chat.documents, record), None
    else:
        return contents if contents.kind == "no_output" else None
    history = _history(chat, walk.other_chats, documents)
    contents.documents = labelled(history, record) + documents if history else documents
    return contents


def _has_reply(documents: list[Document]) -> bool:
    return any(document.part != "reasoning" for document in documents)


def _is_empty(document: Document) -> bool:
    return document.text == "" and document.token_ids is None


def _reply_slots(record: Fields, chat: Chat) -> set[str]:
    """What the fields hold in which a reply was to be expected. A table's null column is unused."""
    slots = [record[n] for n in (*TEXT_FIELDS[1:], *REPLY_FIELDS, "choices") if n in record]
    return {"unknown" if slot else "empty" for slot in slots if chat.awaits_reply or slot == {}}


def _not_replies(record: Fields, chat: Chat | None) -> Table:
    """Beside a response, `text` is the prompt. A data set keeps a whole chat again in it."""
    names: Table = {}
    if isinstance(text := record.get("text"), str):
        is_copy = chat and chat.documents and not chat.awaits_reply
        is_copy = is_copy or (
            chat and any(d.text and d.text.strip() in text for d in chat.documents)
        )
        if is_copy or is_response({name: record.get(name) for name in ("choices", "output")}):
            names["text"] = "other"
    # Beside another reply, a list of strings or numbers is a label.
    fields = [name for name in (*TEXT_FIELDS, "choices") if name in record]
    lists = [n for n in fields if type(record[n]) is list and dict not in map(type, record[n])]
    return names | leading_to("other", *(lists[1:] if lists == fields else lists))


def _late_replies(record: Fields, chat: Chat | None, documents: list[Document]) -> Table:
    """A request that awaits its reply gives a meaning to a response under any name."""
    has_slot = _has_reply(documents) or not record.keys().isdisjoint((*TEXT_FIELDS, "choices"))
    if has_slot or not (chat and chat.awaits_reply):
        return {}
    unknown = [name for name in record if name not in table.RECORD]
    bodies = [name for name in unknown if is_response(record[name]) or stream_in(record[name])]
    return leading_to("output", *(bodies or [name for name in REPLY_FIELDS if name in record][:1]))


def _history(request: Chat | None, others: list[Chat], reply: list[Document]) -> list[Document]:
    """A last turn that repeats the reply is left out, as is a request that is kept twice."""
    history: list[Document] = []
    if request:
        for document in reply:
            document.prompt = request.turns
        history = as_history(request.documents) if request.documents else []
        replied = {_stripped(document): document for document in reply} if history else {}
        for last in [each for each in history if each.index == len(request.turns) - 1]:
            if same := replied.get(_stripped(last)):
                same.prompt = last.prompt
                same.index = last.index if same.index is None else same.index
                history.remove(last)
    for chat in others:
        seen = set(map(_stripped, history + reply))
        history += [each for each in as_history(chat.documents) if _stripped(each) not in seen]
    return history


def _stripped(document: Document) -> str:
    return (document.text or "").strip()


def _kind_of_row(record: Fields) -> Kind:
    """A logged call may have its caller's role too, and its response is still the model's."""
    if (role := str(record.get("role")).strip().lower()) not in table.ASKING_ROLES:
        return "known"
    has_prompt = role != "tool" and ("prompt" in record or "question" in record)
    if has_prompt and not record.keys().isdisjoint((*TEXT_FIELDS[1:], *REPLY_FIELDS)):
        return "known"
    return "known" if any(map(is_response, (record, *record.values()))) else "asking"


def _without_shape(record: Any) -> Contents:
    fields = record if isinstance(record, dict) else {}
    is_call = (
        fields.get("error") or fields.get("error_str") or not fields.keys().isdisjoint(TEXT_FIELDS)
    )
    if is_call and (cause := failure_in(fields)):
        raise WmkError(failed_request(cause))
    if nulls := [name for name in TEXT_FIELDS if fields.get(name, "") is None]:
        remedy = "remove the record, or name another --field"
        raise WmkError(Note("no_text", f"its {nulls[0]} is null", remedy))
    leaves = Leaves.of(record)
    return Contents([], leaves, "bookkeeping" if _is_bookkeeping(fields, leaves) else "unknown")


def _is_bookkeeping(line: Fields, leaves: Leaves) -> bool:
    """Claude Code's transcripts have summaries, snapshots and the like between their messages.

    A line of a type that is not known may be a reply, if it holds prose or is named as a piece.
    """
    kind = line.get("type")
    if not isinstance(kind, str) or line.keys().isdisjoint(_TRANSCRIPT_FIELDS):
        return False
    may_be_reply = _PIECE_TYPE.search(kind.lower()) or leaves.paths_with_text([])
    return kind in _BOOKKEEPING_TYPES or not may_be_reply


def _of_value(value: Any) -> Contents | None:
    """A value that is known to be the model's."""
    if isinstance(value, dict):
        return _of_call(value)
    walk = Walk(joined_reply)
    walk.contents.documents = walk.output(value, "text", "")
    if isinstance(value, list) and value and table.is_not_the_models(value[-1]):
        walk.contents.kind = "no_reply"
    return walk.contents if walk.contents.documents else None


def contents_at(record: Any, field: str) -> Contents:
    """Of the value that --field selects, without the prompts in it."""
    if not isinstance(record, dict):
        raise WmkError(_NOT_AN_OBJECT)
    value, parent = at_field(record, field)
    # Ids beside a field of another name, such as the prompt, are not that text's.
    if isinstance(value, str) and parent and field.rpartition(".")[2] in TEXT_FIELDS:
        value = {"text": value, "token_ids": parent.get("token_ids")}
    if (contents := _of_value(value)) is None:
        error = record.get("error")
        raise WmkError(failed_request(error) if error else no_text(record, field))
    leaves = contents.leaves
    for path in [p for p in leaves.columns if leaves.is_in_a_turn(p) or table.names_a_prompt(p)]:
        del leaves.columns[path]
    if contents.kind != "no_output":
        contents.kind = _kind_of_row(record)
    labelled(contents.documents, record)
    contents.record = record
    return contents


def holds_request(record: Fields) -> bool:
    """A chat that awaits its reply, at any depth and whatever it is called."""
    walk = Walk()
    walk.fields(record, table.OTHER, "", Turn())
    return bool(walk.other_chats)


def is_record(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    try:
        if chunk_of(value) or bundle_of(value):
            return True
        if (contents := contents_of(value)).kind not in ("unknown", "bookkeeping"):
            return bool(contents.documents)
    except RECORD_ERRORS:
        if isinstance(value.get("error"), dict):
            return "message" in value["error"]  # what a refused request leaves in its file
        if value.get("error") and not value.keys().isdisjoint(table.REQUEST_FIELDS):
            return True  # a failed call, whose prompt must not pass for its reply
    return bool(value.keys() & {"custom_id", "token_ids", "choices"})
