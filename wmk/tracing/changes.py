"""The whole difference between a stretch of a logged text and of a suspect, sign by sign."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Literal

import msgspec
import regex

from wmk.core.secrets import concealed
from wmk.tracing import notes
from wmk.tracing.alignment import Side, Stretch, common_start, same_words
from wmk.tracing.tokens import FORMS, MARKUP, SPACING, Token, tokens_in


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
    changes: tuple[Change, ...]
    span: tuple[int, int]  # the characters of the suspect that were compared
    logged_span: tuple[int, int]
    notes: list[str]  # on what `changes` does not show


def compare(a: Side, b: Side, same: Sequence[Stretch], whole: Stretch) -> Comparison:
    """Of the words in `whole` and the signs around them. `same` has its anchors."""
    before, after = _edge(a, b, whole.a0, whole.b0, -1), _edge(a, b, whole.a1, whole.b1, 1)
    xs = tokens_in(a.text, a.starts[whole.a0] - before[0], a.ends[whole.a1 - 1] + after[0])
    ys = tokens_in(b.text, b.starts[whole.b0] - before[1], b.ends[whole.b1 - 1] + after[1])
    pairs = [(-1, -1)]
    for a0, a1, b0, b1 in same_words(a, b, same, whole):
        for i, j in zip(_holding(xs, a.starts[a0:a1]), _holding(ys, b.starts[b0:b1]), strict=True):
            if i > pairs[-1][0] and j > pairs[-1][1] and xs[i].key == ys[j].key:
                pairs.append((i, j))

    changes, not_listed = [], set[str]()
    for (i0, j0), (i1, j1) in pairwise([*pairs, (len(xs), len(ys))]):
        gap, differing = Stretch(i0 + 1, i1, j0 + 1, j1), []
        if gap.a0 < gap.a1 or gap.b0 < gap.b1:
            rest, passed = _trimmed(xs, ys, gap, past_markup=True)
            differing = xs[rest.a0 : rest.a1] + ys[rest.b0 : rest.b1]
            if differing and not any(c.isalnum() for token in differing for c in token.key):
                rest, passed = _trimmed(xs, ys, gap, past_markup=False)  # a > may be no quote mark
            if differing:
                changes.append(_change(a, b, _range(xs, *rest[:2]), _range(ys, *rest[2:])))
            not_listed |= passed
        if i1 < len(xs):  # the space beside a change or before the start is no difference
            is_aside = differing or not (i1 and j1)
            not_listed |= xs[i1].differences(ys[j1]) - ({SPACING} if is_aside else set())

    # Text that is selected with a mouse, or cut to a length, need not keep to whole words.
    a0, a1, b0, b1, listed = xs[0].start, xs[-1].end, ys[0].start, ys[-1].end, len(changes)
    if changes and whole.a0 and not whole.b0 and _is_part(cut := changes[0], cut.start == b0, -1):
        a0 = changes.pop(0).logged_end - len(cut.suspect)
    is_cut_short = whole.a1 < len(a.words) and whole.b1 == len(b.words)
    if changes and is_cut_short and _is_part(cut := changes[-1], cut.end == b1, 1):
        a1 = changes.pop().logged_start + len(cut.suspect)
    told = []
    if len(changes) < listed:
        told.append(notes.CUTS_A_WORD)
    elif a.is_inside_a_sentence(whole.a0) or a.is_inside_a_sentence(whole.a1):
        told.append(notes.CUTS_A_SENTENCE)
    if not_listed:
        told.append(notes.NOT_LISTED.format("; ".join(sorted(not_listed, key=FORMS.index))))
    return Comparison(tuple(changes), (b0, b1), (a0, a1), told)


def _is_part(change: Change, is_at_edge: bool, step: int) -> bool:
    is_a_word = change.suspect.isalpha() and change.logged.isalpha()
    return is_at_edge and is_a_word and change.logged[::step].startswith(change.suspect[::step])


def _edge(a: Side, b: Side, i: int, j: int, step: int) -> list[int]:
    """How many characters to compare beyond the outermost words, in each text.

    Up to a text's end, they all are. A text that goes on adds the signs that touch those that
    agree, if the other has any to set against them.
    """
    beyond = a.between(i)[::step], b.between(j)[::step]
    ends = i in (0, len(a.words)), j in (0, len(b.words))
    apart = r"\s" if step > 0 else r"[\s\p{Terminal_Punctuation}]"
    same = beyond[0][: common_start(*beyond)]
    agreed = len(same.rstrip() if any(ends) else regex.split(apart, same)[0])
    more = [
        len(own[agreed:].rstrip() if is_end else regex.split(apart, own[agreed:])[0])
        for own, is_end in zip(beyond, ends, strict=True)
    ]
    return [agreed + own * (is_end or all(more)) for own, is_end in zip(more, ends, strict=True)]


def _holding(tokens: list[Token], characters: list[int]) -> list[int]:
    return [bisect_right(tokens, at, key=attrgetter("start")) - 1 for at in characters]


def _trimmed(
    xs: list[Token], ys: list[Token], gap: Stretch, *, past_markup: bool
) -> tuple[Stretch, set[str]]:
    """The tokens of a gap but for those that agree at its ends, and how those differ."""
    x, y, passed = range(gap.a0, gap.a1), range(gap.b0, gap.b1), set[str]()
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while x or y:
            if x and y and xs[x[end]].key == ys[y[end]].key:
                is_first = not (x[end] and y[end])
                passed |= xs[x[end]].differences(ys[y[end]]) - ({SPACING} if is_first else set())
                x, y = x[rest], y[rest]
            elif past_markup and x and xs[x[end]].is_markup:
                x, passed = x[rest], passed | {MARKUP}
            elif past_markup and y and ys[y[end]].is_markup:
                y, passed = y[rest], passed | {MARKUP}
            else:
                break
    return Stretch(x.start, x.stop, y.start, y.stop), passed


def _range(tokens: list[Token], first: int, last: int) -> tuple[int, int]:
    """In characters. An empty one is where the next token starts, or else the last one ends."""
    start = tokens[first].start if first < len(tokens) else tokens[-1].end
    return start, tokens[last - 1].end if last > first else start


def _change(a: Side, b: Side, logged_span: tuple[int, int], span: tuple[int, int]) -> Change:
    logged, suspect = a.text[slice(*logged_span)], b.text[slice(*span)]
    old, new = a.runs_in(*logged_span), b.runs_in(*span)
    runs, other, in_place = (new, a, set(old)) if suspect else (old, b, set())
    moved = 2 * sum(run in other.run_set and run not in in_place for run in runs) > len(runs)
    kind: Literal["inserted", "deleted", "replaced"] = "replaced"
    if not (logged and suspect):
        kind = "inserted" if suspect else "deleted"
    return Change(kind, concealed(logged), concealed(suspect), *span, *logged_span, moved)
