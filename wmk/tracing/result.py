"""What a trace says of one suspect. docs/tracing.md describes each field."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import msgspec

from wmk.inputs.document import Document, Part
from wmk.tracing import notes
from wmk.tracing.alignment import MOSTLY, Side, Stretch, anchors, extent, is_one_passage
from wmk.tracing.changes import Change, compare
from wmk.tracing.closest import Candidate, Closest
from wmk.tracing.sources import Held
from wmk.tracing.suspects import FEWEST_OF_A_SUSPECT, LONG_STRETCH, enough

Finding = Literal["copy", "edited", "put_together", "shared", "none"]
_LONG_PHRASE = 11  # words' worth; independent texts often share shorter ones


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


class Common(msgspec.Struct, frozen=True):
    """A stretch of the suspect that so many records have that none is named."""

    start: int
    end: int
    records: int


class Source(Place, frozen=True, kw_only=True):
    start: int
    end: int
    equal_matches: int
    logged_span: tuple[int, int]
    changes: tuple[Change, ...]
    notes: tuple[str, ...]


class Record(Place, frozen=True, kw_only=True):
    schema: int = 1
    finding: Finding | None = None
    matches: tuple[Match, ...] = ()
    sources: tuple[Source, ...] = ()
    common: tuple[Common, ...] = ()
    covered: float = 0  # the share of the suspect's words that are in `sources`
    in_prompt_of: Place | None = None
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Traced:
    """A record, with the texts that its positions refer to."""

    record: Record
    text: str = ""
    of_matches: tuple[str, ...] = ()
    of_sources: tuple[str, ...] = ()


def place_of(found: Document | Place) -> Place:
    return Place(**_place(found))


def _place(found: Document | Place) -> dict[str, Any]:
    return {name: getattr(found, name) for name in Place.__struct_fields__}


def records_among(places: Iterable[Place]) -> int:
    """The parts of one call, such as its reasoning and its answer, are one record."""
    return len({(place.source, place.line, place.row, place.index) for place in places})


def traced(suspect: Document, closest: Closest, held: Iterable[Held], unreadable: int) -> Traced:
    """`unreadable` counts the logs' errors."""
    if suspect.error:
        return Traced(Record(**_place(suspect), error=str(suspect.error)))
    side = cache(Side)
    own = side(suspect.text or "")
    matches = [_match(own, c, side, closest.equals[c.similarity]) for c in closest.candidates]
    sources, common, logged, named, in_logs = [], [], [], 0, 0
    for one in _telling(held, own):
        b0, b1 = one.stretch[2:]
        in_logs += b1 - b0
        if one.document:
            logged.append(one.document.text or "")
            sources.append(_source(side(logged[-1]), own, one.document, one))
            named += b1 - b0
        else:
            common.append(Common(own.starts[b0], own.ends[b1 - 1], one.records))

    finding = _finding(len(own.words), matches, records_among(sources), named, in_logs)
    record = Record(
        **_place(suspect),
        finding=finding,
        matches=tuple(matches),
        sources=tuple(sources),
        common=tuple(common),
        covered=round(named / len(own.words), 4),
        in_prompt_of=place_of(closest.first_prompt) if closest.first_prompt else None,
        notes=tuple(_notes(suspect, finding, closest, matches, sources, unreadable)),
    )
    of_matches = tuple(candidate.document.text or "" for candidate in closest.candidates)
    return Traced(record, own.text, of_matches, tuple(logged))


def _telling(held: Iterable[Held], suspect: Side) -> Iterator[Held]:
    """Those that are long or are whole sentences, with their ends at sentences' that are near."""
    done, breaks = 0, frozenset(suspect.breaks)
    for one in held:
        first, last = one.stretch[2:]
        b0, b1 = suspect.in_sentences(first, last)
        is_whole = first <= b0 and b1 <= last and {b0, b1} <= breaks
        if one.worth >= _LONG_PHRASE or (is_whole and b1 - b0 >= FEWEST_OF_A_SUSPECT):
            yield one._replace(stretch=one.stretch._replace(b0=max(b0, done), b1=b1))
            done = b1


def _finding(words: int, matches: list[Match], records: int, named: int, in_logs: int) -> Finding:
    """`named` of the `words` have their sources in that many `records`."""
    copy = next((match for match in matches if match.kind != "similar"), None)
    if (
        records > 1
        and named >= enough(words)
        and not (copy and copy.shared_words >= MOSTLY * words)
    ):
        return "put_together"
    if copy:
        return "edited" if copy.changes else "copy"
    return "shared" if in_logs >= min(float(enough(words)), LONG_STRETCH) else "none"


def _notes(
    suspect: Document,
    finding: Finding,
    closest: Closest,
    matches: list[Match],
    sources: list[Source],
    unreadable: int,
) -> Iterator[str]:
    equal = matches[0].equal_matches if matches else 0
    if equal > 1:
        yield notes.EQUAL_MATCHES.format(equal)
    if finding == "put_together":
        yield notes.PUT_TOGETHER.format(records_among(sources))
    elif closest.copies > max(equal, 1):
        yield notes.MANY_COPIES.format(closest.copies)
    if closest.prompts:
        yield notes.IN_PROMPTS.format(notes.counted(closest.prompts, "record", "records"))
    if any(match.kind == "similar" for match in matches):
        yield notes.ONLY_A_LEAD
    if finding == "shared":
        yield notes.SHARED
    if finding in ("shared", "none"):
        yield notes.NO_COPY
    if unreadable:
        lost = notes.counted(unreadable, "record or file", "records or files")
        yield notes.UNREADABLE.format(lost)
    yield from (note.sentence for note in suspect.notes)


def _match(b: Side, candidate: Candidate, side: Callable[[str], Side], equal: int) -> Match:
    document, shared = candidate.document, candidate.shared_words
    found: dict[str, Any] = {"kind": "similar"}
    told: list[str] = []
    same = anchors(a := side(document.text or ""), b) if candidate.is_copied else []
    if same and not is_one_passage(a, b, same, shared):
        whole = extent(a, b, same, shared)
        compared = compare(a, b, same, whole)
        other_words = len(b.words) - (whole.b1 - whole.b0)
        found = {
            "kind": "edited" if compared.changes else "copy",
            "other_words": other_words,
            "span": compared.span,
            "logged_span": compared.logged_span,
            "changes": compared.changes,
        }
        left_out = len(a.words) - (whole.a1 - whole.a0)
        for note, more in ((notes.OTHER_TEXT, other_words), (notes.EXCERPT, left_out)):
            if more:
                told.append(note.format(notes.counted(more, "more word", "more words")))
        if shared < LONG_STRETCH:
            told.append(notes.FEW_WORDS.format(shared))
        told += compared.notes
    elif same or shared >= LONG_STRETCH:
        told.append(notes.SHARED_PASSAGE.format(shared))
    if candidate.is_in_prompt or candidate.words_in_prompt >= LONG_STRETCH:
        told.append(notes.IN_ITS_PROMPT.format(candidate.words_in_prompt))
    return Match(
        **_place(document),
        **found,
        similarity=round(candidate.similarity - candidate.is_copied, 4),
        equal_matches=equal,
        shared_words=shared,
        notes=(*told, *_notes_on_record(document)),
    )


def _source(a: Side, b: Side, document: Document, held: Held) -> Source:
    whole = Stretch(*a.in_sentences(*held.stretch[:2]), *held.stretch[2:])
    compared = compare(a, b, anchors(a, b, whole), whole)
    told = *compared.notes, *_notes_on_record(document)
    return Source(
        **_place(document),
        start=compared.span[0],
        end=compared.span[1],
        equal_matches=held.records,
        logged_span=compared.logged_span,
        changes=compared.changes,
        notes=(*told, notes.IN_A_PROMPT) if held.is_in_prompt else told,
    )


def _notes_on_record(document: Document) -> Iterator[str]:
    if document.part in notes.OF_PART:
        yield notes.OF_PART[document.part]
    yield from map(str, document.notes)
