"""Where in a detected text the mark lies, in the text's own order and characters."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from wmk.detector import Finding, Location, Span
from wmk.inputs.document import Aside, Document, Outside
from wmk.inputs.places import Places
from wmk.labels.in_text import without_labels
from wmk.reports.wording.result_wording import lines_phrase

# A stretch is long and has no supported sentence. A gap lies between two passages.
Kind = Literal["supported", "unsupported", "stretch", "gap"]

_LONG = 150  # characters: more than most single sentences
_NAMES: dict[Outside, str] = {
    "deleted": "deleted text",
    "comment": "a comment",
    "header": "a header or footer",
    "hidden": "hidden text",
    "menu": "a menu, sidebar or footer",
    "other": "other text that the file holds",
}
_OVERSHOOT = 40  # characters by which a passage of the body may seem to reach outside it
_REST_OF_WORD = re.compile(r"(?:\B\w{1,20}\b)?(?:\b['\u2019]\w{1,3}\b)?[.,;:!?]*")
# So that a statement stays near one page. What is not quoted is still listed, or else counted.
_LISTED_PARTS, _QUOTED_PIECES = 40, 32
_ROOM: dict[Kind, int] = {"supported": 160, "unsupported": 160, "stretch": 600, "gap": 400}


class Piece(NamedTuple):
    start: int
    end: int
    kind: Kind


class Quote(NamedTuple):
    kind: Kind
    words: str
    length: int  # in words, before any were left out


@dataclass(frozen=True)
class Part:
    """A marked passage, or what lies between two of them."""

    start: int
    end: int
    title: str  # what it is, and where
    log10_p: float | None  # None for a gap
    quotes: Sequence[Quote]
    goes_on: bool  # beyond its quotes


@dataclass(frozen=True)
class Extent:
    parts: Sequence[Part] = ()
    unlisted: int = 0  # passages after the last of `parts`
    percent: int | None = None  # of the body that is supported; None if no passage lies in it
    stretches: int = 0
    reaches_ends: bool = False  # no long part of the body lies before or after the passages
    is_whole: bool = False  # nor does any between or within them lack a supported sentence
    marked_outside: str = ""  # where passages lie besides the body, such as "a comment"

    @classmethod
    def of(cls, finding: Finding) -> "Extent":
        document, found = finding.document, passages(finding)
        if not document.text:
            spans = [own.span for own in finding.locations if not own.is_diffuse]
            return cls(list(map(_in_tokens, spans[:_LISTED_PARTS])), len(spans[_LISTED_PARTS:]))
        parts = list(islice(_parts(finding, found), _LISTED_PARTS))
        unlisted = len(found) - sum(part.log10_p is not None for part in parts)
        outside = named(kind for passage in found for kind in passage.outside)
        body = [piece for own in found if own.location.in_body for piece in own.pieces]
        if not body:
            return cls(parts, unlisted, marked_outside=outside)

        def wording(start: int, end: int) -> int:
            return _wording_in_body(document, start, end)

        size = len((document.text or "").rstrip())
        omitted = document.read_as.omitted if document.read_as else 0
        supported = [piece for piece in body if piece.kind == "supported"]
        vouched = sum(wording(piece.start, piece.end) for piece in supported)
        edges = [body[0].start, *(edge for own in supported for edge in own[:2]), body[-1].end]
        beyond = max(wording(0, edges[0]), wording(edges[-1], size), omitted)
        return cls(
            parts,
            unlisted,
            percent=math.floor(100 * vouched / max(wording(0, size) + omitted, 1)),
            stretches=sum(p.kind == "stretch" and wording(*p[:2]) >= _LONG for p in body),
            reaches_ends=beyond < _LONG,
            is_whole=max(beyond, *map(wording, edges[::2], edges[1::2])) < _LONG,
            marked_outside=outside,
        )


def named(kinds: Iterable[Outside]) -> str:
    return " and ".join(_NAMES[kind] for kind in dict.fromkeys(kinds))


class Passage(NamedTuple):
    location: Location
    outside: Sequence[Outside]  # where it lies besides the body
    pieces: Sequence[Piece]


def passages(finding: Finding) -> list[Passage]:
    """Those that could be placed in the text, in order, with no character in two of them."""
    document, text = finding.document, finding.document.text
    if not text or finding.scored != "text":
        return []
    found, reached = [], 0
    for location in sorted(finding.locations, key=lambda own: own.span.start):
        if location.is_diffuse:
            continue
        span = location.span
        start, end = (_end_of_word(text, edge) for edge in (span.start, span.end))
        touched = [aside for aside in document.asides if aside.start < end and aside.end > start]
        sizes = _characters_in(touched, start, end)
        low, high = reached, len(text)
        if location.in_body or not touched:
            outside = [kind for kind, size in sizes.items() if size >= _OVERSHOOT]
        else:  # it is cut back, so that none of the body is quoted
            outside, low, high = list(sizes), max(low, touched[0].start), touched[-1].end
        supported = [(max(a, low), min(b, high)) for a, b in span.supported if a < high and b > low]
        pieces = list(_pieces(text, max(start, low), min(end, high), supported))
        found.append(Passage(location, outside, pieces))
        reached = pieces[-1].end if pieces else reached
    return found


def _end_of_word(text: str, position: int) -> int:
    """A token may start inside a word."""
    rest = _REST_OF_WORD.match(text, position)
    return rest.end() if rest else position


def _pieces(
    text: str, start: int, end: int, supported: Iterable[tuple[int, int]]
) -> Iterator[Piece]:
    """All of this range, and the whole of any supported sentence that lies across its edge.

    Supported sentences that follow one another are one piece.
    """
    run = None
    for first, last in (*supported, (end, end)):
        if between := without_labels(text[start:first]).strip():
            if run:
                yield run
            yield Piece(start, first, "stretch" if len(between) >= _LONG else "unsupported")
            run = None
        if last > first:
            run = Piece(run.start if run else first, last, "supported")
        start = last
    if run:
        yield run


def _characters_in(asides: Sequence[Aside], start: int, end: int) -> Counter[Outside]:
    characters: Counter[Outside] = Counter()
    for aside in asides:
        characters[aside.kind] += max(min(end, aside.end) - max(start, aside.start), 0)
    return characters


def _wording_in_body(document: Document, start: int, end: int) -> int:
    """In characters, less a label's, which can outnumber the text's."""
    wording = len(without_labels((document.text or "")[start:end]))
    return max(wording - _characters_in(document.asides, start, end).total(), 0)


def _parts(finding: Finding, found: Sequence[Passage]) -> Iterator[Part]:
    document, text = finding.document, finding.document.text or ""
    places, room, reached = Places(document), _QUOTED_PIECES, None

    def place(start: int, end: int) -> str:
        page, paragraph = places.page_and_paragraph(start, end)
        where = f"page {page:,}" if page else f"paragraph {paragraph:,}"
        return f"{where} ({lines_phrase(text, start, end)})" if document.whole_file else where

    def part(start: int, end: int, title: str, p: float | None, own: Sequence[Piece]) -> Part:
        nonlocal room
        quotes = [_quote(places, piece) for piece in own[:room]]
        room -= len(quotes)
        return Part(start, end, title, p, quotes, 0 < len(quotes) < len(own))

    for location, outside, pieces in found:
        span = location.span
        start, end = (pieces[0].start, pieces[-1].end) if pieces else (span.start, span.end)
        if location.in_body and reached is not None and text[reached:start].strip():
            title = f"Outside the marked passages, from {place(reached, start)}"
            yield part(reached, start, title, None, [Piece(reached, start, "gap")])
        title = f"From {place(start, end)}" if location.in_body else f"In {named(outside)}"
        if location.in_body and outside:
            title += f", partly in {named(outside)}"
        if finding.result.also_detected and not finding.result.ambiguous_with:
            title += f", under {location.holder}"
        yield part(start, end, title, span.log10_p, pieces)
        reached = max(end, reached or 0) if location.in_body else None


def _in_tokens(span: Span) -> Part:
    title = f"From token {span.start:,} to {span.end:,}"
    return Part(span.start, span.end, title, span.log10_p, (), goes_on=False)


def _quote(places: Places, piece: Piece) -> Quote:
    """Words are left out only inside a piece, so the gap never hides a piece of another kind."""
    words = places.characters(piece.start, piece.end).split()
    plain, room = " ".join(words), _ROOM[piece.kind]
    if len(plain) > room:
        # Some scripts have no spaces to cut at.
        opening, closing = plain[: room // 2], plain[-room // 2 :]
        opening = opening.rpartition(" ")[0] or opening
        plain = f"{opening} [\u2026] {closing.partition(' ')[2] or closing}"
    return Quote(piece.kind, plain, len(words))
