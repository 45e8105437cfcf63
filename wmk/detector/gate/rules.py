"""The CI gate's rules, and how one document stands to them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from wmk.core.errors import WmkError
from wmk.detector.gate.baseline import Breach, Known, accepts, read_baseline
from wmk.detector.notes import PREDICTABLE_BY_LOGPROBS
from wmk.detector.result import Finding
from wmk.detector.settings import Settings
from wmk.inputs.document import FURTHER_PARTS
from wmk.inputs.options import ReadOptions

Expectation: TypeAlias = Literal["watermarked", "unwatermarked"]


@dataclass(frozen=True, kw_only=True)
class Gate:
    alpha: float
    min_tokens: int
    expect: Expectation | None = None
    min_rate: float | None = None  # if it is not given, every document must comply
    min_judged: float | None = None
    max_run: int | None = None
    allow_predictable: bool = False
    healthy: Path | None = None  # results to compare with, in place of a rate
    fail_on_repetition: bool = False
    fail_fast: bool = False  # stop reading once no later document could make it pass
    fail_on_label: bool = False
    baseline: frozenset[Known] = frozenset()
    new_baseline: Path | None = None  # every breach is accepted, and recorded for this file

    @classmethod
    def of(
        cls,
        settings: Settings,
        *,
        baseline: Path | None = None,
        write_baseline: Path | None = None,
        **rules: Any,
    ) -> "Gate":
        """Build a gate for a run with these settings. `rules` are other fields, or None."""
        given = {name: value for name, value in rules.items() if value is not None}
        gate = cls(
            alpha=settings.alpha,
            min_tokens=settings.min_tokens,
            new_baseline=write_baseline,
            **given,
        )
        if (baseline or gate.new_baseline) and not gate.is_set:
            raise WmkError(
                "a baseline holds a gate's breaches; give --expect, --fail-on-repetition or "
                "--fail-on-label"
            )
        if gate.healthy and settings.locate:
            raise WmkError("--healthy compares the p-values of whole replies; drop --locate")
        if gate.allow_predictable and not (settings.model or settings.use_logprobs):
            raise WmkError("--allow-predictable needs --model or saved logprobs to go by")
        if baseline and not gate.new_baseline:
            return replace(gate, baseline=read_baseline(baseline))
        return gate

    def __post_init__(self) -> None:
        if self.expect not in (None, *get_args(Expectation)):
            raise WmkError(f"expect is one of {', '.join(get_args(Expectation))}")
        for name in ("min_rate", "min_judged", "max_run"):
            if getattr(self, name) is not None and not self.expect:
                flag = name.replace("_", "-")
                raise WmkError(f"--{flag} needs --expect, which says what complying means")
        if (self.healthy or self.allow_predictable) and self.expect != "watermarked":
            flag = "healthy" if self.healthy else "allow-predictable"
            raise WmkError(f"--{flag} needs --expect watermarked")
        for name, share in (("min-rate", self.min_rate), ("min-judged", self.min_judged)):
            if share is not None and not 0 <= share <= 1:
                raise WmkError(f"{name} is a share from 0 to 1, such as 0.95")
        if self.max_run is not None and self.max_run < 0:
            raise WmkError("max-run is a number of breaches in a row, 0 or more")
        if self.fail_fast and not self.is_set:
            raise WmkError(
                "--fail-fast needs a gate; give --expect, --fail-on-repetition or --fail-on-label"
            )
        if self.fail_fast and self.new_baseline:
            raise WmkError("--write-baseline must see every breach; drop --fail-fast")

    @property
    def is_set(self) -> bool:
        return bool(self.expect or self.fail_on_repetition or self.fail_on_label)

    @property
    def required_rate(self) -> float:
        if self.min_rate is not None:
            return self.min_rate
        return 0.0 if self.healthy else 1.0

    @property
    def rate_name(self) -> str:
        """What a rate counts. Beside a reference, a miss is not taken to be unmarked."""
        return self.expect if self.expect and not self.healthy else "detected"

    @property
    def minds_each_miss(self) -> bool:
        """Healthy traffic has misses, so beside a reference only a rate or a run counts them."""
        return not self.healthy or self.min_rate is not None or self.max_run is not None

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        """Under a gate, nothing that could breach it may be passed over."""
        return replace(
            options,
            own_files=[*options.own_files, *filter(None, [self.healthy])],
            unreadable_is_error=bool(self.expect) or self.fail_on_label,
            scan_other_text=self.expect == "unwatermarked"
            or (self.fail_on_label and not self.expect),
            needs_answers=self.expect == "watermarked",
        )

    def covers(self, part: str) -> bool:
        """Marked reasoning or history must not stand in for a marked answer."""
        return part == "answer" or self.expect != "watermarked"

    @property
    def excuses_predictable(self) -> bool:
        """A mark is demanded of such text unless asked, since greedy decoding looks the same."""
        return self.allow_predictable or self.expect == "unwatermarked"

    def excuses(self, finding: Finding) -> bool:
        if finding.result.reason == "too_predictable":
            return self.excuses_predictable
        return self.allow_predictable and PREDICTABLE_BY_LOGPROBS in finding.notes

    def judges(self, finding: Finding) -> bool:
        """A short document is not judged, or one chance hit among short answers would pass.

        But a mark found where none is allowed counts at any length.
        """
        result = finding.result
        if result.verdict == "error" or not self.covers(result.part):
            return False
        if self.excuses(finding):
            return False
        if self.expect == "unwatermarked":
            if result.verdict == "detected":
                return True
            if result.reason == "nothing_to_score":
                return False
        return finding.long_enough

    def broken_rules(self, finding: Finding) -> list[Breach]:
        """Whether or not the baseline accepts them."""
        result = finding.result
        found: list[Breach] = []
        if self.expect and self.minds_each_miss and self.judges(finding):
            if result.verdict == "detected" and self.expect == "unwatermarked":
                found.append("watermark-found")
            elif result.verdict != "detected" and self.expect == "watermarked":
                found.append("watermark-missing")
        is_generated = result.part not in ("history", *FURTHER_PARTS)
        if self.fail_on_repetition and result.repetition.hit and is_generated:
            found.append("repetition")
        if self.fail_on_label and result.labels:
            found.append("label")
        return found

    def breaches(self, finding: Finding) -> list[Breach]:
        rules = self.broken_rules(finding)
        if self.new_baseline:
            return []
        if not (rules and self.baseline):
            return rules
        return [rule for rule in rules if not accepts(self.baseline, rule, finding)]

    def singles_out(self, finding: Finding) -> bool:
        """Whether a reader must see it: an error, a breach, or with no gate a detection."""
        if not self.is_set:
            return finding.result.verdict in ("error", "detected")
        return finding.result.verdict == "error" or bool(self.breaches(finding))
