"""How much of a detected text its supported sentences vouch for, and where they leave off."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wmk.detector import Finding
from wmk.inputs.document import Aside, Document
from wmk.labels.in_text import without_labels
from wmk.reports.wording.result_wording import counted

LONG_STRETCH = 150  # characters: more than most single sentences


class Piece(NamedTuple):
    start: int
    end: int
    kind: Literal["supported", "unsupported", "stretch"]  # the last is long, and unsupported


@dataclass(frozen=True)
class Support:
    percent: int  # of the body, rounded down
    stretches: Sequence[Piece]  # of the body, from its first passage to its last
    reaches_ends: bool  # no long part of the body lies before or after the passages


def in_body(start: int, end: int, asides: Sequence[Aside]) -> int:
    """How many of these characters are the body's."""
    outside = (max(min(end, aside.end) - max(start, aside.start), 0) for aside in asides)
    return max(end - start, 0) - sum(outside)


def _wording(document: Document, start: int, end: int) -> int:
    """The same, less a label's characters, which can outnumber the text's."""
    part = (document.text or "")[start:end]
    return max(in_body(start, end, document.asides) - len(part) + len(without_labels(part)), 0)


def pieces(
    document: Document, start: int, end: int, supported: Iterable[tuple[int, int]]
) -> Iterator[Piece]:
    """All of this range, and the whole of any supported sentence that lies across its edge.

    Supported sentences that follow one another are one piece.
    """
    text, run = document.text or "", None
    for first, last in (*supported, (end, end)):
        if between := without_labels(text[start:first]).strip():
            if run:
                yield run
            is_long = len(between) >= LONG_STRETCH
            yield Piece(start, first, "stretch" if is_long else "unsupported")
            run = None
        if last > first:
            run = Piece(run.start if run else first, last, "supported")
        start = last
    if run:
        yield run


def support_of(finding: Finding) -> Support:
    document, size = finding.document, len(finding.document.text or "")
    located = zip(finding.result.spans, finding.locations, strict=True)
    spans = [span for span, location in located if location.in_body]
    if not spans:
        return Support(0, (), False)
    start, end = spans[0].start, spans[-1].end
    found = list(pieces(document, start, end, (own for span in spans for own in span.supported)))
    omitted = document.read_as.omitted if document.read_as else 0
    body = _wording(document, 0, len((document.text or "").rstrip())) + omitted
    vouched = sum(
        _wording(document, own.start, own.end) for own in found if own.kind == "supported"
    )
    stretches = [
        own
        for own in found
        if own.kind == "stretch" and _wording(document, own.start, own.end) >= LONG_STRETCH
    ]
    beyond = max(_wording(document, 0, start), _wording(document, end, size), omitted)
    return Support(math.floor(100 * vouched / max(body, 1)), stretches, beyond < LONG_STRETCH)


def support_sentence(support: Support) -> str:
    told = f"Sentences that show the mark by themselves make up {support.percent}% of the text."
    if not support.stretches:
        return told
    return f"{told} {stretch_sentence(support)}"


def stretch_sentence(support: Support) -> str:
    count = counted(len(support.stretches), "long stretch")
    return (
        f"The passages hold {count} with no sign of the mark in any sentence. Such a stretch may "
        "have been inserted, or its wording may only be too predictable to hold a mark."
    )
