"""Which words of a suspect answer to which of a record, whatever their case and punctuation."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from wmk.text.sentences import sentence_ranges
from wmk.tracing.kernels import RUN_WORDS
from wmk.tracing.words import Words

MOSTLY = 2 / 3  # of a suspect's words
_NEAR = 2 * RUN_WORDS  # so few words hold no run that a change has spared
_FEW = 3
_MOST_WORD_PAIRS = 1_000_000  # to compare one by one
_QUOTES = frozenset('"\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d')
_SETTING_OFF = _QUOTES | {":", "\n"}


class Stretch(NamedTuple):
    """Words `a0:a1` of the logged text, beside words `b0:b1` of the suspect."""

    a0: int
    a1: int
    b0: int
    b1: int


class Side:
    """A record's text or a suspect's."""

    def __init__(self, text: str) -> None:
        words = Words.of([text])
        self.text = text
        self.starts, self.ends = words.spans.T.tolist()
        self.words: list[int] = words.hashes.tolist()
        self.runs: list[int] = words.runs().tolist()
        self.run_set = frozenset(self.runs)
        sentences = (bisect_left(self.starts, start) for start, _ in sentence_ranges(text))
        self.breaks = sorted({0, *sentences, len(self.words)})  # the words that start sentences

    def between(self, word: int) -> str:
        """What stands before this word, and after the one before it."""
        end = self.starts[word] if word < len(self.words) else None
        return self.text[self.ends[word - 1] if word else 0 : end]

    def is_inside_a_sentence(self, word: int) -> bool:
        """Whether a cut before it is. One after an item's number or a heading is not."""
        return word not in self.breaks and not any(s in self.between(word) for s in (". ", "\n"))

    def in_sentences(self, first: int, last: int) -> tuple[int, int]:
        """A stretch may miss changed words at a sentence's edge, or run past it by chance."""
        return self._at_break(first, -1), self._at_break(last, 1)

    def _at_break(self, word: int, outwards: int) -> int:
        """It takes in no lead-in, such as a speaker's name or an item's number."""
        first = bisect_left(self.breaks, word - _FEW)
        near = self.breaks[first : bisect_right(self.breaks, word + _FEW)]
        most = _FEW if {*_SETTING_OFF, ".", ")"}.isdisjoint(self.between(word)) else 1
        near = [at for at in near if (at - word) * outwards < most]
        return min(near, key=lambda at: abs(at - word), default=word)

    def runs_in(self, start: int, end: int) -> list[int]:
        """Between these characters."""
        first, last = bisect_left(self.starts, start), bisect_right(self.ends, end)
        return self.runs[first : max(last - RUN_WORDS + 1, first)]


class _Beyond(NamedTuple):
    """What a text has on one side of a match, counted outwards."""

    words: list[int]
    breaks: list[int]
    is_set_off: bool  # from the match, as a quotation or a paragraph is

    @classmethod
    def of(cls, side: Side, word: int, step: int) -> "_Beyond":
        # A match may run a word or two into the next sentence by chance.
        breaks = sorted(max(n, 0) for at in side.breaks if (n := (at - word) * step) > -_FEW)
        words = side.words[word:] if step > 0 else side.words[:word][::-1]
        return cls(words, breaks, not _SETTING_OFF.isdisjoint(side.between(word)))


def common_start(a: Sequence[object], b: Sequence[object]) -> int:
    return sum(takewhile(bool, map(eq, a, b)))


def anchors(a: Side, b: Side, within: Stretch | None = None) -> list[Stretch]:
    """The shared runs, in order. Single words recur too often to align by."""
    a0, a1, b0, b1 = within or (0, len(a.words), 0, len(b.words))
    logged = a.runs[a0 : max(a1 - RUN_WORDS + 1, 0)]
    suspect = b.runs[b0 : max(b1 - RUN_WORDS + 1, 0)]
    found, a1, b1 = [], a0, b0
    for i, j, size in _blocks(logged, suspect):
        i, j, size = a0 + i, b0 + j, size + RUN_WORDS - 1
        taken, a1, b1 = max(a1 - i, b1 - j, 0), i + size, j + size
        found.append(Stretch(i + taken, a1, j + taken, b1))
    return found


def is_one_passage(a: Side, b: Side, same: Sequence[Stretch], shared_words: int) -> bool:
    """Whether the texts share one passage, and each is otherwise its own."""
    passages = [[same[0]]]
    for before, stretch in pairwise(same):
        if max(stretch.a0 - before.a1, stretch.b0 - before.b1) > _NEAR:
            passages.append([])
        passages[-1].append(stretch)
    longest = max(passages, key=lambda parts: parts[-1].b1 - parts[0].b0)
    a0, a1, b0, b1 = longest[0].a0, longest[-1].a1, longest[0].b0, longest[-1].b1
    own_ends = (a0 >= _FEW) + (len(a.words) - a1 >= _FEW)
    is_quoted = any(
        all(_QUOTES.intersection(side.between(word)) for word in ends)
        for side, ends in ((a, (a0, a1)), (b, (b0, b1)))
    )
    return (
        sum(part.b1 - part.b0 for part in longest) >= shared_words - _NEAR
        and b1 - b0 < (len(b.words) - _FEW if is_quoted else MOSTLY * len(b.words))
        # A record that the suspect follows from one of its ends, with changes, was edited.
        and own_ends >= (1 if len(longest) == 1 else 2)
    )


def extent(a: Side, b: Side, same: Sequence[Stretch], shared_words: int) -> Stretch:
    """What to compare. Around it, the suspect has other text or leaves out more of the record."""
    a0, a1, b0, b1 = same[0].a0, same[-1].a1, same[0].b0, same[-1].b1
    head, tail = _Beyond.of(a, a0, -1), _Beyond.of(a, a1, 1)
    is_edited = bool(head.words or tail.words) and max(b1 - b0, shared_words) >= len(b.words) / 2
    a_head, b_head = _reach(head, _Beyond.of(b, b0, -1), is_edited)
    a_tail, b_tail = _reach(tail, _Beyond.of(b, b1, 1), is_edited)
    a0, a1 = a0 - a_head, a1 + a_tail
    if a0 <= a.breaks[1] and a1 >= a.breaks[-2] and 2 * (a1 - a0) > len(a.words):
        a0, a1 = 0, len(a.words)  # a first or last sentence was cut, so it is no excerpt
    return Stretch(a0, a1, b0 - b_head, b1 + b_tail)


def _reach(logged: _Beyond, suspect: _Beyond, is_edited: bool) -> tuple[int, int]:
    """How many more words of each belong to the match, at one of its ends."""
    new = len(suspect.words)
    at_the_end = common_start(logged.words[::-1], suspect.words[::-1])
    if new and at_the_end >= min(new, 2):
        return len(logged.words), new
    if not is_edited:  # then only one sentence that runs on from it does, or the rest of one
        if suspect.is_set_off:
            new = 0
        elif sum(n > 0 for n in suspect.breaks) > 1:
            new = suspect.breaks[0] if suspect.breaks[0] <= _NEAR else 0
    near = [old for old in logged.breaks if new > 1 and old <= 2 * new + _NEAR]
    return min(near, key=lambda old: abs(old - new), default=min(new, len(logged.words))), new


def same_words(a: Side, b: Side, same: Sequence[Stretch], whole: Stretch) -> Iterator[Stretch]:
    """The anchors, and the words that agree between them."""
    start = Stretch(whole.a0, whole.a0, whole.b0, whole.b0)
    filled = [start]
    for after in (*same, Stretch(whole.a1, whole.a1, whole.b1, whole.b1)):
        gap = Stretch(filled[-1].a1, after.a0, filled[-1].b1, after.b0)
        filled += [*_agreeing(a, b, gap), after]
    kept = start
    for after in filled[1:]:
        back = _slide(a, b, kept, after)
        yield kept._replace(a1=kept.a1 - back, b1=kept.b1 - back)
        kept = after._replace(a0=after.a0 - back, b0=after.b0 - back)
    yield kept


def _agreeing(a: Side, b: Side, gap: Stretch) -> Iterator[Stretch]:
    """Between two long stretches that differ, a word or two in common are chance."""
    logged, suspect = a.words[gap.a0 : gap.a1], b.words[gap.b0 : gap.b1]
    if len(logged) * len(suspect) <= _MOST_WORD_PAIRS:
        fewest = 1 if min(len(logged), len(suspect)) <= RUN_WORDS else _FEW
        for i, j, size in _blocks(logged, suspect):
            if size >= fewest:
                yield Stretch(gap.a0 + i, gap.a0 + i + size, gap.b0 + j, gap.b0 + j + size)


def _blocks(a: Sequence[int], b: Sequence[int]) -> Sequence[tuple[int, int, int]]:
    is_large = len(a) * len(b) > _MOST_WORD_PAIRS  # then a loop's runs would take too long
    return SequenceMatcher(None, a, b, autojunk=is_large).get_matching_blocks()[:-1]


def _slide(a: Side, b: Side, before: Stretch, after: Stretch) -> int:
    """A new sentence that opens as the next does could start later. Take it from its own start."""
    if before.a1 < after.a0 and before.b1 < after.b0:
        return 0
    is_deleted = before.a1 < after.a0
    side, first, last = (a, before.a1, after.a0) if is_deleted else (b, before.b1, after.b0)
    start = side.breaks[bisect_right(side.breaks, first) - 1]
    back = first - start
    opens_alike = side.words[start:first] == side.words[last - back : last]
    return back if opens_alike and back <= before.a1 - before.a0 else 0
