"""What the findings of a run add up to. The totals of neighbouring shards can be joined."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Self

from wmk.detector.gate.baseline import Known, scored_digest
from wmk.detector.gate.reference import figures_of
from wmk.detector.gate.rules import Gate
from wmk.detector.gate.watch import Reply
from wmk.detector.power import has_low_power
from wmk.detector.readings.overlap import Overlap
from wmk.detector.result import Finding, Result, has_only_other_evidence, names_a_tenant
from wmk.inputs.document import FURTHER_PARTS
from wmk.inputs.passed_over import PassedOver

_REMEMBERED_MODELS = 20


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


@dataclass
class Totals:
    gate: Gate
    _: KW_ONLY
    passed_over: PassedOver = field(default_factory=PassedOver)
    digests: dict[str, str] = field(default_factory=dict)  # of files, where a report needs them
    verdicts: Counter[str] = field(default_factory=Counter)
    watermarks: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)  # other detectors' verdicts
    parts: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # of the other things that `add` counts
    also_scanned: Counter[str] = field(default_factory=Counter)  # by part; they are no results
    tested: Counter[int] = field(default_factory=Counter)  # by how many documents share one alpha
    groups: dict[str | None, Tally] = field(default_factory=dict)
    runs: Streaks = field(default_factory=Streaks)
    group_runs: dict[str | None, Streaks] = field(default_factory=dict)  # only for --max-run
    known: set[Known] = field(default_factory=set)  # for --write-baseline
    models: set[str] = field(default_factory=set)  # that the records of negatives name
    overlap: Overlap = field(default_factory=Overlap)
    replies: list[Reply] = field(default_factory=list)  # one batch's, for --healthy
    weakest: float = -math.inf  # the greatest log10_p of a detection

    def add(self, findings: Sequence[Finding]) -> None:
        results = [finding.result for finding in findings]
        self.verdicts.update([result.verdict for result in results])
        self.watermarks.update([result.watermark for result in results if result.watermark])
        self.parts.update([result.part for result in results])
        self.counts.update(
            repetition=sum([result.repetition.hit for result in results]),
            tampering=sum([1 for result in results if result.tampering]),
            reformatting=sum([1 for result in results if result.reformatting]),
            labelled=sum([1 for result in results if result.labels]),
            other_evidence=sum(
                [has_only_other_evidence(r) for r in results if r.labels or r.detectors]
            ),
            too_predictable=[result.reason for result in results].count("too_predictable"),
            low_power=sum([1 for result in results if has_low_power(result)]),
            mostly_background=sum(
                [r.background_tokens > r.scored_tokens and not r.watermark for r in results]
            ),
            background_tokens=sum([result.background_tokens for result in results]),
        )
        found = [finding for finding in findings if finding.result.verdict == "detected"]
        self.counts.update(
            published=sum([n.code == "published_key" for f in found for n in f.notes]),
            of_tenants=sum([names_a_tenant(finding.result) for finding in found]),
        )
        self.weakest = max([self.weakest, *[finding.result.log10_p or 0 for finding in found]])
        self.count_chances(findings)
        self.answers.update([answer.verdict for result in results for answer in result.detectors])
        self.overlap.add([finding.excerpt for finding in findings if finding.excerpt])
        if self.gate.is_set:
            for finding in findings:
                if not finding.result.error:
                    self._tally(finding)
        else:
            self._tally_without_gate(findings)
        self._remember_models(
            {m for f in findings if (m := f.document.model) and f.result.verdict != "detected"}
        )

    def add_unreported(self, findings: Sequence[Finding]) -> None:
        """Prompts and other strings in which nothing was found."""
        self.also_scanned.update([finding.result.part for finding in findings])
        self.counts["other_long_enough"] += sum(
            [finding.long_enough and finding.result.part == "other" for finding in findings]
        )
        self.count_chances(findings)

    def without_failed_calls(self, findings: Sequence[Finding]) -> Sequence[Finding]:
        """Beside a reference, a call with no reply is no outage. It counts for `min_judged`."""
        if not self.gate.healthy:
            return findings
        kept = []
        for finding in findings:
            if finding.error and finding.error.code == "failed_request":
                self.counts["failed_calls"] += 1
                self.groups.setdefault(finding.result.group, Tally()).documents += 1
            else:
                kept.append(finding)
        return kept

    def count_chances(self, findings: Sequence[Finding]) -> None:
        self.tested.update([f.document.sharing_alpha for f in findings if f.result.scored_tokens])

    def _tally_without_gate(self, findings: Sequence[Finding]) -> None:
        """Nothing can be a breach, so documents that are alike are counted together."""
        kinds = Counter([(f.result.group, f.long_enough, f.result.verdict) for f in findings])
        for (group, is_judged, verdict), count in kinds.items():
            if verdict != "error":
                judged = count * is_judged
                tally = Tally(count, judged, judged * (verdict == "detected"))
                self.groups.setdefault(group, Tally()).merge(tally)

    def _tally(self, finding: Finding) -> None:
        gate, result = self.gate, finding.result
        rules = gate.broken_rules(finding)
        breaches = gate.breaches(finding) if rules else ()
        if rules:
            self.counts.update(accepted=len(rules) - len(breaches), loops="repetition" in breaches)
            self.counts.update(label_breaches="label" in breaches)
            if gate.new_baseline:
                self.known.update((rule, scored_digest(finding)) for rule in rules)
        # A record's other strings can break a gate, but never help to meet it.
        only_counted = result.part in FURTHER_PARTS and "watermark-found" not in breaches
        if not gate.covers(result.part) or only_counted:
            self.counts["other_long_enough"] += result.part == "other"
            return
        tally = self.groups.get(result.group) or self.groups.setdefault(result.group, Tally())
        tally.documents += 1
        if gate.judges(finding):
            tally.judged += 1
            tally.detected += result.verdict == "detected"
            is_breach = bool(breaches and breaches[0] not in ("repetition", "label"))
            tally.breaches += is_breach
            self.runs.add(result, is_breach)
            if is_breach and has_low_power(result):
                self.counts["low_power_breaches"] += 1
            if gate.healthy:
                self.replies.append((figures_of(result), result.group, result.source, result.line))
            if gate.max_run is not None:
                self._runs_of(result.group).add(result, is_breach)
        elif gate.excuses(finding):
            self.counts.update(excused=1, too_predictable=not result.reason)
        if gate.allow_predictable and finding.document.logprobs:
            self.counts["with_logprobs"] += 1

    def _runs_of(self, group: str | None) -> Streaks:
        return self.group_runs.get(group) or self.group_runs.setdefault(group, Streaks())

    def merge(self, later: Self) -> None:
        self.passed_over.merge(later.passed_over)
        self.digests |= later.digests
        for name, counter in vars(later).items():
            if isinstance(counter, Counter):
                getattr(self, name).update(counter)
        for group, tally in later.groups.items():
            self.groups.setdefault(group, Tally()).merge(tally)
        self.runs.merge(later.runs)
        for group, runs in later.group_runs.items():
            self._runs_of(group).merge(runs)
        self.known |= later.known
        self.weakest = max(self.weakest, later.weakest)
        self.overlap.add(later.overlap.sample)
        self._remember_models(later.models)

    def _remember_models(self, more: set[str]) -> None:
        self.models = set(sorted(self.models | more)[:_REMEMBERED_MODELS])
