"""What a shape finds in a record, and how it looks for text that it did not expect."""

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from types import NoneType
from typing import Any, Final, Literal, TypeAlias

import msgspec

from wmk.core.errors import WmkError
from wmk.inputs.document import Document, Part
from wmk.inputs.passed_over import Reason


class OtherText(msgspec.Struct, frozen=True):
    """Prose in a field that wmk does not know, so a model may or may not have written it."""

    path: str
    text: str
    part: Part = "answer"


Fields: TypeAlias = dict[str, Any]
Item: TypeAlias = Document | OtherText | Reason | Literal["no_reply"]
Found: TypeAlias = list[Item]

NO_REPLY: Final = "no_reply"  # the turns beside it end on the user's or a tool's

SHORTEST_PROSE = 100  # in characters; about the least in which a mark can be found
_FEWEST_SPACES = 5
_LONGEST_MEAN_PIECE = 24  # in characters; a text so short is not worth scoring alone
_LONGEST_MEAN_UNSPACED_PIECE = 4
_FIRST_UNSPACED_LETTER = "\u0e00"  # Thai; Chinese and Japanese come later
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Fields with one of these words in their name hold bookkeeping, or what a model was given.
_BOOKKEEPING = frozenset(
    {
        *("meta", "metadata", "header", "error", "exception", "traceback", "usage", "logprob"),
        *("token", "annotation", "citation", "context", "signature", "information"),
    }
)
_NOT_OUTPUT = _BOOKKEEPING | {
    *("prompt", "input", "instruction", "question", "query", "system", "request", "user"),
    *("reference", "target", "expected", "gold", "tool", "schema", "format"),
    *("param", "parameter", "config"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


def documents_in(found: Found) -> list[Document]:
    return [item for item in found if isinstance(item, Document)]


def text_of(item: Item) -> str:
    return "" if isinstance(item, str) else item.text or ""


def is_prose(text: str) -> bool:
    """Long, and no hash, address or encoded file. Some scripts are written without spaces."""
    return len(text) >= SHORTEST_PROSE and (
        not text.isascii() or text.count(" ") + text.count("\n") >= _FEWEST_SPACES
    )


def joined_pieces(value: Any) -> str | None:
    """One text that was saved as a list of its tokens or deltas, or None for any other value.

    Pieces bring their own spaces, which the items of a list of labels or short answers do not.
    """
    if not isinstance(value, list) or not set(map(type, value)) <= {str, NoneType}:
        return None
    text = "".join(pieces := list(filter(None, value)))
    if not is_prose(text):
        return None
    mean_length = len(text) / len(pieces)
    if sum(piece != piece.strip() for piece in pieces) < len(pieces) / 10:
        is_unspaced_script = sum(c >= _FIRST_UNSPACED_LETTER for c in text) > len(text) / 2
        return text if is_unspaced_script and mean_length <= _LONGEST_MEAN_UNSPACED_PIECE else None
    # A completion API starts every answer with a space. Deltas do so only if each is one word.
    are_answers = all(p[0] == " " for p in pieces[1:]) and any(" " in p.strip() for p in pieces)
    return text if mean_length <= _LONGEST_MEAN_PIECE and not are_answers else None


@lru_cache(maxsize=1024)
def may_be_output(name: str) -> bool:
    return _NOT_OUTPUT.isdisjoint(_words(name))


@lru_cache(maxsize=1024)
def is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower().removesuffix("s") for word in _WORD.findall(name)]


def strings(value: Any, path: str = "", *, outputs_only: bool = False) -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, after the expression that selects it."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for name, child in value.items():
            if isinstance(child, str | dict | list) and (not outputs_only or may_be_output(name)):
                step = name if _IDENTIFIER.fullmatch(name) else json.dumps(name)
                child_path = f"{path}.{step}" if path else step
                yield from strings(child, child_path, outputs_only=outputs_only)
    elif isinstance(value, list) and not {str, dict, list}.isdisjoint(map(type, value)):
        if text := joined_pieces(value):
            yield path, text
            return
        for position, child in enumerate(value):
            yield from strings(child, f"{path}[{position}]", outputs_only=outputs_only)


def joined_strings(value: Any) -> str:
    return "\n".join(text for _, text in strings(value) if text)


def other_text(record: Fields, read: Collection[str]) -> Found:
    """The prose outside the fields that were `read`, other than prompts and bookkeeping."""
    rest = {
        name: value
        for name, value in record.items()
        if name not in read and _may_hold_prose(value) and may_be_output(name)
    }
    if not rest:
        return []
    return [
        OtherText(path, text) for path, text in strings(rest, outputs_only=True) if is_prose(text)
    ]


def _may_hold_prose(value: Any) -> bool:
    if type(value) is str:
        return len(value) >= SHORTEST_PROSE
    return type(value) in (dict, list)


def _with_every_value(members: list[tuple[str, Any]]) -> Fields:
    """A model may write a key twice in a call's arguments, and each value is then its text."""
    if len(kept := dict(members)) == len(members):
        return kept
    others: Fields = {}
    prose: dict[str, list[str]] = {}
    for position, (name, value) in enumerate(members, 1):
        if value == kept[name]:
            continue
        if isinstance(value, str) and is_prose(value) and isinstance(kept[name], str | None):
            prose.setdefault(name, []).append(value)  # a shape looks for it under that name
        else:
            others[f"{name} (member {position})"] = value
    joined = {name: "\n".join([*texts, kept[name] or ""]) for name, texts in prose.items()}
    return others | kept | joined


LENIENT_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_with_every_value)


def decoded(value: Any) -> Any:
    """Tables and traces keep JSON inside strings. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            return LENIENT_DECODER.decode(value)
        except (ValueError, RecursionError):
            return value
    return value


def first_object(value: Any) -> Fields:
    """The first item of a list of objects, by which its shape is told; or else nothing."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def failed_request(error: Any) -> WmkError:
    while isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    message = error.get("message") or error.get("code") if isinstance(error, dict) else error
    return WmkError(
        f"the request failed ({str(message or 'no response')[:200]}); run it again, or pass over "
        "such records with --where"
    )


def no_text_error(record: Fields, field: str | None) -> WmkError:
    listed = ", ".join(str(name)[:40] for name in list(record)[:30]) or "none"
    cause = f"--field {field} holds no text" if field else "no text that wmk recognises"
    hint = longest_text(record)
    return WmkError(f"{cause}; the fields are: {listed}. Name the text's field with --field{hint}")


def no_reply_error(record: Any) -> WmkError:
    return WmkError(
        "the record has a request but no reply that wmk recognises. Name the reply's field with "
        f"--field, or pass over such records with --where{longest_text(record)}"
    )


def longest_text(record: Any) -> str:
    """Each field's longest first, since a long history would fill the list."""
    longest = sorted(strings(record), key=lambda pair: -len(pair[1]))
    by_field = {re.split(r"[.[]", path)[0]: path for path, text in reversed(longest) if text}
    paths = [path for path, text in longest if text]
    leading = set(by_field.values())
    replies = {path for path, text in longest if is_prose(text) and may_be_output(path)}
    paths.sort(key=lambda path: (path not in leading, path not in replies))
    return f". The longest text is at: {', '.join(p[:120] for p in paths[:5])}" if paths else ""
