"""What a trace says of one suspect. docs/tracing.md describes each field."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from wmk.core.notes import Note
from wmk.core.secrets import concealed
from wmk.inputs.document import Document, Part
from wmk.tracing import notes
from wmk.tracing.changes import Change, Comparison, compare
from wmk.tracing.closest import Candidate, Closest
from wmk.tracing.suspects import LONG_STRETCH


class Place(msgspec.Struct, frozen=True, kw_only=True):
    source: str | None
    line: int | None
    id: Any
    index: int | None
    row: int | None
    part: Part
    group: str | None


class Match(Place, frozen=True, kw_only=True):
    kind: Literal["copy", "edited", "similar"]
    similarity: float
    equal_matches: int  # this record among them
    shared_words: int
    other_words: int | None = None  # of the suspect, outside `span`
    span: tuple[int, int] | None = None
    logged_span: tuple[int, int] | None = None
    changes: tuple[Change, ...] = ()
    notes: tuple[str, ...] = ()


class Record(Place, frozen=True, kw_only=True):
    schema: int = 1
    matches: tuple[Match, ...] = ()
    in_prompt_of: Place | None = None
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Traced:
    """A record, with the texts that its positions refer to."""

    record: Record
    text: str = ""
    logged: tuple[str, ...] = ()  # one for each match


def place_of(document: Document) -> Place:
    return Place(**_place(document))


def _place(document: Document) -> dict[str, Any]:
    return {name: getattr(document, name) for name in Place.__struct_fields__}


def traced(suspect: Document, closest: Closest, unreadable: int) -> Traced:
    """`unreadable` counts the logs' errors."""
    if suspect.error:
        return Traced(Record(**_place(suspect), error=str(suspect.error)))
    text = suspect.text or ""
    matches = tuple(_match(text, c, closest.equals[c.similarity]) for c in closest.candidates)
    record = Record(
        **_place(suspect),
        matches=matches,
        in_prompt_of=place_of(closest.first_prompt) if closest.first_prompt else None,
        notes=tuple(map(str, _notes_on_suspect(suspect, closest, matches, unreadable))),
    )
    logged = tuple(concealed(candidate.document.text or "") for candidate in closest.candidates)
    return Traced(record, concealed(text), logged)


def _notes_on_suspect(
    suspect: Document, closest: Closest, matches: tuple[Match, ...], unreadable: int
) -> Iterator[Note]:
    equal = matches[0].equal_matches if matches else 0
    if equal > 1:
        yield notes.equal_matches(equal)
    if closest.copies > max(equal, 1):
        yield notes.many_copies(closest.copies)
    if closest.prompts:
        yield notes.in_prompts(closest.prompts)
    if any(match.kind == "similar" for match in matches):
        yield notes.ONLY_A_LEAD
    if all(match.kind == "similar" and match.shared_words < LONG_STRETCH for match in matches):
        yield notes.NO_COPY
    if unreadable:
        yield notes.unreadable(unreadable)
    yield from (note.without_remedy() for note in suspect.notes)


def _match(text: str, candidate: Candidate, equal_matches: int) -> Match:
    document = candidate.document
    found: dict[str, Any] = {"kind": "similar"}
    told: list[Note] = []
    if candidate.is_copied:
        compared = compare(document.text or "", text)
        found = {
            "kind": "edited" if compared.changes else "copy",
            "other_words": compared.words_outside,
            "span": compared.span,
            "logged_span": compared.logged_span,
            "changes": tuple(map(_without_keys, compared.changes)),
        }
        told += _notes_on_copy(text, candidate, compared)
    elif candidate.shared_words >= LONG_STRETCH:
        told.append(notes.may_quote(candidate.shared_words))
    if candidate.is_in_prompt or candidate.words_in_prompt >= LONG_STRETCH:
        told.append(notes.in_its_prompt(candidate.words_in_prompt))
    if document.part in notes.OF_PART:
        told.append(notes.OF_PART[document.part])
    # A trace does read a prompt, which a scan only names.
    told += [note for note in document.notes if note.code != "unread_field" or not document.prompt]
    return Match(
        **_place(document),
        **found,
        similarity=round(candidate.similarity, 4),
        equal_matches=equal_matches,
        shared_words=candidate.shared_words,
        notes=tuple(map(str, told)),
    )


def _notes_on_copy(text: str, candidate: Candidate, compared: Comparison) -> Iterator[Note]:
    if compared.words_outside:
        yield notes.other_text(compared.words_outside)
    if compared.logged_words_outside:
        yield notes.excerpt(compared.logged_words_outside)
    if candidate.shared_words < LONG_STRETCH:
        yield notes.few_words(candidate.shared_words)
    logged = (candidate.document.text or "")[slice(*compared.logged_span)]
    if compared.cuts_a_word:
        yield notes.CUTS_A_WORD
    elif not compared.changes and logged.split() != text[slice(*compared.span)].split():
        yield notes.SAME_WORDS_ONLY


def _without_keys(change: Change) -> Change:
    return msgspec.structs.replace(
        change, logged=concealed(change.logged), suspect=concealed(change.suspect)
    )
