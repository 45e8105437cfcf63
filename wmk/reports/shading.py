"""Cuts a text into runs that look alike, for the two views that show evidence token by token."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wmk.detector import Finding, Trace
from wmk.reports.conclusion.extent import Piece, passages

# Level 0 is unscored, 1 is below chance, 2 is near it, and 3 to 5 are ever further above it.
_LEVEL_EDGES = (-0.5, 0.5, 1.25, 2.0)
_SUPPORT = ("", "supported", "unsupported", "stretch")
_SHOWN, _SHOWN_PASSAGES, _MARGIN = 60_000, 100, 2000
LINE_END = re.compile(r"\r\n?|\n")


class Run(NamedTuple):
    """It lies within one line."""

    start: int
    end: int
    level: int
    support: str  # a `Piece`'s kind, or nothing outside the passages
    in_loop: bool
    tampered: bool


def shaded_stretches(finding: Finding) -> Iterator[list[Run]]:
    """The whole text, or of a very long one each passage with what lies around it."""
    size, found = len(finding.document.text or ""), [own.pieces for own in passages(finding)]
    places = [(pieces[0].start, pieces[-1].end) for pieces in found if pieces][:_SHOWN_PASSAGES]
    ranges = [] if places and size > _SHOWN else [(0, min(size, _SHOWN))]
    for start, end in () if ranges else places:
        share = _SHOWN // len(places)
        low = max(start - min(_MARGIN, share // 5), 0)
        high = min(end + _MARGIN, low + share, size)
        ranges.append((ranges.pop()[0] if ranges and low <= ranges[-1][1] else low, high))
    pieces = [piece for own in found for piece in own]
    for low, high in ranges:
        if finding.trace and high > low:
            yield list(_runs(finding, finding.trace, pieces, low, high))


def _runs(
    finding: Finding, trace: Trace, pieces: list[Piece], low: int, high: int
) -> Iterator[Run]:
    result, text = finding.result, (finding.document.text or "")[low:high]
    marks = np.zeros((4, len(text)), np.int8)

    def paint(row: int, start: int, end: int, value: int = 1) -> None:
        marks[row, max(start - low, 0) : max(end - low, 0)] = value

    for token in np.flatnonzero((trace.ends > low) & (trace.starts < high)):
        level = trace.scored[token] and 1 + bisect_right(_LEVEL_EDGES, trace.z_scores[token])
        paint(0, trace.starts[token], trace.ends[token], level)
    for piece in pieces:
        paint(1, piece.start, piece.end, _SUPPORT.index(piece.kind))
    paint(2, result.repetition.start or 0, result.repetition.end or 0)
    for start, end in (place for report in result.tampering for place in report.ranges):
        paint(3, start, end)
    changes = 1 + np.flatnonzero(np.diff(marks).any(0))
    edges = {0, len(text), *(at for at in changes.tolist() if text[at - 1 : at + 1] != "\r\n")}
    for start, end in pairwise(sorted(edges.union(own.end() for own in LINE_END.finditer(text)))):
        level, support, in_loop, tampered = marks[:, start].tolist()
        yield Run(low + start, low + end, level, _SUPPORT[support], bool(in_loop), bool(tampered))
