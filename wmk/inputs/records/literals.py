"""JSON and Python literals that are kept inside a string."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from wmk.inputs import limits
from wmk.inputs.records.prose import is_prose

LIST_STARTS = ("[", "(", "array(")
_LONGEST_REPR = 1 << 20  # Python's parser takes many times its input in memory
_LITERAL_START = re.compile(r"""[\[({=]\s*+(?:None[,\s]++|null,\s*+)*+b?["']""")
# A string may be cut short by its line's end. An apostrophe inside a word opens none.
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"?|(?<!\w)b?'(?:[^'\\\n]|\\.)*+'?)(?P<colon>\s*+:)?"""
    r"|\b(?P<name>\w++)=|(?P<open>[\[({])|(?P<close>[\])}])|(?P<line>\n(?![\s\])}{]))"
)


def _with_every_value(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """A model may write a key twice in a call's arguments, and each value is then its text."""
    if len(kept := dict(members)) == len(members):
        return kept
    others: dict[str, Any] = {}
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


def python_literal(text: str) -> Any:
    """With JSON's types alone; None if it is no literal."""
    if len(text) > _LONGEST_REPR:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return json.loads(json.dumps(ast.literal_eval(text), default=_as_text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _as_text(value: bytes) -> str:
    return bytes.decode(value, errors="replace")


def holds_literal(text: str) -> bool:
    # Most texts have none of these, and a search for one character is many times quicker.
    may_open = "{" in text or "[" in text or "(" in text or "=" in text
    return may_open and bool(_LITERAL_START.search(text))


def quoted_strings(text: str) -> Iterator[tuple[tuple[str, ...] | None, str]]:
    """Each quoted string after the names that lead to it; and after None, the text around them.

    Nothing is parsed, so this also reads what a parser refuses: a literal that is cut short or
    stands behind a prefix, a stream's events, and what NumPy or an SDK's objects print.
    """
    outer: list[tuple[str, ...]] = []  # the names that lead to each open bracket
    names: tuple[str, ...] = ()
    at = 0
    for token in _TOKEN.finditer(text):
        if not outer:
            yield None, text[at : token.start()]
        at = token.end()
        if token["name"] or token["colon"]:
            name = token["name"] or _unquoted(token["string"])
            names = (*outer[-1], name) if outer else (name,)
            if is_prose(name):
                yield names[:-1], name
        elif token["string"]:
            yield (names if outer or names else None), _unquoted(token["string"])
        elif token["open"]:
            if len(outer) < limits.MAX_NESTING:
                outer.append(names)
        elif token["close"] and len(outer) > 1:
            names = outer.pop()
        else:
            outer, names = [], ()
    yield None, text[at:]


def _unquoted(literal: str) -> str:
    quote = "'" if literal.startswith(("'", "b")) else '"'
    body = literal.partition(quote)[2].removesuffix(quote)
    if "\\" not in body:
        return body
    try:
        return str(json.loads(f'"{body}"', strict=False))
    except ValueError:
        return str(python_literal(literal if literal.endswith(quote) else literal + quote) or body)
