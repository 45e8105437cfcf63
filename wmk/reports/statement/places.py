"""Where a statement's passages lie, in the body or outside it, and the body's marked share."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from wmk.detector import Edges, Span
from wmk.inputs.document import Aside, Document, Outside

_NAMES: dict[Outside, str] = {
    "deleted": "deleted text",
    "comment": "a comment",
    "header": "a header or footer",
    "hidden": "hidden text",
    "menu": "a menu, sidebar or footer",
}
_OVERSHOOT = 40  # characters by which a passage of the body may seem to reach outside it


@dataclass(frozen=True)
class Placed:
    span: Span
    edges: Edges
    in_body: bool
    outside: Sequence[Outside]  # where else it lies

    @property
    def place(self) -> str:
        if not self.in_body:
            return named(self.outside)
        page, paragraph = self.edges.page, self.edges.paragraph
        start = f"page {page:,}" if page else f"paragraph {paragraph:,}"
        return f"{start} (partly in {named(self.outside)})" if self.outside else start


def named(kinds: Iterable[Outside]) -> str:
    return " and ".join(_NAMES[kind] for kind in dict.fromkeys(kinds))


def placed(span: Span, edges: Edges, asides: Sequence[Aside]) -> Placed:
    """A passage that is outside the body is cut back, so that none of the body is quoted."""
    touched = [aside for aside in asides if aside.start < span.end and aside.end > span.start]
    if edges.in_body or not touched:
        sure = _outside(edges.sure_start, edges.sure_end, touched)
        return Placed(span, edges, True, [kind for kind in sure if sure[kind] >= _OVERSHOOT])

    def clipped(at: int) -> int:
        return min(max(at, touched[0].start), touched[-1].end)

    within = replace(
        edges,
        earliest=clipped(edges.earliest),
        sure_start=clipped(edges.sure_start),
        sure_end=clipped(edges.sure_end),
        latest=clipped(edges.latest),
    )
    return Placed(span, within, False, [aside.kind for aside in touched])


def shares(passages: Sequence[Placed], document: Document) -> tuple[int, int, int] | None:
    """Of the body, in percent: the least, the likeliest and the most."""
    asides, own = document.asides, [passage for passage in passages if passage.in_body]
    omitted = document.read_as.omitted if document.read_as else 0
    body = _in_body(0, len(document.text or ""), asides) + omitted
    if not (own and body):
        return None
    least = sum(_in_body(p.edges.sure_start, p.edges.sure_end, asides) for p in own)
    likeliest = sum(_in_body(p.span.start, p.span.end, asides) for p in own)
    most = min(sum(_in_body(p.edges.earliest, p.edges.latest, asides) for p in own), body)
    return 100 * least // body, round(100 * likeliest / body), math.ceil(100 * most / body)


def _outside(start: int, end: int, asides: Sequence[Aside]) -> Counter[Outside]:
    characters: Counter[Outside] = Counter()
    for aside in asides:
        characters[aside.kind] += max(min(end, aside.end) - max(start, aside.start), 0)
    return characters


def _in_body(start: int, end: int, asides: Sequence[Aside]) -> int:
    return max(end - start, 0) - _outside(start, end, asides).total()
