"""A detected text's passages as a statement quotes them, and the stretches that it points out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wmk.detector import Finding, Location, Span
from wmk.inputs.document import Aside, Document, Outside
from wmk.inputs.places import Places
from wmk.reports.wording.support import Piece, Support, pieces
from wmk.text.markdown import without_markdown

_NAMES: dict[Outside, str] = {
    "deleted": "deleted text",
    "comment": "a comment",
    "header": "a header or footer",
    "hidden": "hidden text",
    "menu": "a menu, sidebar or footer",
    "other": "other text that the file holds",
}
_OVERSHOOT = 40  # characters by which a passage of the body may seem to reach outside it
# So that a statement stays near one page. What is not quoted is still listed.
_QUOTED_PASSAGES, _QUOTED_PIECES = 3, 24
_ROOM = {"supported": 160, "unsupported": 160, "stretch": 900}  # characters


@dataclass(frozen=True)
class Quote:
    kind: str  # as in a `Piece`
    words: str
    count: int  # of its words, before any were left out


@dataclass(frozen=True)
class Passage:
    place: str
    in_body: bool
    outside: Sequence[Outside]  # where else it lies
    quotes: Sequence[Quote]  # none, if it is only listed
    goes_on: bool  # beyond its quotes


@dataclass(frozen=True)
class Passages:
    passages: Sequence[Passage] = ()
    other_stretches: Sequence[tuple[str, Quote]] = ()  # those that no passage quotes, by place

    @classmethod
    def of(cls, finding: Finding, support: Support) -> "Passages":
        document, passages = finding.document, []
        quoted: list[Piece] = []
        located = zip(finding.result.spans, finding.locations, strict=True)
        for number, (span, location) in enumerate(sorted(located, key=lambda p: not p[1].in_body)):
            outside, own = _outside_and_pieces(document, span, location)
            shown = own[: _QUOTED_PIECES - len(quoted)] if number < _QUOTED_PASSAGES else []
            quoted += shown
            quotes = [_quote(document, piece) for piece in shown]
            place = _place(location, outside)
            passages.append(Passage(place, location.in_body, outside, quotes, shown != own))
        places = Places(document)
        others = [
            (_place_of(places, stretch), _quote(document, stretch))
            for stretch in support.stretches
            if stretch not in quoted
        ]
        return cls(passages, others)


def named(kinds: Iterable[Outside]) -> str:
    return " and ".join(_NAMES[kind] for kind in dict.fromkeys(kinds))


def _outside_and_pieces(
    document: Document, span: Span, location: Location
) -> tuple[list[Outside], list[Piece]]:
    """A passage that is outside the body is cut back, so that none of the body is quoted."""
    touched = [own for own in document.asides if own.start < span.end and own.end > span.start]
    if location.in_body or not touched:
        sizes = _characters_in(touched, span)
        outside = [kind for kind, size in sizes.items() if size >= _OVERSHOOT]
        return outside, list(pieces(document, span.start, span.end, span.supported))
    start, end = max(span.start, touched[0].start), min(span.end, touched[-1].end)
    supported = [(max(a, start), min(b, end)) for a, b in span.supported if a < end and b > start]
    return [own.kind for own in touched], list(pieces(document, start, end, supported))


def _characters_in(asides: Sequence[Aside], span: Span) -> Counter[Outside]:
    characters: Counter[Outside] = Counter()
    for aside in asides:
        characters[aside.kind] += min(span.end, aside.end) - max(span.start, aside.start)
    return characters


def _place(location: Location, outside: Sequence[Outside]) -> str:
    if not location.in_body:
        return named(outside)
    start = f"page {location.page:,}" if location.page else f"paragraph {location.paragraph:,}"
    return f"{start} (partly in {named(outside)})" if outside else start


def _place_of(places: Places, piece: Piece) -> str:
    page, paragraph = places.page_and_paragraph(piece.start, piece.end)
    return f"page {page:,}" if page else f"paragraph {paragraph:,}"


def _quote(document: Document, piece: Piece) -> Quote:
    """Words are left out only inside a piece, so the gap never hides a piece of another kind."""
    text = (document.text or "")[piece.start : piece.end]
    words = (without_markdown(text) if document.container else text).split()
    plain, room = " ".join(words), _ROOM[piece.kind]
    if len(plain) > room:
        # Some scripts have no spaces to cut at.
        opening, closing = plain[: room // 2], plain[-room // 2 :]
        opening = opening.rpartition(" ")[0] or opening
        plain = f"{opening} [\u2026] {closing.partition(' ')[2] or closing}"
    return Quote(piece.kind, plain, len(words))
