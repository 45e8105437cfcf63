"""Many documents as one text, with each context counted once across them all."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wmk.core.arrays import TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.detector.decide import pool_sharing
from wmk.detector.hypotheses import Setup
from wmk.detector.keyless import labels_of
from wmk.detector.notes import Notes
from wmk.detector.pipeline import examine_all, examine_readings, read
from wmk.detector.power import choice_in
from wmk.detector.readings.readings import Alternative, Readings
from wmk.detector.result import Finding, failure
from wmk.inputs.document import Document, Prompt
from wmk.labels.label import Label
from wmk.text.restoring.copies import Restored

MAX_POOLED_TOKENS = 2**24
_LISTED_NOTES = 10
_TESTED_ALONE = Note("pooled", "Tested alone, with a p-value that allows for the rest of its pool.")


class Pool:
    """Its first reading joins each document's likeliest one.

    Where any document has an alternative (its text beside ids that differ, or a guess at what
    was reformatted), a second reading joins those, so that a mark in either is found.

    With `tests_each`, the documents are kept to be tested alone too, within the pool's alpha.
    """

    def __init__(self, setup: Setup, group: str | None = None, *, tests_each: bool = False) -> None:
        if setup.settings.locate or setup.settings.trace:
            raise WmkError("--pool gives one verdict on all documents; drop --locate and --explain")
        self._setup, self._group, self._tests_each = setup, group, tests_each
        self._members: list[Document] = []
        self._likeliest: list[list[TokenIds]] = [[] for _ in setup.by_tokenizer]
        self._alternatives: list[dict[int, TokenIds]] = [{} for _ in setup.by_tokenizer]
        self._prompts: list[Prompt | None] = []
        self._length, self._choice = 0, 0.0  # the second is weighted by the first
        self._sources: set[str | None] = set()
        self._tenants: set[str | None] = set()
        self._models: set[str | None] = set()
        self._restored: set[int] = set()
        self._notes: dict[Note, int] = {}
        self._labels: dict[tuple[str, str], Label] = {}  # the first of each kind and status
        self.size = 0

    def add(self, documents: Sequence[Document]) -> list[Finding]:
        """Returns an error for each document that cannot be read."""
        prepared, notes = read(self._setup, documents)
        kept = [number for number in range(len(documents)) if number not in notes.errors]
        places = {number: place for place, number in enumerate(kept, len(self._prompts))}
        for readings, likeliest, alternatives in zip(
            prepared, self._likeliest, self._alternatives, strict=True
        ):
            chosen = readings.likeliest().tolist()
            likeliest += (readings.batch[chosen[number]] for number in kept)
            self._restored.update(places[n] for n in kept if chosen[n] != n)
            for owner, reading in _alternatives(readings, chosen).items():
                if owner in places:
                    alternatives[places[owner]] = readings.batch[reading]
        choices = choice_in(documents, notes, self._setup.settings).tolist()
        for number in kept:
            document = documents[number]
            self._length += document.size
            self._choice += document.size * choices[number]
            if self._tests_each:
                self._members.append(document)
            self._sources.add(document.source)
            self._tenants.add(document.tenant)
            self._models.add(document.model)
            self._prompts.append(document.prompt if self._setup.settings.model else None)
            for note in (*document.notes, *notes.by_document.get(number, ())):
                if note in self._notes or len(self._notes) < _LISTED_NOTES:
                    self._notes[note] = self._notes.get(note, 0) + 1
        if len(self._tenants) > 1:
            raise WmkError("a pool is tested under one key; give --group-by the --tenant-field too")
        for number in notes.may_be_labelled:
            for label in labels_of(documents[number], self._setup.settings.trust):
                self._labels.setdefault((label.kind, label.status), label)
        self.size += len(documents) + max(
            int(readings.batch.offsets[len(documents)]) for readings in prepared
        )
        refuse_oversized(self.size)
        tried = self._setup.tried
        return [failure(documents[n], error, tried) for n, error in sorted(notes.errors.items())]

    def finding(self) -> Finding | None:
        """None if no document could be read."""
        if not self._prompts:
            return None
        (finding,) = examine_readings(self._setup, self.readings(), Notes())
        finding.result = replace(finding.result, labels=tuple(self._labels.values()))
        return finding

    def members(self) -> Iterator[list[Finding]]:
        """Test each kept document alone, since one marked text is diluted among many others."""
        if not self._members:
            return iter(())
        _, sharing = pool_sharing(len(self._members))
        alone = (
            replace(d, sharing_alpha=d.sharing_alpha * sharing, notes=(*d.notes, _TESTED_ALONE))
            for d in self._members
        )
        return examine_all(self._setup.changed(locate=False), alone, len(self._members))

    def readings(self) -> list[Readings]:
        """For each tokenizer, the pool as one document."""
        told = [f"{len(self._prompts):,} documents were pooled, with each context counted once."]
        if self._restored:
            told.append(f"{len(self._restored):,} had been altered, and were restored first.")
        notes = [Note("pooled", sentence) for sentence in told]
        notes += (_in_some(note, count) for note, count in self._notes.items())
        whole = Document(
            source=next(iter(self._sources)) if len(self._sources) == 1 else None,
            model=min(filter(None, self._models), default=None),
            group=self._group,
            tenant=next(iter(self._tenants)),
            sharing_alpha=pool_sharing(len(self._members))[0],
            notes=tuple(notes),
            pooled=len(self._prompts),
            choice=self._choice / max(self._length, 1),
        )
        prepared = []
        for tokenizer, likeliest, alternatives in zip(
            self._setup.by_tokenizer, self._likeliest, self._alternatives, strict=True
        ):
            pools = [likeliest]
            if alternatives:
                pools.append([alternatives.get(place, ids) for place, ids in enumerate(likeliest)])
            second = [Alternative(0)] if alternatives else []
            prompts = self._prompts * len(pools)
            batch = TokenBatch.of_pools(pools)
            prepared.append(Readings(tokenizer, [whole], batch, [True], second, prompts))
        return prepared


def _in_some(note: Note, count: int) -> Note:
    """What limits a document's result limits its pool's."""
    some = f"In {count:,} of them: "
    if not note.for_layperson:
        return Note("pooled", f"{some}{note}")
    return Note(note.code, some + note.sentence, note.remedy, some + note.for_layperson)


def refuse_oversized(tokens: int) -> None:
    if tokens > MAX_POOLED_TOKENS:
        raise WmkError(f"--pool takes at most {MAX_POOLED_TOKENS:,} tokens; pool a sample")


def _alternatives(readings: Readings, likeliest: list[int]) -> dict[int, int]:
    """By document, the other reading that is likeliest to hold a mark."""
    alternatives: dict[int, int] = {}
    for reading, alternative in enumerate(readings.alternatives, len(readings.documents)):
        # A later restoration repairs more than an earlier one, or than the text beside the ids.
        wanted = alternative.owner not in alternatives or isinstance(alternative.origin, Restored)
        if wanted and reading != likeliest[alternative.owner]:
            alternatives[alternative.owner] = reading
    return alternatives
