"""Writes a decision out as one finding for each document."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import astuple, fields, replace

from wmk.core.arrays import Array
from wmk.detector.decide import Decision
from wmk.detector.explain.places import placed_spans, repairs, trace_of
from wmk.detector.explain.repetition import repetition_reports
from wmk.detector.hypotheses import Setup
from wmk.detector.overlap import Excerpt, excerpts
from wmk.detector.power import TOO_PREDICTABLE, doubts
from wmk.detector.readings.prepare import Remarks
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Finding, Match, Repair, Result, Score, Tried, failure
from wmk.detector.trials.outcomes import ScoreColumns, Trial
from wmk.inputs.document import Rendering
from wmk.text.restoring.copies import TAMPERING, Restored

_LN_10 = math.log(10)
_RESULT_FIELDS = fields(Result)
_FROM_DOCUMENT = ("source", "line", "id", "index", "row", "notes", "part", "group")
_VERDICTS = np.array(["inconclusive", "not_detected", "detected"], object)
_REASONS = np.array(["too_short", None, None], object)
_MANIFEST = "C2PA manifest"
MANIFEST_NOTE = "The text holds a C2PA manifest, which wmk has not verified."
_NO_NUMBER = "its p-value could not be computed; please report this, with the scheme's settings"


@dataclass
class Findings:
    """`read_by` and `trials` have one entry for each hypothesis."""

    setup: Setup
    read_by: Sequence[Readings]
    trials: Sequence[Sequence[Trial]]
    decision: Decision
    remarks: Remarks

    def all(self) -> list[Finding]:
        findings, settings, decision = self._plain(), self.setup.settings, self.decision
        errors = dict.fromkeys(np.flatnonzero(decision.failed).tolist(), _NO_NUMBER)
        errors |= self.remarks.errors
        special = {
            *(
                alternative.owner
                for readings in self._prepared
                for alternative in readings.alternatives
            ),
            *np.flatnonzero(decision.passes.sum(0) > 1).tolist(),
            *self.remarks.notes,
            *self._unscored,
            *self._doubts,
            *(range(len(findings)) if settings.locate or settings.trace else ()),
        }
        for number in special - errors.keys():
            self._complete(number, findings[number])
        for number, excerpt in self._excerpts():
            findings[number].excerpt = excerpt
        for number, message in errors.items():
            findings[number] = failure(findings[number].document, message, self.setup.tried)
        return findings

    @cached_property
    def _prepared(self) -> list[Readings]:
        return list({id(readings): readings for readings in self.read_by}.values())

    @cached_property
    def _are_bare(self) -> bool:
        """Texts that were given in code have no place or notes, and no summary to warn in."""
        readings = self.read_by[0]
        return not (readings.batch.pooled or any(map(attrgetter("source"), readings.documents)))

    def _plain(self) -> list[Finding]:
        """The fields that every result has.

        They are built a column at a time, since for short documents a Python loop over the
        results would cost more than hashing their tokens.
        """
        settings, documents = self.setup.settings, self.read_by[0].documents
        best, everyone = self.decision.best, np.arange(len(documents))
        log_p, found = self.decision.log_p[best, everyone], self.decision.passes[best, everyone]
        values = np.empty(len(best))
        counts, left_out, tokens = np.empty((3, len(best)), np.int64)
        names, loops = np.empty((2, len(best)), object)
        reports = {id(r): repetition_reports(r, settings.repetition) for r in self._prepared}
        for hypothesis in np.unique(best).tolist():
            won, readings = best == hypothesis, self.read_by[hypothesis]
            read = self.decision.reading[hypothesis, won]
            own = self._scores(hypothesis)
            names[won], values[won] = own.names[read], own.values[read]
            counts[won], left_out[won] = own.counts[read], own.left_out[read]
            tokens[won] = np.diff(readings.batch.reading_offsets)[read]
            loops[won] = np.fromiter(reports[id(readings)], object, len(readings.owners))[read]
        matches = [(*astuple(h.tried), h.scheme.generator) for h in self.setup.hypotheses]
        match = np.array([*matches, (None,) * 4], object)[np.where(found, best, -1)].T.tolist()
        verdicts = np.where(found, 2, counts >= settings.min_tokens)
        copied = () if self._are_bare else _FROM_DOCUMENT
        reasons = _REASONS[verdicts]
        reasons[(verdicts == 0) & (counts + left_out >= settings.min_tokens)] = "background"
        columns: dict[str, Iterable[Any]] = {
            **{name: map(attrgetter(name), documents) for name in copied},
            **dict(zip(("watermark", "scheme", "tokenizer", "rng"), match, strict=True)),
            "verdict": _VERDICTS[verdicts].tolist(),
            "reason": reasons.tolist(),
            "p_value": np.exp(log_p).tolist(),
            "log10_p": (log_p / _LN_10).tolist(),
            "tried": repeat(self.setup.tried),
            "score": map(Score, names.tolist(), values.tolist()),
            "tokens": tokens.tolist(),
            "scored_tokens": counts.tolist(),
            "background_tokens": left_out.tolist(),
            "repetition": loops.tolist(),
        }
        ordered = (columns.get(field.name, repeat(field.default)) for field in _RESULT_FIELDS)
        return list(map(Finding, documents, map(Result, *ordered)))

    def _scores(self, hypothesis: int) -> ScoreColumns:
        return ScoreColumns.of(self.trials[hypothesis], len(self.read_by[hypothesis].owners))

    def _excerpts(self) -> Iterable[tuple[int, Excerpt]]:
        """Under the narrowest context, leaving aside those that are warned of on any text."""
        hypotheses = self.setup.hypotheses
        unwarned = [n for n, h in enumerate(hypotheses) if not h.shares_common_words]
        if not unwarned or self.read_by[0].batch.pooled or self._are_bare:
            return ()
        chosen = min(unwarned, key=lambda n: hypotheses[n].scheme.context_tokens)
        hypothesis, readings = hypotheses[chosen], self.read_by[chosen]
        counts = self._scores(chosen).counts[: len(readings.documents)]
        eligible = (counts >= self.setup.settings.min_tokens) & ~self.decision.failed
        eligible[list(self.remarks.errors)] = False
        scored, width = hypothesis.scored(readings.batch), hypothesis.scheme.context_tokens
        return excerpts(readings.documents, readings.batch, scored, width, eligible)

    @cached_property
    def _doubts(self) -> dict[int, str]:
        return doubts(self.setup.settings, self.read_by, self.trials)

    @cached_property
    def _unscored(self) -> dict[int, list[str]]:
        """By document, the watermarks that had no token to score in any reading."""
        documents = len(self.decision.best)
        had_some: dict[str, Array] = {}
        for number, hypothesis in enumerate(self.setup.hypotheses if self.setup.tried[1:] else ()):
            own = had_some.setdefault(hypothesis.tried.name, np.zeros(documents, np.bool_))
            for trial in self.trials[number]:
                if trial.scores:
                    own[self.read_by[number].owners[trial.readings[trial.scores.counts > 0]]] = True
        unscored = defaultdict(list)
        for name, own in had_some.items():
            for document in np.flatnonzero(~own).tolist():
                unscored[document].append(name)
        return unscored

    @cached_property
    def _copies(self) -> dict[int, list[Restored]]:
        copies = defaultdict(list)
        for alternative in (
            alternative for readings in self._prepared for alternative in readings.alternatives
        ):
            if isinstance(alternative.origin, Restored):
                copies[alternative.owner].append(alternative.origin)
        return copies

    def _complete(self, number: int, finding: Finding) -> None:
        """Add the fields that few results have."""
        settings, result, best = self.setup.settings, finding.result, self.decision.best[number]
        hypothesis, readings = self.setup.hypotheses[best], self.read_by[best]
        reading = int(self.decision.reading[best, number])
        changes: dict[str, Any] = {"also_detected": self._other_matches(number)}
        notes = [*result.notes, *self.remarks.notes.get(number, ())]
        if result.verdict == "not_detected" and (names := self._unscored.get(number)):
            changes |= {"verdict": "inconclusive", "reason": "nothing_to_score"}
            notes.append(
                f"Nothing could be scored for {', '.join(map(repr, names[:5]))}, so that mark was "
                "not ruled out. The others were not found."
            )
        elif result.verdict == "not_detected" and (doubt := self._doubts.get(number)):
            notes.append(doubt)
            if doubt is TOO_PREDICTABLE:
                changes |= {"verdict": "inconclusive", "reason": "too_predictable"}
        if undone := repairs(finding.document, self._copies.get(number, [])):
            tampering = tuple(repair for repair in undone if repair.kind in TAMPERING)
            ordinary = tuple(r for r in undone if r.kind not in (*TAMPERING, _MANIFEST))
            changes |= {"tampering": tampering, "reformatting": ordinary}
            notes += repair_notes(tampering, ordinary)
            if any(repair.kind == _MANIFEST for repair in undone):
                notes.append(MANIFEST_NOTE)
        finding.document = readings.document_as_read(reading)
        if result.verdict == "detected":
            if isinstance(rendering := readings.origin(reading), Rendering):
                notes.append(f"The mark is strongest in {rendering.name}; positions refer to that.")
            if settings.locate:
                changes["spans"], finding.edges = placed_spans(
                    hypothesis,
                    readings,
                    reading,
                    levels=self.trials[best][-1].levels,
                    share=float(self.decision.reading_share[best, number]),
                    alpha=settings.alpha,
                    whole_log_p=float(self.decision.log_p[best, number]),
                    keys=self.setup.keys,
                )
                if not finding.document.text:
                    notes.append("The record has no text, so its spans count tokens.")
        if settings.trace:
            finding.trace = trace_of(hypothesis, readings, reading)
        finding.result = replace(result, notes=tuple(notes), **changes)

    def _other_matches(self, number: int) -> tuple[Match, ...]:
        """The watermarks that pass besides the strongest, each once, strongest first."""
        matches: dict[Tried, Match] = {}
        log_p = self.decision.log_p[:, number]
        passing = np.flatnonzero(self.decision.passes[:, number]).tolist()
        for index in sorted(passing, key=log_p.__getitem__):
            tried, log10_p = self.setup.hypotheses[index].tried, float(log_p[index]) / _LN_10
            matches.setdefault(tried, Match(tried.name, tried.scheme, tried.tokenizer, log10_p))
        return tuple(matches.values())[1:]


def repair_notes(tampering: Sequence[Repair], reformatting: Sequence[Repair]) -> list[str]:
    def listed(found: Sequence[Repair]) -> str:
        return "; ".join(
            f"{repair.kind} ({repair.count:,}, first at character {repair.ranges[0][0]:,})"
            for repair in found
        )

    leads = (("Possible tampering", tampering), ("Ordinary reformatting", reformatting))
    return [
        f"{lead}: {listed(found)}. A restored copy was scored as well."
        for lead, found in leads
        if found
    ]
