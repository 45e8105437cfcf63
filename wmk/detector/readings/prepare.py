"""Makes every reading of a batch of documents, from the documents alone and never from a key."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import cast

from wmk.core.arrays import TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.hub import DEFAULT_MODEL
from wmk.core.notes import Note, at_line
from wmk.detector.notes import (
    AMBIGUOUS_IDS,
    IDS_CUT_SHORT,
    IDS_HOLD_MORE,
    IDS_IGNORED,
    IDS_STALE,
    IDS_UNRELATED,
    ONLY_IDS,
    Notes,
    Scored,
    foreign_ids,
)
from wmk.detector.readings.readings import Alternative, Readings
from wmk.detector.readings.saved_ids import Relation, relate
from wmk.inputs.document import Document, nonempty_by_index
from wmk.inputs.shards.batching import batches
from wmk.labels.in_text import LABEL_WORDS, may_be_labelled, without_labels
from wmk.text.line_ends import normalised
from wmk.text.restoring.copies import restorations
from wmk.text.restoring.prefilter import prefiltered
from wmk.text.tokenizer import Tokenizer

_BOTH_ARE_SCORED: dict[Relation, Note] = {
    "cut short": IDS_CUT_SHORT,
    "hold more": IDS_HOLD_MORE,
    "unrelated": IDS_UNRELATED,
}
_IDS_BEYOND_THE_TEXT: dict[Relation, Scored] = {
    "label": "ids",
    "hold more": "both",
    "unrelated": "both",
}


def prepare(
    documents: Sequence[Document], tokenizers: Sequence[Tokenizer], *, restore: bool = True
) -> tuple[list[Readings], Notes]:
    """The readings under each tokenizer."""
    notes = Notes(nonempty_by_index("error", documents))
    texts = [document.text or "" for document in documents]
    suspects = prefiltered(texts, LABEL_WORDS)
    for number in (labelled := [n for n in suspects if may_be_labelled(texts[n])]):
        texts[number] = without_labels(texts[number])
    rendered = nonempty_by_index("renderings", documents)
    notes.may_be_labelled = sorted({*labelled, *nonempty_by_index("labels", documents), *rendered})
    for number in suspects:
        texts[number] = normalised(texts[number])
    may_have_more = sorted({*suspects, *rendered})
    copies_of = cache(restorations) if len(tokenizers) > 1 else restorations
    choices = _Choices(documents, texts, tokenizers, notes)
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
                        (Alternative(number, rendering), normalised(without_labels(rendering.text)))
                    )
        batch = _encoded(tokenizer, [*firsts, *(text for _, text in alternatives)])
        from_ids = [type(first) is not str for first in firsts]
        readings = Readings(tokenizer, documents, batch, from_ids, [r for r, _ in alternatives])
        _note_foreign_ids(readings, notes)
        prepared.append(readings)
    return prepared, notes


def likeliest_ids(documents: Iterable[Document], tokenizer: Tokenizer) -> Iterator[TokenIds]:
    """One reading of each document, for fitting and for cutting. An unreadable one is an error."""
    for part in batches(documents):
        (readings,), notes = prepare(part, [tokenizer])
        for number, error in notes.errors.items():
            raise WmkError(f"{at_line(part[number].source, part[number].line)}: {error}")
        yield from map(readings.batch.__getitem__, readings.likeliest().tolist())


class _Choices:
    """Between each record's ids and its text, for each tokenizer."""

    def __init__(
        self,
        documents: Sequence[Document],
        texts: Sequence[str],
        tokenizers: Sequence[Tokenizer],
        notes: Notes,
    ) -> None:
        self._tokenizers, self._notes = tokenizers, notes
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
            self._notes.errors[number] = AMBIGUOUS_IDS
            return
        for tokenizer in self._tokenizers:
            self.firsts[tokenizer][number] = ids if tokenizer in owners else owners[0].decode(ids)

    def _choose(self, number: int, ids: TokenIds, text: str, named: Sequence[Tokenizer]) -> None:
        if len(named) == 1 and named[0].source == DEFAULT_MODEL and not named[0].is_available:
            self.firsts[named[0]][number] = ids
            self._notes.add(number, ONLY_IDS)
            self._notes.scored[number] = "ids"
            return
        relations = {t: relate(t, ids, text) for t in named or self._tokenizers}
        if not named:
            exact = [t for t, relation in relations.items() if relation == "same"]
            partly = [t for t, r in relations.items() if r in ("cut short", "hold more", "stale")]
            relations = {tokenizer: relations[tokenizer] for tokenizer in exact or partly}
        if not relations:
            self._notes.add(number, IDS_IGNORED)
        for tokenizer, relation in relations.items():
            if relation == "stale":
                self._notes.add(number, IDS_STALE)
                continue
            self.firsts[tokenizer][number] = ids
            if relation in _IDS_BEYOND_THE_TEXT:
                self._notes.scored[number] = _IDS_BEYOND_THE_TEXT[relation]
            if relation in _BOTH_ARE_SCORED:
                self.text_beside_ids[tokenizer].add(number)
                self._notes.add(number, _BOTH_ARE_SCORED[relation])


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


def _note_foreign_ids(readings: Readings, notes: Notes) -> None:
    tokenizer = readings.tokenizer
    if any(readings.from_ids) and (size := tokenizer.known_size):
        for reading in readings.batch.sequences_beyond(size - 1):
            notes.add(int(readings.owners[reading]), foreign_ids(tokenizer.source))
