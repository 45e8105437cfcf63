"""China's mandatory label for generated content (GB 45438-2025)."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import msgspec

from wmk.labels.label import Label, Range, detail

NAME = "AIGC"

_FIELD = re.compile(
    r"""\b(?:Label|Content(?:Producer|Propagator)|(?:Produce|Propagate)ID)\\?["']?\s*:""",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(
    r"\ufeff?\s*+---[ \t]*+\r?\n(?P<entries>(?:(?!---)[^\n]*+\n)*+)---[ \t]*+(?:\r?\n|\Z)[\r\n]*+"
)
_ENTRY = re.compile(r"""^["']?AIGC["']?:(?P<value>[^\n]*+\n(?:[ \t}][^\n]*+\n)*+)""", re.MULTILINE)
_COMMENT = re.compile(r"<!--\s*+AIGC\s*+:(?P<value>(?:[^<>-]|-(?!->))*+)-->[\r\n]*+")
_LONGEST = 8192  # characters; a real one has under a thousand
_MOST_BRACKETS = 8  # PyYAML is slow on nested ones
_MOST_FIELDS, _MOST_LABELS = 20, 10
# Its fields are codes and names. More words than this could be prose, which must be scored.
_MOST_WORDS = 40
_WORD = re.compile(r"[!-~]+|\S")
# The standard's other two values say "perhaps" and "suspected". MiniMax writes AIGC for 1.
_SURELY_GENERATED = ("1", "AIGC")


class _Written(NamedTuple):
    where: str
    value: str
    place: Range


def _written(text: str) -> Iterator[_Written]:
    if NAME not in text:
        return
    if (front := _FRONT_MATTER.match(text)) and (
        entry := _ENTRY.search(text, *front.span("entries"))
    ):
        is_alone = entry.span() == front.span("entries")
        yield _Written("front matter", entry["value"], (front if is_alone else entry).span())
    for comment in _COMMENT.finditer(text):
        yield _Written("comment", comment["value"], comment.span())


def _in_markdown(text: str) -> list[_Written]:
    """A post about generated content may well have `AIGC: true`, which is no label."""
    return list(islice((w for w in _written(text) if _FIELD.search(w.value)), _MOST_LABELS))


def ranges(text: str) -> list[Range]:
    return [
        written.place
        for written in _in_markdown(text)
        if len(written.value) <= _LONGEST and len(_WORD.findall(written.value)) <= _MOST_WORDS
    ]


def in_text(text: str) -> list[Label]:
    return [label(written.value, written.where) for written in _in_markdown(text)]


def label(value: str, where: str) -> Label:
    """Real labels lack fields or misspell them, so the fields are given as they were written."""
    fields = _fields(value) if len(value) <= _LONGEST else {}
    claim = next((said for name, said in fields.items() if name.lower() == "label"), None)
    is_generated = True if claim in _SURELY_GENERATED else None
    return Label("aigc", "unsigned", where, is_generated, fields or {"text": detail(value.strip())})


def _fields(value: str) -> dict[str, str | None]:
    parsed = _parsed(value)
    if isinstance(parsed, str):  # JSON inside a YAML string
        parsed = _parsed(parsed)
    if isinstance(parsed, dict):
        parsed = parsed.get(NAME, parsed)
    if not isinstance(parsed, dict):
        return {}
    return {
        str(detail(name)): detail(str(said) if isinstance(said, int) else said)
        for name, said in islice(parsed.items(), _MOST_FIELDS)
    }


def _parsed(value: str) -> object:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(value)
    if value.count("[") + value.count("{") > _MOST_BRACKETS:
        return None
    import yaml

    with suppress(yaml.YAMLError, RecursionError):
        return yaml.load(value, yaml.BaseLoader)  # only strings, so a code keeps its zeros
    return None
