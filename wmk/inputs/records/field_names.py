"""What a field's name suggests. It labels a string, and never decides whether a gate sees it."""

import re
from functools import lru_cache

_BOOKKEEPING = frozenset(
    {
        *("meta", "metadata", "header", "error", "exception", "traceback", "usage", "logprob"),
        *("token", "annotation", "citation", "context", "signature", "information"),
    }
)
_PROMPT = frozenset(
    {"prompt", "input", "instruction", "question", "query", "system", "request", "user", "tool"}
)
_SETTINGS = frozenset(
    {"reference", "target", "expected", "gold", "schema", "format", "param", "parameter", "config"}
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_TURN = re.compile(
    r"(?:^\[\]|\b(?:messages|conversations?|contents|mapping)\b).*\b(?:content|value|text|parts)\b"
)


def _words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(name)}


@lru_cache(maxsize=1024)
def is_bookkeeping(name: str) -> bool:
    return bool(_words(name) & _BOOKKEEPING)


@lru_cache(maxsize=1024)
def may_be_output(name: str) -> bool:
    return not _words(name) & (_BOOKKEEPING | _PROMPT | _SETTINGS)


@lru_cache(maxsize=1024)
def is_of_a_turn(path: str) -> bool:
    return bool(_TURN.search(path))


@lru_cache(maxsize=1024)
def is_of_a_prompt(path: str) -> bool:
    """A shape reads the model's turns, so the turns that are left were given to it."""
    return is_of_a_turn(path) or bool(_words(path) & _PROMPT)
