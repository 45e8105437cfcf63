"""The online repetition tracker: finds loops and recurring spans, one token at a time."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from wmk.core.errors import WmkError

MAX_PERIOD_LIMIT = 16_384
_LARGEST_SETTING = 2**31 - 1
_HASH_BASE, _HASH_MODULUS = 0x1F3D5B79A4C2E861, 2**61 - 1


class Repetition(msgspec.Struct, frozen=True, gc=False):
    """The best finding. Indices count tokens, `start` and `end` characters. Ends are excluded."""

    hit: bool = False
    repeat_unit_size: int = 0
    repeat_count: int = 0
    partial_tail_tokens: int = 0
    covered_token_count: int = 0
    duplicate_token_count: int = 0
    start_index: int = 0
    end_index: int = 0
    first_detect_index: int = 0
    non_contiguous: bool = False
    occurrence_count: int = 0
    start: int | None = None
    end: int | None = None


NO_REPETITION = Repetition()


class RepetitionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    min_repeats: int = 3
    min_duplicate_tokens: int = 32
    max_period: int = 512
    non_contiguous_min_span: int = 32
    non_contiguous_min_occurrences: int = 3
    non_contiguous_max_span: int = 256
    mode: Literal["largest", "first_hit"] = "largest"

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "RepetitionSettings":
        """Check the settings, and raise each to its floor."""
        try:
            asked = msgspec.convert(dict(given), cls, strict=False)
        except msgspec.ValidationError as error:
            names = ", ".join(cls.__struct_fields__)
            raise WmkError(f"bad repetition setting: {error}; the settings are {names}") from None
        for name, value in msgspec.structs.asdict(asked).items():
            limit = MAX_PERIOD_LIMIT if name == "max_period" else _LARGEST_SETTING
            if name != "mode" and value > limit:
                raise WmkError(f"the repetition setting {name} must be at most {limit}")
        min_span = max(asked.non_contiguous_min_span, 8)
        return replace(
            asked,
            min_repeats=max(asked.min_repeats, 3),
            min_duplicate_tokens=max(asked.min_duplicate_tokens, 0),
            max_period=max(asked.max_period, 1),
            non_contiguous_min_span=min_span,
            non_contiguous_min_occurrences=max(asked.non_contiguous_min_occurrences, 2),
            non_contiguous_max_span=max(asked.non_contiguous_max_span, min_span),
        )

    @property
    def span_lengths(self) -> list[int]:
        doublings = (self.non_contiguous_max_span // self.non_contiguous_min_span).bit_length()
        return [self.non_contiguous_min_span << doubling for doubling in range(doublings)]


def loop_finding(period: int, covered: int, duplicates: int, index: int) -> Repetition:
    repeats, tail = divmod(covered, period)
    start = index - covered + 1
    return Repetition(True, period, repeats, tail, covered, duplicates, start, index + 1, index)


def span_finding(length: int, count: int, start: int, index: int) -> Repetition:
    covered = count * length
    return Repetition(
        True, length, count, 0, covered, covered - length, start, index + 1, index, True, count
    )


def rank(finding: Repetition) -> tuple[int, int, int]:
    return finding.duplicate_token_count, finding.covered_token_count, -finding.repeat_unit_size


def trimmed(finding: Repetition, tokens: int, mode: str) -> Repetition:
    """Cut a loop to whole copies, except that `largest` keeps a tail that ends the text."""
    if not finding.hit or finding.non_contiguous:
        return finding
    cut = 0 if mode == "largest" and finding.end_index == tokens else finding.partial_tail_tokens
    return replace(
        finding,
        partial_tail_tokens=finding.partial_tail_tokens - cut,
        covered_token_count=finding.covered_token_count - cut,
        end_index=finding.end_index - cut,
        duplicate_token_count=finding.covered_token_count - cut - finding.repeat_unit_size,
    )


class RepetitionTracker:
    """Keeps the best finding so far. The settings are those of `--repetition`.

    >>> tracker = RepetitionTracker(min_duplicate_tokens=4)
    >>> [tracker.update(token).hit for token in [1, 2, 1, 2, 1, 2]]
    [False, False, False, False, False, True]
    """

    def __init__(self, **settings: int | str) -> None:
        self._settings = RepetitionSettings.parse(settings)
        self.reset()

    def reset(self) -> None:
        """Forget the text, and keep the settings."""
        self._best = NO_REPETITION
        self._tokens: list[int] = []
        self._places: dict[int, deque[int]] = {}
        self._runs: dict[int, int] = {}  # by period, for the periods that match at the last token
        self._prefix_hashes = [0]
        self._hash_shifts = {
            length: pow(_HASH_BASE, length, _HASH_MODULUS) for length in self._settings.span_lengths
        }
        self._occurrences: dict[tuple[int, int], list[list[int]]] = {}  # [start, count, last end]

    @property
    def result(self) -> Repetition:
        """The best finding so far."""
        return self._best

    def update(self, token: int) -> Repetition:
        """Take the next token, and return the best finding so far."""
        token, index = int(token), len(self._tokens)
        self._tokens.append(token)
        places = self._places.setdefault(token, deque())
        while places and index - places[0] > self._settings.max_period:
            places.popleft()
        self._runs = {index - place: self._runs.get(index - place, 0) + 1 for place in places}
        places.append(index)
        self._offer_loops(count_tail=False)
        self._prefix_hashes.append((self._prefix_hashes[-1] * _HASH_BASE + token) % _HASH_MODULUS)
        for length in self._hash_shifts:
            if length <= index + 1:
                self._offer_span(length)
        return self._best

    def finish(self) -> Repetition:
        """The text has ended, so an unfinished last copy of a loop counts too."""
        self._offer_loops(count_tail=True)
        return self._best

    def run(self, tokens: Iterable[int]) -> Repetition:
        """Reset, and report on a whole text in the `mode` of the settings."""
        self.reset()
        for token in tokens:
            if self.update(token).hit and self._settings.mode == "first_hit":
                break
        else:
            self.finish()
        return trimmed(self._best, len(self._tokens), self._settings.mode)

    def _offer(self, finding: Repetition) -> None:
        if finding.duplicate_token_count >= self._settings.min_duplicate_tokens:
            self._best = max(self._best, finding, key=rank)

    def _offer_loops(self, *, count_tail: bool) -> None:
        for period, run in self._runs.items():
            duplicates = run if count_tail else run - run % period
            enough = run // period + 1 >= self._settings.min_repeats
            if enough and duplicates >= self._best.duplicate_token_count:
                self._offer(loop_finding(period, run + period, duplicates, len(self._tokens) - 1))

    def _offer_span(self, length: int) -> None:
        tokens, hashes = self._tokens, self._prefix_hashes
        start = len(tokens) - length
        digest = (hashes[-1] - hashes[start] * self._hash_shifts[length]) % _HASH_MODULUS
        occurrences = self._occurrences.setdefault((length, digest), [])
        for occurrence in occurrences:
            first, count, last_end = occurrence
            if tokens[first : first + length] == tokens[start:]:
                if start >= last_end:
                    occurrence[1:] = count + 1, len(tokens)
                    if count + 1 >= self._settings.non_contiguous_min_occurrences:
                        self._offer(span_finding(length, count + 1, first, len(tokens) - 1))
                return
        occurrences.append([start, 1, len(tokens)])
