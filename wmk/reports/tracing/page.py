"""A trace as one page, with each copy beside its record."""

from collections.abc import Iterator, Sequence

from wmk.reports.escaping import inert_text
from wmk.reports.templates import render
from wmk.reports.tracing import wording
from wmk.tracing.result import Match, Traced

_SHOWN_OUTSIDE = 2000  # characters on each side of a match
_SHOWN_OF_A_LEAD = 4000

_Piece = tuple[str, str]  # a style, and text


def page(traces: Sequence[Traced], closing_lines: Sequence[str]) -> str:
    return render(
        "tracing/page.html",
        traces=traces,
        closing_lines=closing_lines,
        wording=wording,
        sides=_sides,
    )


def _sides(match: Match, logged: str, suspect: str) -> tuple[list[_Piece], list[_Piece]]:
    """The record's text, and the suspect's."""
    if not (match.span and match.logged_span):
        return _opening(logged), _opening(suspect)
    taken_out = [(change.logged_start, change.logged_end) for change in match.changes]
    put_in = [(change.start, change.end) for change in match.changes]
    return (
        list(_pieces(logged, match.logged_span, taken_out, "del")),
        list(_pieces(suspect, match.span, put_in, "ins")),
    )


def _opening(text: str) -> list[_Piece]:
    rest = "..." if len(text) > _SHOWN_OF_A_LEAD else ""
    return [("same", inert_text(text[:_SHOWN_OF_A_LEAD]) + rest)]


def _pieces(
    text: str, span: tuple[int, int], changes: Sequence[tuple[int, int]], style: str
) -> Iterator[_Piece]:
    done, end = span
    first, last = max(done - _SHOWN_OUTSIDE, 0), end + _SHOWN_OUTSIDE
    yield "outside", ("..." if first else "") + inert_text(text[first:done])
    for start, stop in changes:
        if start < stop:
            yield "same", inert_text(text[done:start])
            yield style, inert_text(text[start:stop])
            done = stop
    yield "same", inert_text(text[done:end])
    yield "outside", inert_text(text[end:last]) + ("..." if last < len(text) else "")
