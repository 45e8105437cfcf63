"""The CI gate's rules, and how one document stands to them."""

from dataclasses import dataclass
from typing import Literal

from wmk.core.errors import WmkError
from wmk.detector.gate.baseline import Breach, Known, text_digest
from wmk.detector.result import Finding, Result


@dataclass(frozen=True, kw_only=True)
class Gate:
    alpha: float
    min_tokens: int
    expect: Literal["watermarked", "unwatermarked"] | None = None
    min_rate: float | None = None  # if it is not given, every document must comply
    min_judged: float | None = None
    max_run: int | None = None
    allow_predictable: bool = False
    fail_on_repetition: bool = False
    baseline: frozenset[Known] = frozenset()
    writes_baseline: bool = False  # so every breach is recorded, and accepted

    def __post_init__(self) -> None:
        for name, share in (("min-rate", self.min_rate), ("min-judged", self.min_judged)):
            if share is not None and not 0 <= share <= 1:
                raise WmkError(f"{name} is a share from 0 to 1, such as 0.95")
        if self.max_run is not None and self.max_run < 0:
            raise WmkError("max-run is a number of breaches in a row, 0 or more")

    @property
    def is_set(self) -> bool:
        return bool(self.expect or self.fail_on_repetition)

    @property
    def required_rate(self) -> float:
        return 1.0 if self.min_rate is None else self.min_rate

    def covers(self, part: str) -> bool:
        """Marked reasoning or history must not stand in for a marked answer."""
        return part == "answer" or self.expect != "watermarked"

    @property
    def excuses_predictable(self) -> bool:
        """A mark is demanded of such text unless asked, since greedy decoding looks the same."""
        return self.allow_predictable or self.expect == "unwatermarked"

    def excuses(self, result: Result) -> bool:
        return self.excuses_predictable and result.reason == "too_predictable"

    def judges(self, result: Result) -> bool:
        """A short document is not judged, or one chance hit among short answers would pass.

        But a mark found where none is allowed counts at any length.
        """
        if result.verdict == "error" or not self.covers(result.part):
            return False
        if self.excuses(result):
            return False
        if self.expect == "unwatermarked":
            if result.verdict == "detected":
                return True
            if result.reason == "nothing_to_score":
                return False
        return result.scored_tokens >= self.min_tokens

    def broken_rules(self, result: Result) -> list[Breach]:
        """Whether or not the baseline accepts them."""
        found: list[Breach] = []
        if self.expect and self.judges(result):
            if result.verdict == "detected" and self.expect == "unwatermarked":
                found.append("watermark-found")
            elif result.verdict != "detected" and self.expect == "watermarked":
                found.append("watermark-missing")
        if self.fail_on_repetition and result.repetition.hit and result.part != "history":
            found.append("repetition")
        return found

    def breaches(self, finding: Finding) -> list[Breach]:
        rules = self.broken_rules(finding.result)
        if self.writes_baseline:
            return []
        if not (rules and self.baseline):
            return rules
        digest = text_digest(finding.document)
        return [rule for rule in rules if (rule, digest) not in self.baseline]

    def singles_out(self, finding: Finding) -> bool:
        """Whether a reader must see it: an error, a breach, or with no gate a detection."""
        if not self.is_set:
            return finding.result.verdict in ("error", "detected")
        return finding.result.verdict == "error" or bool(self.breaches(finding))
