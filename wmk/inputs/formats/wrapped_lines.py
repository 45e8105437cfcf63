"""A program's line inside the string that `--field` selects, as Docker and log services wrap one.

Scored as text, its history would pass for the reply. But a model may write JSON too, so a string is
taken for a line only if its wrapper is a log service's, or if it shows itself to be a call.
"""

import io
import re
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.document import Document
from wmk.inputs.formats.log import may_be_an_answer, read_log
from wmk.inputs.formats.log_lines import may_hold_records, object_ending
from wmk.inputs.formats.log_survey import has_stamp
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.apis import registry as apis
from wmk.inputs.records.calls import is_logged_call
from wmk.inputs.records.deltas import deltas_found
from wmk.inputs.records.extracted import Fields, Found, first_object
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.logs.registry import is_record
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.inputs.records.record import END_OF_STREAM, Record
from wmk.inputs.records.turns.chats import nested_requests
from wmk.inputs.records.turns.reply import Reply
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


class Unwrapped(NamedTuple):
    records: list[Record]  # to be read as if they stood in the file
    other: Found


def unwrapped(wrapper: Any, options: ReadOptions) -> Unwrapped | None:
    """None unless `--field` selects a line of a log, or a list of them."""
    if not (options.field and isinstance(wrapper, dict)):
        return None
    try:
        selected = at_field(wrapper, options.field)[0]
    except WmkError:  # it is reported if --where selects the record
        return None
    texts = selected if isinstance(selected, list) else [selected]
    if set(map(type, texts)) != {str}:
        return None
    is_log = _is_a_log_services(wrapper, options.field)
    if not (is_log or any(map(_is_a_call, texts))):
        return None
    lines = Unwrapped([], [])
    for position, text in enumerate(texts):
        records = _records_in(text, options) if is_log or _is_a_call(text) else []
        if records and all(map(_can_be_read, records)):
            lines.records.extend(records)
        elif records or _is_a_call(text):
            lines.other.append(_unreadable(text, _UNKNOWN, options))
        elif is_log and _is_part_of_a_record(text):
            lines.other.append(_unreadable(text, _SPLIT, options))
        elif is_log and (text.isspace() or (options.needs_answers and _is_a_status_line(text))):
            lines.other.append("other_records")
        else:
            as_text = Reply([text]).found(position if texts is selected else None)
            lines.other.extend(deltas_found(text) or [*as_text, Leaves.of_log_lines(text)])
    return lines


def _unreadable(text: str, cause: str, options: ReadOptions) -> Document:
    if options.unreadable_is_error:
        return Document(error=Note("unreadable_record", cause))
    return Document(
        text, notes=(Note("unreadable_record", f"It was scanned as plain text: {cause}."),)
    )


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
    has_request = len(record) > 1 and bool(nested_requests(record))
    return has_request or is_logged_call(line[len(prefix) :]) or _is_a_chunk(record)


def _is_a_chunk(record: Fields) -> bool:
    """One that names its model or type, since an agent too may write `"done": false`."""
    if "model" not in record and "type" not in record:
        return False
    try:
        return apis.chunk_of(record) is not None
    except msgspec.ValidationError:
        return False


def _records_in(text: str, options: ReadOptions) -> list[Record]:
    """With the text between them; or none, if it is all text."""
    if not (may_hold_records(text, None) or "[DONE]" in text):
        return []
    source = TextSource(io.BytesIO(text.encode(errors="surrogatepass")), "utf-8")
    records = list(read_log(source, replace(options, field=None)))
    rest = [record for record in records if record.value is not END_OF_STREAM]
    is_text = all(record.passed_over or (record.stray and not record.note) for record in rest)
    return [] if rest and is_text else records


def _can_be_read(record: Record) -> bool:
    value = record.value
    is_parsed = isinstance(value, dict | list)
    return not is_parsed or is_record(first_object(value) or value)
