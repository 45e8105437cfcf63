"""What was put in, taken out or replaced between a logged text and a suspect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from wmk.tracing.features import RUN_WORDS
from wmk.tracing.words import Words

_NEAR = 2 * RUN_WORDS  # so few words hold no run that a change has spared
_MOST_WORD_PAIRS = 1_000_000  # to compare one by one
_SENTENCE_ENDS = frozenset(".!?:\n\u3002")


class Change(msgspec.Struct, frozen=True):
    """`start` and `end` are in the suspect's text, and the other two in the record's."""

    kind: Literal["inserted", "deleted", "replaced"]
    logged: str
    suspect: str
    start: int
    end: int
    logged_start: int
    logged_end: int
    moved: bool  # most of these words stand elsewhere in the other text


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    span: tuple[int, int]  # the characters of the suspect that were compared
    logged_span: tuple[int, int]
    words_outside: int  # of the suspect, around that
    logged_words_outside: int
    cuts_a_word: bool  # the suspect starts or ends inside a word of the record


class _Stretch(NamedTuple):
    """Words `a0:a1` of the logged text, beside words `b0:b1` of the suspect."""

    a0: int
    a1: int
    b0: int
    b1: int


class _Side:
    def __init__(self, text: str) -> None:
        words = Words.of([text])
        self.text, self._spans = text, words.spans
        self.words: list[int] = words.hashes.tolist()
        self.runs: list[int] = words.runs().tolist()
        self.run_set = frozenset(self.runs)

    def span(self, first: int, last: int) -> tuple[int, int]:
        """In characters. An empty one is where the next word starts, or else the last one ends."""
        start = self._spans[first, 0] if first < len(self.words) else self._spans[-1, 1]
        return int(start), int(self._spans[last - 1, 1] if last > first else start)

    def spelling(self, word: int) -> str:
        return self.text[slice(*self.span(word, word + 1))]

    def starts_sentence(self, word: int) -> bool:
        if not 0 < word < len(self.words):
            return True
        between = self.text[self._spans[word - 1, 1] : self._spans[word, 0]]
        return not _SENTENCE_ENDS.isdisjoint(between)

    def is_also_in(self, other: "_Side", first: int, last: int) -> bool:
        runs = self.runs[first : max(last - RUN_WORDS + 1, first)]
        return 2 * sum(run in other.run_set for run in runs) > len(runs)


def compare(logged: str, suspect: str) -> Comparison:
    """Both have words. Where one text lies within the other, what surrounds it is no change."""
    a, b = _Side(logged), _Side(suspect)
    same = _same_stretches(a, b)
    gaps = [_Stretch(x.a1, y.a0, x.b1, y.b0) for x, y in pairwise(same)]
    gaps = [
        _slid(gap, before.a1 - before.a0, a, b) for gap, before in zip(gaps, same, strict=False)
    ]
    a0, b0 = (same[0].a0, same[0].b0) if same else (0, 0)
    a1, b1 = (same[-1].a1, same[-1].b1) if same else (0, 0)
    # Text that is selected with a mouse, or cut to a length, need not keep to whole words.
    opens_cut = (
        b0 == 1 and a0 > 1 and a.spelling(a0 - 1).endswith(b.text[: b.span(0, 1)[1]].lstrip())
    )
    ends_cut = b1 == len(b.words) - 1 and a1 < len(a.words) - 1
    ends_cut = ends_cut and a.spelling(a1).startswith(b.text[b.span(b1, b1)[0] :].rstrip())
    a0, b0, a1, b1 = a0 - opens_cut, b0 - opens_cut, a1 + ends_cut, b1 + ends_cut
    if a0 or a1 < len(a.words):  # or else the suspect holds all of the record
        if b0:
            head = _Stretch(a0 - _replaced(a0, b0), a0, 0, b0)
            gaps, a0, b0 = [head, *gaps], head.a0, 0
        if rest := len(b.words) - b1:
            tail = _Stretch(a1, a1 + _replaced(len(a.words) - a1, rest), b1, len(b.words))
            gaps, a1, b1 = [*gaps, tail], tail.a1, tail.b1
    return Comparison(
        [_change(gap, a, b) for gap in gaps if gap.a1 > gap.a0 or gap.b1 > gap.b0],
        b.span(b0, b1),
        a.span(a0, a1),
        len(b.words) - (b1 - b0),
        len(a.words) - (a1 - a0),
        opens_cut or ends_cut,
    )


def _replaced(logged: int, new: int) -> int:
    """How many words at a record's edge the new ones replace. Far more were just not quoted."""
    return logged if logged <= 2 * new + _NEAR else 0


def _same_stretches(a: _Side, b: _Side) -> list[_Stretch]:
    """In order. Shared runs are the anchors, since single words recur too often to align by."""
    anchors: list[_Stretch] = []
    a1 = b1 = 0
    for i, j, size in _blocks(a.runs, b.runs):
        size, taken = size + RUN_WORDS - 1, max(a1 - i, b1 - j, 0)
        a1, b1 = i + size, j + size
        anchors.append(_Stretch(i + taken, a1, j + taken, b1))
    if not anchors:
        return []
    first, last = anchors[0], anchors[-1]
    head = _Stretch(max(first.a0 - _NEAR, 0), first.a0, max(first.b0 - _NEAR, 0), first.b0)
    tail = _Stretch(last.a1, last.a1 + _NEAR, last.b1, last.b1 + _NEAR)
    same = _same_at_edge(head, min(first.a0, first.b0), a, b)
    for anchor, after in pairwise(anchors):
        same += [anchor, *_same_words(_Stretch(anchor.a1, after.a0, anchor.b1, after.b0), a, b)]
    left = min(len(a.words) - last.a1, len(b.words) - last.b1)
    return [*same, last, *_same_at_edge(tail, left, a, b)]


def _same_at_edge(beyond: _Stretch, left: int, a: _Side, b: _Side) -> list[_Stretch]:
    """Where one text ends `left` words past its last anchor, and half of those are the other's."""
    same = list(_same_words(beyond, a, b))
    return same if 2 * sum(words.a1 - words.a0 for words in same) >= left else []


def _same_words(gap: _Stretch, a: _Side, b: _Side) -> Iterator[_Stretch]:
    """Between two long stretches that differ, a word or two in common are chance."""
    logged, suspect = a.words[gap.a0 : gap.a1], b.words[gap.b0 : gap.b1]
    if len(logged) * len(suspect) <= _MOST_WORD_PAIRS:
        fewest = 1 if min(len(logged), len(suspect)) <= RUN_WORDS else 3
        for i, j, size in _blocks(logged, suspect):
            if size >= fewest:
                yield _Stretch(gap.a0 + i, gap.a0 + i + size, gap.b0 + j, gap.b0 + j + size)


def _blocks(a: Sequence[int], b: Sequence[int]) -> Sequence[tuple[int, int, int]]:
    is_large = len(a) * len(b) > _MOST_WORD_PAIRS  # then a loop's runs would take too long
    return SequenceMatcher(None, a, b, autojunk=is_large).get_matching_blocks()[:-1]


def _slid(gap: _Stretch, room: int, a: _Side, b: _Side) -> _Stretch:
    """A new sentence that opens as the next does could start later. Take it from its own start."""
    if gap.a0 < gap.a1 and gap.b0 < gap.b1:
        return gap
    side, first, last = (a, gap.a0, gap.a1) if gap.a0 < gap.a1 else (b, gap.b0, gap.b1)
    for back in range(min(room, _NEAR)):
        if side.starts_sentence(first - back):
            return _Stretch(*(word - back for word in gap))
        if side.words[first - back - 1] != side.words[last - back - 1]:
            break
    return gap


def _change(gap: _Stretch, a: _Side, b: _Side) -> Change:
    (start, end), (logged_start, logged_end) = b.span(gap.b0, gap.b1), a.span(gap.a0, gap.a1)
    logged, suspect = a.text[logged_start:logged_end], b.text[start:end]
    moved = b.is_also_in(a, gap.b0, gap.b1) if suspect else a.is_also_in(b, gap.a0, gap.a1)
    kind: Literal["inserted", "deleted", "replaced"] = "replaced"
    if not (logged and suspect):
        kind = "inserted" if suspect else "deleted"
    return Change(kind, logged, suspect, start, end, logged_start, logged_end, moved)
