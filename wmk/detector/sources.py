"""Chooses, for each tokenizer, between a record's token ids and its text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wmk.core.arrays import TokenIds
from wmk.detector.readings import normalised
from wmk.inputs.document import Document
from wmk.tokenization.tokenizer import Tokenizer


@dataclass
class Sources:
    """`by_tokenizer` has what each tokenizer reads of each document. The rest is by document."""

    by_tokenizer: dict[Tokenizer, list[str | TokenIds | None]]
    errors: dict[int, str] = field(default_factory=dict)
    notes: dict[int, tuple[str, ...]] = field(default_factory=dict)

    def note(self, number: int, sentence: str) -> None:
        if sentence not in self.notes.get(number, ()):
            self.notes[number] = (*self.notes.get(number, ()), sentence)


def choose_sources(documents: Sequence[Document], tokenizers: Sequence[Tokenizer]) -> Sources:
    errors = {i: document.error for i, document in enumerate(documents) if document.error}
    if len(tokenizers) == 1:
        only: list[str | TokenIds | None] = [
            normalised(d.text or "") if d.token_ids is None else d.token_ids for d in documents
        ]
        return Sources({tokenizers[0]: only}, errors)

    texts = [normalised(document.text or "") for document in documents]
    sources = Sources({tokenizer: list(texts) for tokenizer in tokenizers}, errors)
    for number, document in enumerate(documents):
        ids, text = document.token_ids, document.text
        if ids is None:
            continue
        owners = [tokenizer for tokenizer in tokenizers if tokenizer.source == document.model]
        if text and not owners:
            owners = [tokenizer for tokenizer in tokenizers if tokenizer.spells(ids, text)]
        for tokenizer in tokenizers if owners else ():
            if tokenizer in owners:
                sources.by_tokenizer[tokenizer][number] = ids
            elif not text:
                sources.by_tokenizer[tokenizer][number] = owners[0].decode(ids)
        if text and not owners:
            sources.note(number, "The token ids were ignored: their tokenizer is not clear.")
        elif not owners:
            errors[number] = (
                "it has only token ids, and the watermarks use several tokenizers; choose one "
                "with --watermark, or name the ids' tokenizer in a `tokenizer` field"
            )
    return sources
