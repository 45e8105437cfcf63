"""What a record's other fields hold: a request's history, a stream, or prose."""

from collections.abc import Collection

from wmk.inputs.records.extracted import (
    SHORTEST_PROSE,
    Fields,
    Found,
    OtherText,
    documents_in,
    may_be_output,
    other_text,
    text_of,
)
from wmk.inputs.records.raw_streams import streamed_body
from wmk.inputs.records.turns.chats import as_history
from wmk.inputs.records.turns.requests import nested_chats


def with_unknown_fields(found: Found, record: Fields, read: Collection[str]) -> Found:
    rest = {
        name: value
        for name, value in record.items()
        if (type(value) in (dict, list) or (type(value) is str and len(value) >= SHORTEST_PROSE))
        and name not in read
        and name != "usage"  # in nearly every response, and all numbers
    }
    if not rest:
        return found
    more: Found = []
    for chat in nested_chats(rest):
        turns = as_history(chat.found())
        if chat.awaits_reply:
            more += turns
        else:  # it may as well be an example or a reference
            more += [OtherText("a nested chat", text_of(turn), "history") for turn in turns]
    for name in list(filter(may_be_output, rest)):
        if joined := streamed_body(rest[name]):
            more += [OtherText(name, d.text, d.part) for d in documents_in(joined) if d.text]
    if more:  # gateways keep a request, or a reply, twice
        seen = {text_of(item).strip() for item in found}
        more = [item for item in more if text_of(item).strip() not in seen]
    return found + other_text(rest, ()) + more
