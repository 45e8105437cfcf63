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
from wmk.inputs.records.turn import Turn, as_history, is_limit
from wmk.inputs.records.walk import Chat, Walk, labelled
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
_OUTPUT_TYPE = re.compile(
    "assistant|answer|chunk|completion|delta|output|reply|response|text|token"
)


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
        document.hit_limit = is_limit(row.get("finish_reason"))
        labelled([document], row)
    return document, columns


def contents_of(record: Any) -> Contents:
    """Raises WmkError for a record that can give nothing."""
    contents: Contents | None
    if type(record) is dict:
        contents = _of_call(record) or _of_call({n.strip().lower(): v for n, v in record.items()})
    elif isinstance(record, list | str):
        contents = _of_value(record)
    else:
        raise WmkError(_NOT_AN_OBJECT)
    contents = contents or _without_shape(record)
    contents.record = record
    return contents


def _of_call(record: Fields) -> Contents | None:
    if _TELLING_FIELDS.isdisjoint(record):
        return None
    walk = Walk(joined_reply)
    documents = walk.response(record, "")
    is_usual = len(documents) == 1 and documents[0].part == "answer" and documents[0].text
    if ("text" in record or not is_usual) and (
        names := _names_by_company(record, documents, walk.chats)
    ):
        walk = Walk(joined_reply)
        documents, is_usual = walk.response(record, "", names), False
    contents, chats = walk.contents, walk.chats
    if is_usual or any(document.part != "reasoning" for document in documents):
        contents.kind = "known" if chats else _kind_of_row(record)
        has_text = is_usual or any(d.text != "" or d.token_ids is not None for d in documents)
        if not has_text and (cause := failure_in(record)):
            documents = labelled([Document(error=failed_request(cause))], record)
    elif chat := next((each for each in chats if each.state != "earlier chat"), None):
        slots = [record[n] for n in (*TEXT_FIELDS[1:], *REPLY_FIELDS, "choices") if n in record]
        lacks_reply = bool(slots) if chat.awaits_reply else {} in slots  # a null column is unused
        if (cause := failure_in(record)) or (lacks_reply and not any(slots)):
            documents += labelled([Document(error=failed_request(cause))], record)
        elif chat.state == "chat" and not lacks_reply and (chat.documents or documents):
            documents += labelled(chats.pop(chats.index(chat)).documents, record)
            contents.kind = "no_reply" if chat.awaits_reply else "known"
            return _with_history(contents, documents, chats, record)
        else:
            return contents if contents.kind == "no_output" else None
    else:
        return contents if contents.kind == "no_output" else None
    for document in documents if chats and chats[0].state != "earlier chat" else ():
        document.prompt = chats[0].turns
    return _with_history(contents, documents, chats, record)


def _names_by_company(record: Fields, documents: list[Document], chats: list[Chat]) -> Table:
    """The few names whose meaning depends on what stands beside them. Most records have none."""
    chat = next((each for each in chats if each.state != "earlier chat"), None)
    fields = [name for name in TEXT_FIELDS if name in record]
    names: Table = {}
    if isinstance(text := record.get("text"), str):
        # Data sets keep the whole chat again as `text`. Beside a response it is the prompt.
        said = (
            [t["content"].strip() for t in chat.turns if t["role"] == "assistant"] if chat else []
        )
        is_chat = chat and said and (not chat.awaits_reply or any(s and s in text for s in said))
        if is_chat or is_response({name: record.get(name) for name in ("choices", "output")}):
            names["text"] = "other"
            fields.remove("text")
    if len(fields) + ("choices" in record) > 1:  # then a list of strings or numbers is a label
        lists = [n for n in fields if type(record[n]) is list and dict not in map(type, record[n])]
        names |= leading_to("other", *lists[len(lists) == len(fields) + ("choices" in record) :])
    has_reply = not names and any(document.part != "reasoning" for document in documents)
    if chat and chat.awaits_reply and not (fields or has_reply or "choices" in record):
        unknown = [name for name in record if name not in table.RECORD]
        bodies = [name for name in unknown if is_response(record[name]) or stream_in(record[name])]
        names |= leading_to("output", *(bodies or [n for n in REPLY_FIELDS if n in record][:1]))
    return names


def _with_history(
    contents: Contents, documents: list[Document], chats: list[Chat], record: Fields
) -> Contents:
    """A last turn that repeats the reply is left out, as is a request that is kept twice."""
    history: list[Document] = []
    for chat in chats:
        if not chat.documents:
            continue
        is_again = bool(history) or chat.state == "earlier chat"
        known = {(document.text or "").strip(): document for document in history + documents}
        for earlier in as_history(chat.documents):
            repeat = known.get((earlier.text or "").strip())
            if repeat is None or not (is_again or earlier.index == len(chat.turns) - 1):
                history.append(earlier)
            elif not is_again:
                repeat.prompt = earlier.prompt
                repeat.index = earlier.index if repeat.index is None else repeat.index
    contents.documents = labelled(history, record) + documents if history else documents
    return contents


def _kind_of_row(record: Fields) -> Kind:
    """A logged call may have its caller's role too, and its response is still the model's."""
    if "role" not in record or str(record["role"]).strip().lower() not in table.ASKING_ROLES:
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
    # Claude Code's transcripts have summaries, snapshots and the like between their messages.
    kind = fields.get("type")
    is_typed = isinstance(kind, str) and not _OUTPUT_TYPE.search(kind.lower())
    is_of_a_transcript = is_typed and not fields.keys().isdisjoint(_TRANSCRIPT_FIELDS)
    return Contents([], Leaves.of(record), "bookkeeping" if is_of_a_transcript else "unknown")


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
    walk = Walk(joined_reply)
    walk.fields(record, table.OTHER, "", Turn())
    return bool(walk.chats)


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
