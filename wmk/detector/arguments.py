"""The texts, ids and paths that a caller gives the library, checked and converted."""

import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from wmk.core.arrays import Array
from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.document import Document, Prompt

PathLike: TypeAlias = str | os.PathLike[str]
TextOrIds: TypeAlias = str | Sequence[int] | Array

_NOT_A_TEXT = Note("bad_input", "a text must be a str or a list of token ids; decode bytes first")
_MISSING = Note("bad_input", "a text must be a str or a list of token ids, and this one is null")
_NOT_A_PROMPT = Note("bad_input", "a prompt must be a str or a list of chat messages")


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in listed]


def as_document(text: TextOrIds, prompt: Prompt | None = None) -> Document:
    try:
        return _document(_unboxed(text), None if prompt is None else _prompt(_unboxed(prompt)))
    except WmkError as error:
        return Document(error=error.note)


def as_documents(
    texts: Iterable[TextOrIds], prompts: Iterable[Prompt | None] | None
) -> Iterable[Document]:
    if isinstance(texts, str) or isinstance(prompts, str):
        raise WmkError("this takes a list of texts, and of prompts; for one, call detect")
    if any(isinstance(given, Mapping) or hasattr(given, "columns") for given in (texts, prompts)):
        # Iterating over one gives the names of its columns, which would be scored as clean.
        raise WmkError('give one column of a table or DataFrame, such as frame["text"]')
    if prompts is None:
        return map(as_document, texts)
    return (as_document(text, prompt) for text, prompt in zip(texts, prompts, strict=True))


def _document(text: Any, prompt: Prompt | None) -> Document:
    if isinstance(text, str):
        if len(text) > limits.MAX_CHARACTERS:
            raise WmkError(Note("too_long", limits.TOO_LONG))
        return Document(text, None, prompt)
    if text is None:
        raise WmkError(_MISSING)
    if isinstance(text, bytes):
        raise WmkError(_NOT_A_TEXT)
    return Document(None, as_token_ids(text), prompt)


def _prompt(prompt: Any) -> Prompt | None:
    if prompt is None or isinstance(prompt, str):
        return prompt
    turns = list(prompt) if isinstance(prompt, Iterable) else [prompt]
    if not all(isinstance(turn, Mapping) and "content" in turn for turn in turns):
        raise WmkError(_NOT_A_PROMPT)
    return turns


def _unboxed(cell: Any) -> Any:
    """A column's cell as a list would hold it, with None for each library's missing value."""
    if type(cell) is str or type(cell) is list:
        return cell
    if hasattr(cell, "as_py"):  # Arrow's scalars
        return cell.as_py()
    is_nan = isinstance(cell, float) and math.isnan(cell)
    return None if is_nan or cell is getattr(sys.modules.get("pandas"), "NA", None) else cell
