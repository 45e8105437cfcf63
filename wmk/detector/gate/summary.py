"""What a run's totals mean: whether the gate passes, and what the reader must be told."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from wmk.core.notes import Note, at_line
from wmk.detector.gate.phrases import first_few, in_group
from wmk.detector.gate.totals import Streak, Tally, Totals
from wmk.detector.gate.watch import Watch
from wmk.detector.notes import STOPPED_EARLY, mostly_background, other_models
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
    "failed_calls",
    "labelled",
)
NO_GROUPS = "--group-by found no value in any record; check its expression"
_MOSTLY_LOW_POWER = Note(
    "mostly_low_power",
    "Most of the breaches are too short or too predictable to rule a mark out.",
    "Marked traffic has such misses too: --healthy compares with a period when marking worked.",
)


@dataclass
class Summary(Totals):
    assumed: Sequence[Note] = ()  # what the set-up took for granted
    tokenizers: Sequence[Tokenizer] = ()
    grouped: bool = False
    pooled_alone: "Summary | None" = None  # under --pool, of the documents one by one
    warned: Sequence[Note] = ()  # the set-up's own warnings
    stopped_early: bool = False  # by --fail-fast
    scope: Sequence[Note] = ()  # what was looked for, where no watermark was named
    watch: Watch | None = None  # for --healthy
    has_model: bool = False

    def merge(self, later: Self) -> None:
        super().merge(later)
        self.pooled_alone = later.pooled_alone or self.pooled_alone
        if self.watch:
            self.watch.add(later.replies)

    @property
    def documents(self) -> int:
        return self.verdicts.total()

    @property
    def is_empty(self) -> bool:
        return not (self.documents or self.counts["failed_calls"] or self._has_only_other_text)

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
    def _lacks_logprobs(self) -> bool:
        has_guide = self.has_model or self.counts["with_logprobs"] or self.stopped_early
        return self.gate.allow_predictable and not has_guide

    @property
    def longest_run(self) -> tuple[Streak, str]:
        """Along the input or within a group; and the words that say which."""
        runs = [(self.runs.longest, "")]
        runs += [(own.longest, self._where(group)) for group, own in self.group_runs.items()]
        return max(runs, key=lambda pair: pair[0].length)

    def _where(self, group: str | None) -> str:
        return in_group(group) if self.grouped else ""

    @property
    def too_short(self) -> int:
        if not self.tokenizers and self.scope:  # nothing was scored, at any length
            return 0
        unjudged = self.total.documents - self.total.judged
        return unjudged - self.counts["excused"] - self.counts["failed_calls"]

    @property
    def expected_false_alarms(self) -> float:
        """How many documents chance alone would flag, on average, if none were marked."""
        return self.gate.alpha * math.fsum(
            count / sharing for sharing, count in self.tested.items()
        )

    def assumptions(self) -> list[Note]:
        """Only where there is a negative, since a wrong guess looks exactly like no mark."""
        found = self.verdicts["detected"] + self.counts["other_evidence"]
        found_in_all = found + self.verdicts["error"] == self.documents
        scope = [note for note in self.scope if not (found_in_all and note.code == "shows_nothing")]
        if not (self.verdicts["not_detected"] or self.verdicts["inconclusive"]):
            return scope if self.verdicts["detected"] else []
        others = [m for m in sorted(self.models) if not any(t.is_named(m) for t in self.tokenizers)]
        if not (others and self.tokenizers):
            return [*scope, *self.assumed]
        mismatch = other_models(others, [t.source for t in self.tokenizers])
        return [*scope, *self.assumed, mismatch]

    def warnings(self) -> list[Note]:
        warnings = [*self.warned, *self.overlap.warnings()]
        if self.gate.expect and (count := self.counts["mostly_background"]):
            warnings.append(mostly_background(count))
        if self.watch:
            warnings += self.watch.warnings(self.groups if self.grouped else ())
        elif self.exit_status and 2 * self.counts["low_power_breaches"] > self.total.breaches:
            warnings.append(_MOSTLY_LOW_POWER)
        if self.stopped_early:
            warnings.append(STOPPED_EARLY)
        return [note.without_remedy() for note in warnings] if self.scope else warnings

    def cannot_pass(self, groups: Iterable[str | None]) -> bool:
        """Whatever documents follow. `groups` are those that have changed since it was asked."""
        if self.verdicts["error"] or self.counts["loops"] or self.counts["label_breaches"]:
            return True
        if self.watch and self.watch.alarms:
            return True
        gate, runs = self.gate, [self.runs]
        min_judged = 0 if self.watch else _if_all(gate.min_judged)  # a failed call must not stop it
        for group in groups:
            if self._missed_shares(group, _if_all(gate.required_rate), min_judged):
                return True
            runs.append(self.group_runs.get(group, self.runs))
        return gate.max_run is not None and max(own.longest.length for own in runs) > gate.max_run

    def failures(self) -> list[str]:
        """Why the gate fails, if it does."""
        gate = self.gate
        reasons = [NO_GROUPS] if self.lacks_groups else []
        if self._lacks_logprobs:
            reasons.append("--allow-predictable needs --model, since no record has saved logprobs")
        if self.watch and (self.watch.alarms or not self.stopped_early):
            reasons += self.watch.failures()
        if gate.expect and self.stopped_early:
            reasons += self._shortfalls(_if_all(gate.required_rate), _if_all(gate.min_judged))
        elif self._has_only_other_text:
            reasons += self._shortfalls(1, gate.min_judged or 0)
        elif gate.expect and not self.total.judged and self.counts["excused"]:
            reasons.append("every document was too predictable or too short to be judged")
        elif gate.expect and not self.total.judged and not self.watch:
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
            known = " or in the baseline" if self.counts["accepted"] else ""
            reasons.append(
                f"{where}{tally.complying:,} of {tally.judged:,} judged documents are "
                f"{self.gate.expect}{known}, and {min_rate * 100:g}% must be"
            )
        if group is None and self.counts["failed_calls"]:  # which often lack the group's field
            tally, where = self.total, ""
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
        reasons = first_few(reasons, "such shortfalls")
        run, where = self.longest_run
        if gate.max_run is not None and run.first and run.length > gate.max_run:
            first = at_line(run.first.source, run.first.line)
            reasons.append(
                f"{where}{run.length:,} breaches come in a row, from {first}, "
                f"and at most {gate.max_run:,} may"
            )
        return reasons

    @property
    def exit_status(self) -> int:
        if self.errors or self.is_empty or self.lacks_groups or self._lacks_logprobs:
            return 2
        return 1 if self.failures() else 0

    def group_rates(self) -> list[dict[str, Any]]:
        """By name. A rate is the share of the judged that is as expected, or else detected.

        It takes no account of a baseline, which forgives a document and does not change it.
        """
        if not self.grouped:
            return []
        rates, groups = [], (self.pooled_alone or self).groups
        for group in sorted(groups, key=lambda name: (name is None, name)):
            tally = groups[group]
            wants_none = self.gate.expect == "unwatermarked"
            count = tally.judged - tally.detected if wants_none else tally.detected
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
            "healthy": self.watch and self.watch.to_dict(),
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
