"""The texts, ids and paths that a caller gives the library, checked and converted."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from wmk.core.arrays import Array
from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.document import Document, Prompt

PathLike: TypeAlias = str | os.PathLike[str]
TextOrIds: TypeAlias = str | Sequence[int] | Array

_NOT_A_TEXT = Note("bad_input", "a text must be a str or a list of token ids; decode bytes first")


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in listed]


def as_document(text: TextOrIds, prompt: Prompt | None = None) -> Document:
    if isinstance(text, str):
        fits = len(text) <= limits.MAX_CHARACTERS
        return (
            Document(text, None, prompt)
            if fits
            else Document(error=Note("too_long", limits.TOO_LONG))
        )
    if text is None or type(text) is bytes:
        return Document(error=_NOT_A_TEXT)
    try:
        return Document(None, as_token_ids(text), prompt)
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
