"""Makes every reading of a batch of documents, from the documents alone and never from a key."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from wmk.core.arrays import TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.hub import DEFAULT_MODEL
from wmk.detector.readings.readings import Alternative, Readings
from wmk.detector.readings.saved_ids import Relation, relate
from wmk.inputs.batching import batches
from wmk.inputs.document import Document
from wmk.text.line_ends import normalised
from wmk.text.restoring.batch_prefilter import prefiltered
from wmk.text.restoring.copies import restorations
from wmk.text.tokenizer import Tokenizer

_BOTH_ARE_SCORED: dict[Relation, str] = {
    "cut short": "The token ids do not spell all of the text, so both were scored.",
    "hold more": (
        "The token ids do not spell only the text (they hold a prompt too, or the text is a "
        "preview), so both were scored."
    ),
    "unrelated": "The token ids do not spell the text, so both were scored. Check the tokenizer.",
}
_STALE = "The token ids start like the text and then differ, so they are stale and were ignored."
_NO_OWNER = "The token ids were ignored: their tokenizer is not clear."
_AMBIGUOUS = (
    "it has only token ids, and the watermarks use several tokenizers; choose one with "
    "--watermark, or name the ids' tokenizer in a `tokenizer` field"
)


@dataclass
class Remarks:
    """What results must say besides their numbers, by document."""

    errors: dict[int, str] = field(default_factory=dict)
    notes: dict[int, tuple[str, ...]] = field(default_factory=dict)

    def note(self, document: int, sentence: str) -> None:
        if sentence not in self.notes.get(document, ()):
            self.notes[document] = (*self.notes.get(document, ()), sentence)


def prepare(
    documents: Sequence[Document], tokenizers: Sequence[Tokenizer], *, restore: bool = True
) -> tuple[list[Readings], Remarks]:
    """The readings under each tokenizer."""
    remarks = Remarks({number: d.error for number, d in enumerate(documents) if d.error})
    texts = [document.text or "" for document in documents]
    for number in (suspects := prefiltered(texts)):
        texts[number] = normalised(texts[number])
    rendered = [n for n, d in enumerate(documents) if d.renderings] if any(texts) else []
    may_have_more = sorted({*suspects, *rendered})
    copies_of = cache(restorations) if len(tokenizers) > 1 else restorations
    choices = _Choices(documents, texts, tokenizers, remarks)
    prepared = []
    for tokenizer in tokenizers:
        firsts, beside_ids = choices.firsts[tokenizer], choices.text_beside_ids[tokenizer]
        alternatives = [(Alternative(number), texts[number]) for number in sorted(beside_ids)]
        for number in may_have_more:
            if (text := texts[number]) and (firsts[number] is text or number in beside_ids):
                if restore:
                    alternatives += [(Alternative(number, c), c.text) for c in copies_of(text)]
                for rendering in documents[number].renderings:
                    alternatives.append(
                        (Alternative(number, rendering), normalised(rendering.text))
                    )
        batch = _encoded(tokenizer, [*firsts, *(text for _, text in alternatives)])
        from_ids = [type(first) is not str for first in firsts]
        readings = Readings(tokenizer, documents, batch, from_ids, [r for r, _ in alternatives])
        _note_foreign_ids(readings, remarks)
        prepared.append(readings)
    return prepared, remarks


def likeliest_ids(documents: Iterable[Document], tokenizer: Tokenizer) -> Iterator[TokenIds]:
    """One reading of each document, for fitting and for cutting. An unreadable one is an error."""
    for part in batches(documents):
        (readings,), remarks = prepare(part, [tokenizer])
        for number, error in remarks.errors.items():
            line = f":{part[number].line}" if part[number].line else ""
            raise WmkError(f"{part[number].source}{line}: {error}")
        yield from map(readings.batch.__getitem__, readings.likeliest().tolist())


class _Choices:
    """Between each record's ids and its text, for each tokenizer."""

    def __init__(
        self,
        documents: Sequence[Document],
        texts: Sequence[str],
        tokenizers: Sequence[Tokenizer],
        remarks: Remarks,
    ) -> None:
        self._tokenizers, self._remarks = tokenizers, remarks
        self.firsts: dict[Tokenizer, list[str | TokenIds]] = {t: list(texts) for t in tokenizers}
        self.text_beside_ids: dict[Tokenizer, set[int]] = {t: set() for t in tokenizers}
        only = self.firsts[tokenizers[0]] if len(tokenizers) == 1 else None
        for number, document in enumerate(documents):
            if (ids := document.token_ids) is None:
                continue
            if texts[number]:
                self._choose(number, ids, texts[number], self._named_by(document))
            elif only is not None:
                only[number] = ids
            else:
                self._share_ids(number, ids, self._named_by(document))

    def _named_by(self, document: Document) -> Sequence[Tokenizer]:
        if len(self._tokenizers) == 1:
            return self._tokenizers
        return [t for t in self._tokenizers if document.model and t.is_named(document.model)]

    def _share_ids(self, number: int, ids: TokenIds, owners: Sequence[Tokenizer]) -> None:
        """Tokenizers that did not make the ids read what they decode to."""
        if not owners:
            self._remarks.errors[number] = _AMBIGUOUS
            return
        for tokenizer in self._tokenizers:
            self.firsts[tokenizer][number] = ids if tokenizer in owners else owners[0].decode(ids)

    def _choose(self, number: int, ids: TokenIds, text: str, named: Sequence[Tokenizer]) -> None:
        if len(named) == 1 and named[0].source == DEFAULT_MODEL and not named[0].is_available:
            self.firsts[named[0]][number] = ids
            self._remarks.note(number, "No tokenizer could be loaded, so only the ids were scored.")
            return
        relations = {t: relate(t, ids, text) for t in named or self._tokenizers}
        if not named:
            exact = [t for t, relation in relations.items() if relation == "same"]
            partly = [t for t, r in relations.items() if r in ("cut short", "hold more", "stale")]
            relations = {tokenizer: relations[tokenizer] for tokenizer in exact or partly}
        if not relations:
            self._remarks.note(number, _NO_OWNER)
        for tokenizer, relation in relations.items():
            if relation == "stale":
                self._remarks.note(number, _STALE)
                continue
            self.firsts[tokenizer][number] = ids
            if relation in _BOTH_ARE_SCORED:
                self.text_beside_ids[tokenizer].add(number)
                self._remarks.note(number, _BOTH_ARE_SCORED[relation])


def _encoded(tokenizer: Tokenizer, sources: Sequence[str | TokenIds]) -> TokenBatch:
    """Empty texts need no tokenizer, so that ids beside a failed record still need none."""
    if not any(issubclass(kind, str) for kind in set(map(type, sources))):
        return TokenBatch.of(cast(Sequence[TokenIds], sources))
    texts = [source for source in sources if isinstance(source, str)]
    batch = tokenizer.encode(texts) if any(texts) else TokenBatch.empty(len(texts))
    if len(texts) == len(sources):
        return batch
    encoded = map(batch.__getitem__, range(len(texts)))
    return TokenBatch.of([next(encoded) if isinstance(s, str) else s for s in sources])


def _note_foreign_ids(readings: Readings, remarks: Remarks) -> None:
    tokenizer = readings.tokenizer
    if any(readings.from_ids) and (size := tokenizer.known_size):
        for reading in readings.batch.sequences_beyond(size - 1):
            remarks.note(
                int(readings.owners[reading]),
                f"Some token ids are beyond the vocabulary of {tokenizer.source}, so another "
                "tokenizer made them. They were scored as they are.",
            )
