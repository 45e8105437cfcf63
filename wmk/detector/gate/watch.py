"""The alarm of `--healthy`, which takes a run's judged replies in order."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeAlias

import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.detector.gate.cusum import LOG10_CUTS, Steps, replies_needed
from wmk.detector.gate.phrases import first_few, group_name, place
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
_LISTED_ALARMS = 1000
_RISING = Note(
    "rising_level", "The last replies show less of the mark, but are too few to raise the alarm."
)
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
        return place(self.source, self.line)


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
        where = "" if self.whole_log else f"in the group {group_name(self.group)}, "
        before = "" if self.rate_before is None else f"{self.rate_before:.0%} before and "
        return (
            f"{where}the mark dropped at about {self.began}: {self.detected:,} of the "
            f"{self.replies:,} replies from there to {self.raised} were detected "
            f"({self.detected / self.replies:.0%}), against {before}{self.reference_rate:.0%} in "
            "the reference"
        )


@dataclass(slots=True)
class Stream:
    """The two charts of the whole log, or of one group."""

    steps: Steps
    reference_rate: float
    recent: Recent = field(default_factory=Recent)
    counted: int = 0
    detected: int = 0
    alarms: int = 0
    is_raised: bool = False
    levels: list[float] = field(default_factory=lambda: [0.0, 0.0])  # an alarm is raised at 1
    # Where each chart last left 0, with `counted` and `detected` as they stood.
    starts: dict[int, tuple[Position, int, int]] = field(default_factory=dict)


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
        self.whole = self._stream(replies, _RISK / self._streams)
        if not _is_watchable(self.whole):
            raise WmkError(
                "the reference shows too little mark to tell an outage by: "
                f"{self.whole.reference_rate:.0%} of its {len(replies):,} judged replies are "
                "detected; check the key, or use more replies from a period when marking worked"
            )
        risk = _RISK / 2 / (len(enough) + 1)
        streams = {group: self._stream(by_group[group], risk) for group in enough}
        self.groups = {group: own for group, own in streams.items() if _is_watchable(own)}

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

    def _stream(self, replies: Sequence[Figures], risk: float) -> Stream:
        counted = list(filter(Recent().admits, replies))
        detected = sum(reply[0] <= self._log10_alpha for reply in counted)
        return Stream(fitted_steps(replies, risk, self._streams), detected / len(counted))

    def steps_in_whole(self, group: str | None) -> Steps:
        return self._steps.get(group, self.whole.steps)

    def add(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self._judged += 1
            figures, group = reply[:2]
            if self.whole.recent.admits(figures):
                steps = self.steps_in_whole(group)
                self._mix[steps] += 1
                self._step(self.whole, steps, reply)
            if (stream := self.groups.get(group)) and stream.recent.admits(figures):
                self._step(stream, stream.steps, reply)

    def _step(self, stream: Stream, steps: Steps, reply: Reply) -> None:
        log10_p, levels = reply[0][0], stream.levels
        for chart, step in enumerate(steps.by_bin[bisect_left(LOG10_CUTS, log10_p)]):
            if levels[chart]:
                levels[chart] = min(max(levels[chart] + step, 0), _HIGHEST_LEVEL)
            elif step > 0:
                levels[chart] = step
                here = Position(self._judged, *reply[2:])
                stream.starts[chart] = (here, stream.counted, stream.detected)
        stream.counted += 1
        stream.detected += log10_p <= self._log10_alpha
        if stream.is_raised:
            stream.is_raised = any(levels)
        elif max(levels) >= 1:
            self._raise_alarm(stream, reply)

    def _raise_alarm(self, stream: Stream, reply: Reply) -> None:
        stream.is_raised = True
        stream.alarms += 1
        began, counted, detected = stream.starts[stream.levels.index(max(stream.levels))]
        alarm = Alarm(
            whole_log=stream is self.whole,
            group=None if stream is self.whole else reply[1],
            began=began,
            raised=Position(self._judged, *reply[2:]),
            replies=stream.counted - counted,
            detected=stream.detected - detected,
            rate_before=detected / counted if counted >= FEWEST_REPLIES else None,
            reference_rate=stream.reference_rate,
        )
        if len(self.alarms) < _LISTED_ALARMS:
            self.alarms.append(alarm)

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
        return []

    def warnings(self, groups: Iterable[str | None]) -> list[Note]:
        """`groups` are the run's."""
        warnings = [_SEARCHED] if self._was_searched else []
        highest = max(max(stream.levels) for stream in (self.whole, *self.groups.values()))
        if highest >= 0.5 and not self.alarms:
            warnings.append(_RISING)
        if names := sorted(group_name(group) for group in groups if group not in self.groups):
            listed = ", ".join(first_few(names, "groups", 20))
            sentence = (
                "These groups have too few replies or too little mark in the reference, so they "
                f"are watched only as part of the whole: {listed}."
            )
            remedy = "" if self.groups else "check that it was made with the same --group-by"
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


def _is_watchable(stream: Stream) -> bool:
    return (replies_needed({stream.steps: 1}) or math.inf) <= _MOST_NEEDED


def _leaning_share(replies: Sequence[Figures]) -> float:
    """The share with a p-value of 0.1 or less."""
    return fmean(log10_p <= -1 for log10_p, *_ in set(replies))
