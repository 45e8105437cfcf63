"""The alarm of `--healthy`, which takes a run's judged replies in order."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note, at_line
from wmk.detector.gate.cusum import LOG10_CUTS, Steps, replies_needed
from wmk.detector.gate.phrases import first_few, group_name, in_group
from wmk.detector.gate.reference import (
    FEWEST_REPLIES,
    Figures,
    Recent,
    Saved,
    figures_of,
    fitted_steps,
)

Reply: TypeAlias = tuple[Figures, str | None, str | None, int | None]  # group, source, line

_RISK = 0.01  # that a reference misleads; if it has groups, they share half of this
_MOST_NEEDED = 1000
_HIGHEST_LEVEL = 1.5  # so that a level soon falls when a long outage ends
_SUSPECT_LEVEL = 0.5
_LISTED_ALARMS = 1000
_SEARCHED = Note(
    "searched_reference",
    "The reference was searched for passages and this run is not, so their p-values differ.",
    "make the reference with --no-locate",
)


class Position(msgspec.Struct):
    judged: int  # 1 for the run's first judged reply
    source: str | None
    line: int | None

    def __str__(self) -> str:
        return at_line(self.source, self.line)


class Alarm(msgspec.Struct):
    whole_log: bool
    group: str | None
    began: Position  # an estimate
    raised: Position
    replies: int  # from the one to the other
    detected: int
    rate_before: float | None
    reference_rate: float

    def __str__(self) -> str:
        where = "" if self.whole_log else in_group(self.group)
        before = "" if self.rate_before is None else f"{self.rate_before:.0%} before and "
        return (
            f"{where}the mark dropped at about {self.began}: {self.detected:,} of the "
            f"{self.replies:,} replies from there to {self.raised} were detected "
            f"({self.detected / self.replies:.0%}), against {before}{self.reference_rate:.0%} in "
            "the reference"
        )


class _Start(NamedTuple):
    """Where a chart last left 0, and its stream's counts until then."""

    position: Position
    counted: int
    detected: int
    copies: int


@dataclass(slots=True)
class Stream:
    """The two charts of the whole log, or of one group."""

    steps: Steps
    reference_rate: float
    is_whole: bool = False
    group: str | None = None
    recent: Recent = field(default_factory=Recent)
    counted: int = 0
    detected: int = 0
    copies: int = 0
    alarms: int = 0
    is_raised: bool = False
    levels: list[float] = field(default_factory=lambda: [0.0, 0.0])  # an alarm is raised at 1
    starts: dict[int, _Start] = field(default_factory=dict)

    def admits(self, reply: Figures) -> bool:
        is_new = self.recent.admits(reply)
        self.copies += not is_new
        return is_new

    def step(self, steps: tuple[float, float], here: Position, is_detected: bool) -> Alarm | None:
        for chart, step in enumerate(steps):
            if step > 0 and not self.levels[chart]:
                self.starts[chart] = _Start(here, self.counted, self.detected, self.copies)
            self.levels[chart] = min(max(self.levels[chart] + step, 0), _HIGHEST_LEVEL)
        self.counted += 1
        self.detected += is_detected
        if self.is_raised:
            self.is_raised = any(self.levels)
        elif max(self.levels) >= 1:
            self.is_raised = True
            self.alarms += 1
            return self._alarm(here)
        return None

    @property
    def _start(self) -> _Start:
        return self.starts[self.levels.index(max(self.levels))]

    def _alarm(self, here: Position) -> Alarm:
        began, counted, detected, _ = self._start
        return Alarm(
            whole_log=self.is_whole,
            group=self.group,
            began=began,
            raised=here,
            replies=self.counted - counted,
            detected=self.detected - detected,
            rate_before=detected / counted if counted >= FEWEST_REPLIES else None,
            reference_rate=self.reference_rate,
        )

    @property
    def needed(self) -> float:
        return replies_needed({self.steps: 1}) or math.inf

    def suspected_drop(self) -> str:
        where = "" if self.is_whole else in_group(self.group)
        return f"{where}the replies from about {self._start.position} on show less of the mark"

    @property
    def is_stalled_by_copies(self) -> bool:
        """Enough replies have come to settle a suspected drop, but too few of them were new."""
        counted, copies = self.counted - self._start.counted, self.copies - self._start.copies
        return counted < self.needed <= counted + copies


class Watch:
    def __init__(self, reference: Sequence[Saved], alpha: float, *, grouped: bool) -> None:
        self._log10_alpha = math.log10(alpha)
        self._was_searched = any(result.spans for result in reference)
        self.alarms: list[Alarm] = []
        self._judged = 0
        self._mix: Counter[Steps] = Counter()

        replies = list(map(figures_of, reference))
        by_group = defaultdict(list)
        grouped = grouped and any(result.group for result in reference)
        for result, reply in zip(reference, replies, strict=True) if grouped else ():
            by_group[result.group].append(reply)
        sizes = {group: len(set(own)) for group, own in by_group.items()}
        enough = [group for group, size in sizes.items() if size >= FEWEST_REPLIES]
        self._streams = 2 if enough else 1
        self.whole = self._stream(replies, _RISK / self._streams, is_whole=True)
        if self.whole.needed > _MOST_NEEDED:
            raise WmkError(
                "the reference shows too little mark to tell an outage by: "
                f"{self.whole.reference_rate:.0%} of its {len(replies):,} judged replies are "
                "detected; check the key, or use more replies from a period when marking worked"
            )
        risk = _RISK / 2 / (len(enough) + 1)
        streams = {group: self._stream(by_group[group], risk, group) for group in enough}
        self.groups = {group: own for group, own in streams.items() if own.needed <= _MOST_NEEDED}

        # A burst from a weak group is no drop in the whole log, so it keeps its own steps there.
        # The other groups share theirs, whose bounds are far tighter than any one group's.
        usual = _leaning_share(replies)
        self._steps = {
            group: stream.steps
            for group, stream in streams.items()
            if _leaning_share(by_group[group]) < usual - sizes[group] ** -0.5  # 2 standard errors
        }
        others = [group for group in by_group if group not in self._steps]
        rest = [reply for group in others for reply in by_group[group]]
        if self._steps and rest:
            self._steps |= dict.fromkeys(others, fitted_steps(rest, risk, self._streams))

    def _stream(
        self, replies: list[Figures], risk: float, group: str | None = None, is_whole: bool = False
    ) -> Stream:
        rate = fmean(reply[0] <= self._log10_alpha for reply in filter(Recent().admits, replies))
        return Stream(fitted_steps(replies, risk, self._streams), rate, is_whole, group)

    def steps_in_whole(self, group: str | None) -> Steps:
        return self._steps.get(group, self.whole.steps)

    def add(self, replies: Iterable[Reply]) -> None:
        for figures, group, source, line in replies:
            self._judged += 1
            here = Position(self._judged, source, line)
            if self.whole.admits(figures):
                steps = self.steps_in_whole(group)
                self._mix[steps] += 1
                self._step(self.whole, steps, figures[0], here)
            if (stream := self.groups.get(group)) and stream.admits(figures):
                self._step(stream, stream.steps, figures[0], here)

    def _step(self, stream: Stream, steps: Steps, log10_p: float, here: Position) -> None:
        own = steps.by_bin[bisect_left(LOG10_CUTS, log10_p)]
        alarm = stream.step(own, here, log10_p <= self._log10_alpha)
        if alarm and len(self.alarms) < _LISTED_ALARMS:
            self.alarms.append(alarm)

    @property
    def _suspect(self) -> list[Stream]:
        streams = (self.whole, *self.groups.values())
        return [own for own in streams if max(own.levels) >= _SUSPECT_LEVEL and not self.alarms]

    @property
    def needed(self) -> int | None:
        """How many replies like this run's it takes to show a whole outage."""
        return replies_needed(self._mix or {self.whole.steps: 1})

    def failures(self) -> list[str]:
        if self.alarms:
            cause = "marking may have stopped, but a change in the traffic can look the same"
            return [*first_few(list(map(str, self.alarms)), "such drops"), cause]
        counted, needed = self.whole.counted, self.needed
        if needed is None:
            return ["the reference shows too little mark in these groups to tell an outage by"]
        if counted < needed:
            takes = f"with this reference it takes {needed:,} different replies to show an outage"
            return [f"{takes}, and this log has {counted:,} that could be judged"]
        for stream in self._suspect:
            if stream.is_stalled_by_copies:
                return [f"{stream.suspected_drop()}, and too many are copies to rule an outage out"]
        return []

    def warnings(self, groups: Collection[str | None]) -> list[Note]:
        """`groups` are the run's."""
        warnings = [_SEARCHED] if self._was_searched else []
        if drops := first_few([own.suspected_drop() for own in self._suspect], "such drops"):
            sentence = f"There is too little evidence for an alarm, but {'; '.join(drops)}."
            warnings.append(Note("rising_level", sentence))
        if names := sorted(group_name(group) for group in groups if group not in self.groups):
            listed = ", ".join(first_few(names, "groups", 20))
            sentence = (
                "These groups have too few replies or too little mark in the reference, so they "
                f"are watched only as part of the whole: {listed}."
            )
            is_all = len(names) == len(groups)
            remedy = "check that it was made with the same --group-by" if is_all else ""
            warnings.append(Note("unwatched_groups", sentence, remedy))
        return warnings

    def to_dict(self) -> dict[str, Any]:
        return {
            "reference_rate": self.whole.reference_rate,
            "counted": self.whole.counted,
            "needed": self.needed,
            "watched_groups": sorted(self.groups, key=lambda name: (name is None, name)),
            "alarms": msgspec.to_builtins(self.alarms),
        }


def _leaning_share(replies: Sequence[Figures]) -> float:
    """The share with a p-value of 0.1 or less."""
    return fmean(log10_p <= -1 for log10_p, *_ in set(replies))
