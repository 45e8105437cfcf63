"""What a run, or one shard of it, adds up to; and whether that passes the gate."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from wmk.core.notes import Note
from wmk.detector.gate.baseline import Known, scored_digest
from wmk.detector.gate.rules import Gate
from wmk.detector.gate.tallies import Run, Runs, Tally
from wmk.detector.notes import STOPPED_EARLY, mostly_background, other_models
from wmk.detector.power import has_low_power
from wmk.detector.readings.overlap import Overlap
from wmk.detector.result import Finding
from wmk.inputs.document import FURTHER_PARTS
from wmk.inputs.passed_over import PassedOver
from wmk.scoring.intervals import share_interval
from wmk.text.tokenizer import Tokenizer

_VERDICTS = ("detected", "not_detected", "inconclusive", "error")
_LISTED_COUNTS = (
    "repetition",
    "tampering",
    "reformatting",
    "too_predictable",
    "background_tokens",
    "low_power",
)
_REMEMBERED_MODELS = 20
_NAMED_GROUPS = 5
NO_GROUPS = "--group-by found no value in any record; check its expression"


@dataclass
class Summary:
    gate: Gate
    assumed: Sequence[Note] = ()  # what the set-up took for granted
    tokenizers: Sequence[Tokenizer] = ()
    grouped: bool = False
    pooled_alone: "Summary | None" = None  # under --pool, of the documents one by one
    warned: Sequence[Note] = ()  # the set-up's own warnings
    stopped_early: bool = False  # by --fail-fast
    scope: Sequence[Note] = ()  # what was looked for, where no watermark was named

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
    runs: Runs = field(default_factory=Runs)
    group_runs: dict[str | None, Runs] = field(default_factory=dict)  # only for --max-run
    known: set[Known] = field(default_factory=set)  # for --write-baseline
    models: set[str] = field(default_factory=set)  # that the records of negatives name
    overlap: Overlap = field(default_factory=Overlap)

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
            too_predictable=[result.reason for result in results].count("too_predictable"),
            low_power=sum([1 for result in results if has_low_power(result)]),
            mostly_background=sum(
                [r.background_tokens > r.scored_tokens and not r.watermark for r in results]
            ),
            background_tokens=sum([result.background_tokens for result in results]),
        )
        self._count_chances(findings)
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
        self._count_chances(findings)

    def _count_chances(self, findings: Sequence[Finding]) -> None:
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
            if gate.max_run is not None:
                self._runs_of(result.group).add(result, is_breach)
        elif gate.excuses(result):
            self.counts["excused"] += 1

    def _runs_of(self, group: str | None) -> Runs:
        return self.group_runs.get(group) or self.group_runs.setdefault(group, Runs())

    def merge(self, later: "Summary") -> None:
        self.passed_over.merge(later.passed_over)
        self.digests |= later.digests
        self.verdicts.update(later.verdicts)
        self.watermarks.update(later.watermarks)
        self.answers.update(later.answers)
        self.parts.update(later.parts)
        self.counts.update(later.counts)
        self.also_scanned.update(later.also_scanned)
        self.tested.update(later.tested)
        for group, tally in later.groups.items():
            self.groups.setdefault(group, Tally()).merge(tally)
        self.runs.merge(later.runs)
        for group, runs in later.group_runs.items():
            self._runs_of(group).merge(runs)
        self.known |= later.known
        self.overlap.add(later.overlap.sample)
        self._remember_models(later.models)
        self.pooled_alone = later.pooled_alone or self.pooled_alone

    def _remember_models(self, more: set[str]) -> None:
        self.models = set(sorted(self.models | more)[:_REMEMBERED_MODELS])

    @property
    def documents(self) -> int:
        return self.verdicts.total()

    @property
    def is_empty(self) -> bool:
        return not (self.documents or self._has_only_other_text)

    @property
    def errors(self) -> int:
        return self.verdicts["error"] + self.answers["error"]

    @property
    def total(self) -> Tally:
        total = Tally()
        for tally in self.groups.values():
            total.merge(tally)
        return total

    @property
    def lacks_groups(self) -> bool:
        """A misspelt --group-by puts every record in one group, which hides a bad one."""
        return self.grouped and self.groups.keys() == {None} and not self.stopped_early

    @property
    def longest_run(self) -> tuple[Run, str]:
        """Along the input or within a group; and the words that say which."""
        runs = [(self.runs.longest, "")]
        runs += [(own.longest, self._where(group)) for group, own in self.group_runs.items()]
        return max(runs, key=lambda pair: pair[0].length)

    def _where(self, group: str | None) -> str:
        return f"in the group {group_name(group)}, " if self.grouped else ""

    @property
    def too_short(self) -> int:
        if not self.tokenizers and self.scope:  # nothing was scored, at any length
            return 0
        return self.total.documents - self.total.judged - self.counts["excused"]

    @property
    def expected_false_alarms(self) -> float:
        """How many documents chance alone would flag, on average, if none were marked."""
        return self.gate.alpha * math.fsum(
            count / sharing for sharing, count in self.tested.items()
        )

    def assumptions(self) -> list[Note]:
        """Only where there is a negative, since a wrong guess looks exactly like no mark."""
        if not (self.verdicts["not_detected"] or self.verdicts["inconclusive"]):
            return list(self.scope) if self.verdicts["detected"] else []
        others = [m for m in sorted(self.models) if not any(t.is_named(m) for t in self.tokenizers)]
        if not (others and self.tokenizers):
            return [*self.scope, *self.assumed]
        mismatch = other_models(others, [t.source for t in self.tokenizers])
        return [*self.scope, *self.assumed, mismatch]

    def warnings(self) -> list[Note]:
        warnings = [*self.warned, *self.overlap.warnings()]
        if self.gate.expect and (count := self.counts["mostly_background"]):
            warnings.append(mostly_background(count))
        if self.stopped_early:
            warnings.append(STOPPED_EARLY)
        return [note.without_remedy() for note in warnings] if self.scope else warnings

    def cannot_pass(self, groups: Iterable[str | None]) -> bool:
        """Whatever documents follow. `groups` are those that have changed since it was asked."""
        if self.verdicts["error"] or self.counts["loops"] or self.counts["label_breaches"]:
            return True
        gate, runs = self.gate, [self.runs]
        for group in groups:
            if self._missed_shares(group, _if_all(gate.required_rate), _if_all(gate.min_judged)):
                return True
            runs.append(self.group_runs.get(group, self.runs))
        return gate.max_run is not None and max(own.longest.length for own in runs) > gate.max_run

    def failures(self) -> list[str]:
        """Why the gate fails, if it does."""
        gate = self.gate
        reasons = [NO_GROUPS] if self.lacks_groups else []
        if gate.expect and self.stopped_early:
            reasons += self._shortfalls(_if_all(gate.required_rate), _if_all(gate.min_judged))
        elif self._has_only_other_text:
            reasons += self._shortfalls(1, gate.min_judged or 0)
        elif gate.expect and not self.total.judged and self.counts["excused"]:
            reasons.append("every document was too predictable or too short to be judged")
        elif gate.expect and not self.total.judged:
            noun = "answer" if not all(map(gate.covers, self.parts)) else "document"
            reasons.append(f"no {noun} had the {gate.min_tokens} scored tokens needed to be judged")
        elif gate.expect:
            reasons += self._shortfalls(gate.required_rate, gate.min_judged or 0)
            if self.pooled_alone:
                alone = self.pooled_alone._shortfalls(gate.min_rate or 0, gate.min_judged or 0)
                reasons += [f"taken one by one, {reason}" for reason in alone]
        if loops := self.counts["loops"]:
            reasons.append(f"repetition in {loops:,} of {self.documents:,} documents")
        if labelled := self.counts["label_breaches"]:
            reasons.append(f"a label in {labelled:,} of {self.documents:,} documents")
        return reasons

    @property
    def _has_only_other_text(self) -> bool:
        """As in a trace with no model call. That text was scanned, so the gate can pass."""
        is_plain = self.gate.expect == "unwatermarked" and self.gate.min_rate is None
        return is_plain and not self.total.judged and bool(self.counts["other_long_enough"])

    def _missed_shares(self, group: str | None, min_rate: float, min_judged: float) -> list[str]:
        tally, where, reasons = self.groups[group], self._where(group), []
        if tally.judged and tally.complying / tally.judged < min_rate:
            reasons.append(
                f"{where}{tally.complying:,} of {tally.judged:,} judged documents are "
                f"{self.gate.expect}, and {min_rate * 100:g}% must be"
            )
        if tally.judged / tally.documents < min_judged:
            reasons.append(
                f"{where}{tally.judged:,} of {tally.documents:,} documents could be judged, "
                f"and {min_judged * 100:g}% must be"
            )
        return reasons

    def _shortfalls(self, min_rate: float, min_judged: float) -> list[str]:
        gate, reasons = self.gate, []
        for group in self.groups:
            reasons += self._missed_shares(group, min_rate, min_judged)
        if len(reasons) > _NAMED_GROUPS:
            reasons[_NAMED_GROUPS:] = [f"{len(reasons) - _NAMED_GROUPS:,} more such shortfalls"]
        run, where = self.longest_run
        if gate.max_run is not None and run.first and run.length > gate.max_run:
            line = f":{run.first.line}" if run.first.line else ""
            reasons.append(
                f"{where}{run.length:,} breaches come in a row, from {run.first.source}{line}, "
                f"and at most {gate.max_run:,} may"
            )
        return reasons

    @property
    def exit_status(self) -> int:
        if self.errors or self.is_empty or self.lacks_groups:
            return 2
        return 1 if self.failures() else 0

    def group_rates(self) -> list[dict[str, Any]]:
        """By name. A rate is of the judged: the share that complies, or else that is detected."""
        if not self.grouped:
            return []
        rates, groups = [], (self.pooled_alone or self).groups
        for group in sorted(groups, key=lambda name: (name is None, name)):
            tally = groups[group]
            count = tally.complying if self.gate.expect else tally.detected
            low, high = share_interval(count, tally.judged)
            rates.append(
                {
                    "group": group,
                    "documents": tally.documents,
                    "judged": tally.judged,
                    "detected": tally.detected,
                    "rate": count / tally.judged if tally.judged else None,
                    "low": low,
                    "high": high,
                }
            )
        return rates

    def to_dict(self) -> dict[str, Any]:
        gate, total = self.gate, self.total
        outcome = {
            "expect": gate.expect,
            "min_rate": gate.required_rate,
            "min_judged": gate.min_judged,
            "max_run": gate.max_run,
            "allow_predictable": gate.allow_predictable,
            "fail_on_repetition": gate.fail_on_repetition,
            "fail_on_label": gate.fail_on_label,
            "complying": total.complying if gate.expect else None,
            "longest_run": (self.pooled_alone or self).longest_run[0].length,
            "accepted": self.counts["accepted"],
            "failures": self.failures(),
            **({"stopped_early": self.stopped_early} if gate.fail_fast else {}),
            "passed": self.exit_status == 0,
        }
        return {
            "documents": self.documents,
            **{verdict: self.verdicts[verdict] for verdict in _VERDICTS},
            "judged": total.judged,
            "too_short": self.too_short,
            **{name: self.counts[name] for name in _LISTED_COUNTS},
            "labelled": self.counts["labelled"],
            "detectors": dict(self.answers),
            "watermarks": dict(self.watermarks),
            "parts": dict(self.parts),
            "also_scanned": dict(sorted(self.also_scanned.items())),
            "groups": self.group_rates(),
            "passed_over": dict(sorted(self.passed_over.counts.items())),
            "passed_over_files": dict(sorted(self.passed_over.files.items())),
            "assumptions": list(map(str, self.assumptions())),
            "warnings": list(map(str, self.warnings())),
            "alpha": gate.alpha,
            "min_tokens": gate.min_tokens,
            "expected_false_alarms": self.expected_false_alarms,
            "gate": outcome if gate.is_set else None,
        }


def _if_all(share: float | None) -> float:
    """What a share demands of part of the input. Later documents can make up any but the whole."""
    return 1 if share == 1 else 0


def group_name(group: str | None) -> str:
    return "(none)" if group is None else group[:80]
