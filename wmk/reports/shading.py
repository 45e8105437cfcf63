"""Cuts a text into runs that look alike, for the two views that show evidence token by token."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from wmk.detector import Finding
from wmk.reports.conclusion.extent import passages

# Level 0 is unscored, 1 is below chance, 2 is near it, and 3 to 5 are ever further above it.
_LEVEL_EDGES = (-0.5, 0.5, 1.25, 2.0)
_SUPPORT = ("", "supported", "unsupported", "stretch")
_SHOWN, _SHOWN_PASSAGES, _MARGIN = 60_000, 100, 2000
LINE_END = re.compile(r"\r\n?|\n")


class ShadedRun(NamedTuple):
    """It lies within one line."""

    start: int
    end: int
    level: int
    support: str  # a `Piece`'s kind, or nothing outside the passages
    in_loop: bool
    tampered: bool


def _shown_ranges(size: int, places: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The whole text, or of a very long one each passage with what lies around it."""
    if size <= _SHOWN or not places:
        return [(0, min(size, _SHOWN))]
    ranges, share, high = [], _SHOWN // len(places), 0
    for start, end in places:
        low = max(start - min(_MARGIN, share // 5), high)
        ranges.append((low, high := min(end + _MARGIN, low + share, size)))
    return ranges


def shaded_runs(finding: Finding) -> Iterator[ShadedRun]:
    trace, result, text = finding.trace, finding.result, finding.document.text or ""
    if trace is None:
        return
    found = [passage.pieces for passage in passages(finding) if passage.pieces]
    places = [(pieces[0].start, pieces[-1].end) for pieces in found[:_SHOWN_PASSAGES]]
    levels = np.where(trace.scored, 1 + np.digitize(trace.z_scores, _LEVEL_EDGES), 0)
    strokes = [(1, own.start, own.end, _SUPPORT.index(own.kind)) for own in chain(*found)]
    strokes.append((2, result.repetition.start or 0, result.repetition.end or 0, 1))
    strokes += ((3, *place, 1) for report in result.tampering for place in report.ranges)
    for low, high in _shown_ranges(len(text), places):
        marks, shown = np.zeros((4, high - low), np.int8), text[low:high]
        seen = np.flatnonzero((trace.ends > low) & (trace.starts < high))
        tokens = ((0, trace.starts[token], trace.ends[token], levels[token]) for token in seen)
        for row, start, end, value in chain(tokens, strokes):
            marks[row, max(start - low, 0) : max(end - low, 0)] = value
        changes = (1 + np.flatnonzero(np.diff(marks).any(0))).tolist()
        edges = {0, len(shown), *(at for at in changes if shown[at - 1 : at + 1] != "\r\n")}
        for start, end in pairwise(sorted(edges | {own.end() for own in LINE_END.finditer(shown)})):
            level, support, in_loop, tampered = marks[:, start].tolist()
            yield ShadedRun(
                low + start, low + end, level, _SUPPORT[support], in_loop > 0, tampered > 0
            )
