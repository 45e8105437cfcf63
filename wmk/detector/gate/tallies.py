"""The counts that a gate is judged by. Those of neighbouring shards can be joined."""

from dataclasses import dataclass

from wmk.detector.result import Result


@dataclass(slots=True)
class Tally:
    """Of the readable documents that the gate covers, in a whole run or in one group."""

    documents: int = 0
    judged: int = 0
    detected: int = 0  # of the judged
    breaches: int = 0  # of --expect, and not in the baseline

    @property
    def complying(self) -> int:
        return self.judged - self.breaches

    def merge(self, later: "Tally") -> None:
        self.documents += later.documents
        self.judged += later.judged
        self.detected += later.detected
        self.breaches += later.breaches


@dataclass(frozen=True, slots=True)
class Streak:
    """Breaches in a row, among the judged documents."""

    length: int = 0
    first: Result | None = None

    def joined(self, later: "Streak") -> "Streak":
        return Streak(self.length + later.length, self.first or later.first)


@dataclass(slots=True)
class Streaks:
    opening: Streak | None = None  # the run before the first complying document, once there is one
    current: Streak = Streak()
    longest: Streak = Streak()

    def add(self, result: Result, is_breach: bool) -> None:
        if is_breach:
            self._extend(Streak(1, result))
        else:
            self._comply()

    def _comply(self) -> None:
        self.opening = self.opening or self.current
        if self.current.length:
            self.current = Streak()

    def merge(self, later: "Streaks") -> None:
        self._extend(later.opening or later.current)
        if later.opening:
            self._comply()
            self.current = later.current
            self.longest = max(self.longest, later.longest, key=lambda run: run.length)

    def _extend(self, more: Streak) -> None:
        self.current = self.current.joined(more)
        if self.current.length > self.longest.length:
            self.longest = self.current
