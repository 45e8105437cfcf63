"""A program's line inside the string that `--field` selects, as Docker and log services wrap one.

Scored as text, its history would pass for the reply. But a model may write JSON too, so a string is
taken for a line only if its wrapper is a log service's, or if it shows itself to be a call.
"""

import io
import re
from typing import Any

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.formats.log import (
    has_stamp,
    may_be_an_answer,
    may_hold_records,
    object_ending,
    read_log,
)
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.records.chunks import chunk_of
from wmk.inputs.records.contents import holds_request, is_record
from wmk.inputs.records.errors import RECORD_ERRORS
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.pieces import joined_reply
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.inputs.records.record import END_OF_STREAM, Contents, Fields, Record, first_object
from wmk.inputs.records.turn import Turn
from wmk.inputs.records.walk import is_logged_call
from wmk.inputs.select import at_field

# Fields that only Google Cloud and CloudWatch have.
_LINE_FIELD = re.compile(r'"?(?:textPayload|@message)"?|logEvents\[.*\]\.message')
_EVENTS_FIELD = re.compile(r"events\[.*\]\.message")
_CLOUDWATCH_FIELDS = ("logStreamName", "ingestionTime")
_DOCKER_PART_BYTES = range(16381, 16394)  # 16 KiB, give or take a character cut in two
_LONGEST_STATUS_LINE = 200
_SPLIT = (
    "this line holds part of a record, which is indented or was split by Docker. Join the lines "
    "first, as jq -j .log does"
)
_UNKNOWN = (
    "--field selects a logged call inside a string, with no reply that wmk recognises. Take the "
    "calls out first, with jq for one, and name the reply's field in those"
)


def unwrapped(wrapper: Any, field: str) -> list[Record]:
    """Nothing, unless `field` selects a line of a log, or a list of them."""
    try:
        selected = at_field(wrapper, field)[0] if isinstance(wrapper, dict) else None
    except WmkError:  # it is reported if --where selects the record
        return []
    texts: list[Any] = selected if isinstance(selected, list) else [selected]
    if set(map(type, texts)) != {str}:
        return []
    is_log = _is_a_log_services(wrapper, field)
    if not (is_log or any(map(_is_a_call, texts))):
        return []
    lines: list[Record] = []
    for position, text in enumerate(texts):
        records = _records_in(text) if is_log or _is_a_call(text) else []
        if records and all(map(_can_be_read, records)):
            lines += records
        elif records or _is_a_call(text):
            lines.append(_unreadable(text, _UNKNOWN))
        elif is_log and _is_part_of_a_record(text):
            lines.append(_unreadable(text, _SPLIT))
        elif is_log and text.isspace():
            lines.append(Record(Contents(kind="no_output")))
        else:
            documents = Turn([text], index=position if texts is selected else None).documents()
            plain = Contents(documents, Leaves.of_log_lines(text))
            plain.kind = "chatter" if is_log and _is_a_status_line(text) else "known"
            lines.append(Record(joined_reply(text, "") or plain))
    return lines


def _unreadable(text: str, cause: str) -> Record:
    note = Note("unreadable_record", f"It was scanned as plain text: {cause}.")
    return Record(Contents.of_text(text, "unreadable", note, Note("unreadable_record", cause)))


def _is_a_log_services(wrapper: Fields, field: str) -> bool:
    """Any table may have a column named `log` or `message`, so the fields beside it must agree."""
    if field == "log":
        return wrapper.get("stream") in ("stdout", "stderr")
    if _EVENTS_FIELD.fullmatch(field):
        wrapper, field = first_object(wrapper.get("events")), "message"
    is_cloudwatchs = field == "message" and not wrapper.keys().isdisjoint(_CLOUDWATCH_FIELDS)
    return is_cloudwatchs or bool(_LINE_FIELD.fullmatch(field))


def _is_part_of_a_record(text: str) -> bool:
    line = text.strip()
    if line == "{" or (line.endswith("{") and has_stamp(line)):
        return True
    size = len(text.encode(errors="surrogatepass"))
    return size in _DOCKER_PART_BYTES and "{" in text and not text.endswith("\n")


def _is_a_status_line(text: str) -> bool:
    """Such as a server's access line. Where in doubt, a line is judged."""
    is_brief = len(text) <= _LONGEST_STATUS_LINE and "\n" not in text.strip()
    return is_brief and has_stamp(text) and not may_be_an_answer(text)


def _is_a_call(text: str) -> bool:
    if not (line := text.rstrip()).endswith("}") or "\n" in line:
        return False
    record, prefix = object_ending(line)
    if not isinstance(record, dict) or len(prefix) >= SHORTEST_PROSE:
        return False
    try:
        # A chunk must name its model or type, since an agent too may write `"done": false`.
        is_chunk = ("model" in record or "type" in record) and bool(chunk_of(record))
        has_request = len(record) > 1 and holds_request(record)
    except RECORD_ERRORS:
        return False
    return is_chunk or has_request or is_logged_call(line[len(prefix) :])


def _records_in(text: str) -> list[Record]:
    """With the text between them; or none, if it is all text."""
    if not (may_hold_records(text, None) or "[DONE]" in text):
        return []
    source = TextSource(io.BytesIO(text.encode(errors="surrogatepass")), "utf-8")
    records = list(read_log(source, None))
    rest = [record.value for record in records if record.value is not END_OF_STREAM]
    is_text = all(type(value) is Contents and not value.refusal for value in rest)
    return [] if rest and is_text else records


def _can_be_read(record: Record) -> bool:
    value = record.value
    return not isinstance(value, dict | list) or is_record(first_object(value) or value)
