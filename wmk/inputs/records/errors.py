"""Why a record gives no answer, and what to do about it."""

import re
from typing import Any

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.document import Document
from wmk.inputs.records.leaves import strings
from wmk.inputs.records.prose import is_prose
from wmk.inputs.records.record import first_value
from wmk.inputs.records.table import ID_FIELDS, may_name_output

# What one record can raise, which must spoil no other.
RECORD_ERRORS = (ValueError, TypeError, AttributeError, OverflowError, RecursionError)
TOO_LONG, TOO_DEEP = Note("too_long", limits.TOO_LONG), Note("too_deep", limits.TOO_DEEP)
_WITHOUT_FLAGS = "Put the text to check in a field called text"
_UNEXPECTED_TYPE = Note(
    "unexpected_type",
    "a field of the record has an unexpected type",
    "name the text's field with --field",
)


def failed_request(error: Any) -> Note:
    while isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    message = error.get("message") or error.get("code") if isinstance(error, dict) else error
    cause = f"the request failed ({str(message or 'no response')[:200]})"
    return Note("failed_request", cause, "run it again, or pass over such records with --where")


def no_text(record: Any, field: str | None = None) -> Note:
    names = list(record) if isinstance(record, dict) else []
    listed = ", ".join(str(name)[:40] for name in names[:30]) or "none"
    cause = f"--field {field} holds no text" if field else "no text that wmk recognises"
    remedy = f"Name the text's field with --field{longest_text(record)}"
    cause += f"; the fields are: {listed}."
    return Note("no_text", cause, remedy, f"{cause} {_WITHOUT_FLAGS}")


def no_reply(record: Any) -> Note:
    cause = "the record has a request but no reply that wmk recognises."
    remedy = "Name the reply's field with --field, or pass over such records with --where"
    return Note("no_reply", cause, remedy + longest_text(record))


def record_id(record: Any) -> Any:
    return first_value(record, ID_FIELDS) if isinstance(record, dict) else None


def record_error(record: Any, error: Exception) -> Document:
    """For whatever one record has raised."""
    if isinstance(error, WmkError):
        return Document(id=record_id(record), error=error.note)
    is_deep = isinstance(error, RecursionError)
    return Document(id=record_id(record), error=TOO_DEEP if is_deep else _UNEXPECTED_TYPE)


def longest_text(record: Any) -> str:
    """Each field's longest first, since a long history would fill the list."""
    longest = sorted(strings(record), key=lambda pair: -len(pair[1]))
    by_field = {re.split(r"[.[]", path)[0]: path for path, text in reversed(longest) if text}
    paths = [path for path, text in longest if text]
    leading = set(by_field.values())
    replies = {path for path, text in longest if is_prose(text) and may_name_output(path)}
    paths.sort(key=lambda path: (path not in leading, path not in replies))
    return f". The longest text is at: {', '.join(p[:120] for p in paths[:5])}" if paths else ""
