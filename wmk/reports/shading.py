"""Cuts a text into runs that look alike, for the two views that show evidence token by token."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wmk.detector import Finding
from wmk.reports.conclusion.extent import passages

# Level 0 is unscored, 1 is below chance, 2 is near it, and 3 to 5 are ever further above it.
_LEVEL_EDGES = (-0.5, 0.5, 1.25, 2.0)
_SUPPORT = ("", "supported", "unsupported", "stretch")
MAX_SHOWN = 60_000


@dataclass(frozen=True)
class Run:
    text: str
    level: int
    support: str  # a `Piece`'s kind, or nothing outside the passages
    in_loop: bool
    tampered: bool


def shown_range(finding: Finding) -> tuple[int, int]:
    """A very long text is shown from just before its first marked passage."""
    size, spans = len(finding.document.text or ""), finding.result.spans
    start = max(0, min(spans[0].start - MAX_SHOWN // 10, size - MAX_SHOWN)) if spans else 0
    return start, min(size, start + MAX_SHOWN)


def shaded_runs(finding: Finding) -> Iterator[Run]:
    trace, result, (low, high) = finding.trace, finding.result, shown_range(finding)
    if trace is None:
        return
    text = (finding.document.text or "")[low:high]
    marks = np.zeros((4, len(text)), np.int8)

    def paint(row: int, start: int, end: int, value: int = 1) -> None:
        marks[row, max(start - low, 0) : max(end - low, 0)] = value

    levels = np.where(trace.scored, 1 + np.digitize(trace.z_scores, _LEVEL_EDGES), 0)
    for token in np.flatnonzero((trace.ends > low) & (trace.starts < high)):
        paint(0, trace.starts[token], trace.ends[token], levels[token])
    for piece in (piece for passage in passages(finding) for piece in passage.pieces):
        paint(1, piece.start, piece.end, _SUPPORT.index(piece.kind))
    paint(2, result.repetition.start or 0, result.repetition.end or 0)
    for start, end in (place for report in result.tampering for place in report.ranges):
        paint(3, start, end)
    changes = 1 + np.flatnonzero(np.diff(marks).any(0))
    edges = [0, *(at for at in changes.tolist() if text[at - 1 : at + 1] != "\r\n"), len(text)]
    for start, end in pairwise(edges):
        level, support, in_loop, tampered = marks[:, start].tolist()
        yield Run(text[start:end], level, _SUPPORT[support], bool(in_loop), bool(tampered))
