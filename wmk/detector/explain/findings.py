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

from wmk.core.arrays import Floats
from wmk.core.notes import Note
from wmk.detector.decide import Decision
from wmk.detector.explain.ambiguity import ambiguous_with, contenders
from wmk.detector.explain.places import placed_spans, repairs, trace_of
from wmk.detector.explain.repetition import repetition_reports
from wmk.detector.hypotheses import Hypothesis, Setup
from wmk.detector.notes import (
    MOSTLY_BACKGROUND,
    MOSTLY_LINKS,
    NO_P_VALUE,
    PREDICTABLE_BY_LOGPROBS,
    SPANS_COUNT_TOKENS,
    TOO_PREDICTABLE,
    Notes,
    ambiguous,
    nothing_to_score,
    strongest_in,
)
from wmk.detector.power import is_mostly_links, predictable_by_logprobs
from wmk.detector.readings.overlap import Excerpt, excerpts
from wmk.detector.readings.readings import Readings
from wmk.detector.result import (
    Finding,
    Location,
    Match,
    Repair,
    Result,
    Score,
    Tried,
    failure,
    watermark_label,
)
from wmk.detector.trials.outcomes import Trial, shown_scores, token_counts
from wmk.inputs.document import Rendering
from wmk.text.restoring.copies import TAMPERING, Restored

_LN_10 = math.log(10)
_RESULT_FIELDS = fields(Result)
_FROM_DOCUMENT = ("source", "line", "id", "index", "row", "part", "group")


@dataclass
class Findings:
    """`read_by` and `trials` have one entry for each hypothesis."""

    setup: Setup
    read_by: Sequence[Readings]
    trials: Sequence[Sequence[Trial]]
    decision: Decision
    power: Floats
    notes: Notes

    def all(self) -> list[Finding]:
        findings, settings, p_values = self._plain(), self.setup.settings, self.decision.p_values
        errors = dict.fromkeys(np.flatnonzero(p_values.failed).tolist(), NO_P_VALUE)
        errors |= self.notes.errors
        special = {
            *(other.owner for readings in self._prepared for other in readings.alternatives),
            *self.notes.by_document,
            *self._notes_on_misses,
            *self._placed,
        }
        if len(self.setup.tried) > 1 or not all(h.seeks_passages for h in self.setup.hypotheses):
            contested = contenders(p_values.log_p, settings.alpha).sum(0) > 1
            special.update(np.flatnonzero(self.decision.detected & contested).tolist())
        if settings.trace or self.setup.background:
            special.update(range(len(findings)))
        for number in special - errors.keys():
            self._complete(number, findings[number])
        for number, scored in self.notes.scored.items():
            findings[number].scored = scored
        for number, excerpt in self._excerpts():
            findings[number].excerpt = excerpt
        for number, error in errors.items():
            findings[number] = failure(findings[number].document, error, self.setup.tried)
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
        decision, documents = self.decision, self.read_by[0].documents
        hypotheses = self.setup.hypotheses
        matches = [(*astuple(h.tried), h.scheme.generator, h.tenant) for h in hypotheses]
        matched = np.where(decision.detected, decision.hypothesis, -1)
        match = np.array([*matches, (None,) * 5], object)[matched].T.tolist()
        if not all(hypothesis.has_one_key for hypothesis in hypotheses):
            for n in np.flatnonzero(decision.detected).tolist():
                tried, match[-1][n] = hypotheses[matched[n]].holder(decision.reading[n])
                match[0][n] = tried.name
        columns: dict[str, Iterable[Any]] = {
            **dict(zip(("watermark", "scheme", "tokenizer", "rng", "tenant"), match, strict=True)),
            **self._columns_of_readings(),
            "verdict": decision.verdicts.tolist(),
            "reason": decision.reasons.tolist(),
            "p_value": np.exp(decision.log_p).tolist(),
            "log10_p": (decision.log_p / _LN_10).tolist(),
            "power": self.power.tolist(),
            "tried": repeat(self.setup.tried),
        }
        if not self._are_bare:
            columns |= {name: map(attrgetter(name), documents) for name in _FROM_DOCUMENT}
            columns["notes"] = [tuple(map(str, d.notes)) if d.notes else () for d in documents]
        ordered = (columns.get(field.name, repeat(field.default)) for field in _RESULT_FIELDS)
        return list(map(Finding, documents, map(Result, *ordered), decision.long_enough.tolist()))

    def _columns_of_readings(self) -> dict[str, Iterable[Any]]:
        """The fields that come from the one reading that each result describes."""
        decision, settings = self.decision, self.setup.settings
        size = len(decision.hypothesis)
        values = np.empty(size)
        counts, left_out, tokens = np.empty((3, size), np.int64)
        names, loops = np.empty((2, size), object)
        reports = {id(r): repetition_reports(r, settings.repetition) for r in self._prepared}
        for hypothesis in np.unique(decision.hypothesis).tolist():
            trials, readings = self.trials[hypothesis], self.read_by[hypothesis]
            rows, total = decision.hypothesis == hypothesis, len(readings.owners)
            shown = decision.reading[rows]
            names[rows], values[rows] = (own[shown] for own in shown_scores(trials, total))
            counts[rows], left_out[rows] = (own[shown] for own in token_counts(trials, total))
            tokens[rows] = np.diff(readings.batch.reading_offsets)[shown]
            loops[rows] = np.fromiter(reports[id(readings)], object, total)[shown]
        return {
            "score": map(Score, names.tolist(), values.tolist()),
            "tokens": tokens.tolist(),
            "scored_tokens": counts.tolist(),
            "background_tokens": left_out.tolist(),
            "repetition": loops.tolist(),
        }

    def _excerpts(self) -> Iterable[tuple[int, Excerpt]]:
        """Under the narrowest context, leaving aside those that are warned of on any text."""
        hypotheses = self.setup.hypotheses
        unwarned = [n for n, h in enumerate(hypotheses) if not h.shares_common_words]
        if not unwarned or self.read_by[0].batch.pooled or self._are_bare:
            return ()
        chosen = min(unwarned, key=lambda n: hypotheses[n].scheme.context_tokens)
        hypothesis, readings = hypotheses[chosen], self.read_by[chosen]
        counts, _ = token_counts(self.trials[chosen], len(readings.owners))
        eligible = counts[: len(readings.documents)] >= self.setup.settings.min_tokens
        eligible[self.decision.p_values.failed] = False
        eligible[list(self.notes.errors)] = False
        scored, width = hypothesis.scored(readings.batch), hypothesis.scheme.context_tokens
        return excerpts(readings.documents, readings.batch, scored, width, eligible)

    @cached_property
    def _notes_on_misses(self) -> dict[int, Note]:
        """Why a document may have a mark that was not found."""
        decision, documents, notes = self.decision, self.read_by[0].documents, {}
        for number in predictable_by_logprobs(documents, self.setup.settings):
            if decision.verdicts[number] == "not_detected":
                notes[number] = PREDICTABLE_BY_LOGPROBS
        for number in np.flatnonzero(decision.reasons == "too_predictable").tolist():
            notes[number] = TOO_PREDICTABLE
        for number in np.flatnonzero(decision.reasons == "nothing_to_score").tolist():
            names = [name for name, unscored in decision.unscored.items() if unscored[number]]
            notes[number] = nothing_to_score(names)
        for number in np.flatnonzero((self.power < 0.5) & ~decision.detected).tolist():
            if is_mostly_links(documents[number].text or ""):
                notes[number] = MOSTLY_LINKS
        return notes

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
        settings, result, decision = self.setup.settings, finding.result, self.decision
        shown, reading = decision.hypothesis[number], int(decision.reading[number])
        hypothesis, readings = self.setup.hypotheses[shown].of_reading(reading), self.read_by[shown]
        changes: dict[str, Any] = {"also_detected": self._other_matches(number)}
        notes = list(self.notes.by_document.get(number, ()))
        if number in self._notes_on_misses:
            notes.append(self._notes_on_misses[number])
        if undone := repairs(finding.document, self._copies.get(number, [])):
            tampering = tuple(repair for repair in undone if repair.kind in TAMPERING)
            ordinary = tuple(r for r in undone if r.kind not in TAMPERING)
            changes |= {"tampering": tampering, "reformatting": ordinary}
            notes += _repair_notes(tampering, ordinary)
        finding.document = readings.document_as_read(reading)
        if result.verdict == "detected":
            if isinstance(rendering := readings.origin(reading), Rendering):
                notes.append(strongest_in(rendering.name))
            if others := self._ambiguous_with(number):
                labels = [watermark_label(h.tried.name, h.tenant) for h in (hypothesis, *others)]
                labels = list(dict.fromkeys(labels))
                changes["ambiguous_with"] = tuple(labels[1:])
                if hypothesis.tenant is not None:  # it is as likely to be another's
                    changes |= {"ambiguous_with": tuple(labels), "tenant": None}
                notes.append(ambiguous(labels))
        elif result.background_tokens > result.scored_tokens:
            notes.append(MOSTLY_BACKGROUND)
        if number in self._placed:
            finding.locations = self._spans(number)
            changes["spans"] = tuple(location.span for location in finding.locations)
            if not finding.document.text:
                notes.append(SPANS_COUNT_TOKENS)
        if settings.trace:
            finding.trace = trace_of(hypothesis, readings, reading)
        finding.notes = tuple(notes)
        finding.result = replace(result, notes=(*result.notes, *map(str, notes)), **changes)

    @cached_property
    def _placed(self) -> set[int]:
        """The detections that get spans: those that were searched, or all for some reports."""
        decision, settings = self.decision, self.setup.settings
        detected = np.flatnonzero(decision.detected).tolist()
        if self.read_by[0].batch.pooled:
            return set()
        if settings.locate or settings.with_spans:
            return set(detected)
        searched = {
            hypothesis: set(trial.readings.tolist())
            for hypothesis in np.unique(decision.hypothesis[detected]).tolist()
            for trial in self.trials[hypothesis]
            if trial.method == "windows" and len(trial.readings)
        }
        for number, hypothesis in enumerate(self.setup.hypotheses):
            if not hypothesis.seeks_passages:  # so they are sought now that its key is known
                own, batch = self.trials[number], self.read_by[number].batch
                counts, _ = token_counts(own, len(batch))
                searched[number] = set(np.flatnonzero(counts >= settings.searched_from(batch)))
        if not searched:
            return set()
        return {
            n for n in detected if decision.reading[n] in searched.get(decision.hypothesis[n], ())
        }

    def _spans(self, number: int) -> tuple[Location, ...]:
        shown, reading = self.decision.hypothesis[number], int(self.decision.reading[number])
        return placed_spans(
            self.setup,
            self.setup.hypotheses[shown].of_reading(reading),
            self.read_by[shown],
            reading,
            levels=next((t.levels for t in self.trials[shown] if t.method == "windows"), None),
            share=float(self.decision.p_values.reading_share[shown, number]),
            whole_log_p=float(self.decision.log_p[number]),
            spells_text=reading != number or number not in self.notes.scored,
        )

    def _ambiguous_with(self, number: int) -> list[Hypothesis]:
        best, reading = int(self.decision.hypothesis[number]), self.decision.reading[number]
        batch = self.read_by[best].batch
        ids = batch.ids[batch.reading_offsets[reading] : batch.reading_offsets[reading + 1]]
        log_p = self.decision.p_values.log_p[:, number]
        strongest = self.decision.p_values.reading[:, number].tolist()
        hypotheses = [
            h.of_reading(r) for h, r in zip(self.setup.hypotheses, strongest, strict=True)
        ]
        return ambiguous_with(hypotheses, log_p, self.setup.settings.alpha, best, ids)

    def _other_matches(self, number: int) -> tuple[Match, ...]:
        """The watermarks that pass besides the strongest, each once, strongest first."""
        matches: dict[tuple[Tried, str | None], Match] = {}
        log_p = self.decision.p_values.log_p[:, number]
        passing = np.flatnonzero(self.decision.p_values.passes[:, number]).tolist()
        for index in sorted(passing, key=log_p.__getitem__):
            reading = int(self.decision.p_values.reading[index, number])
            tried, tenant = holder = self.setup.hypotheses[index].holder(reading)
            log10_p = float(log_p[index]) / _LN_10
            matches.setdefault(
                holder, Match(tried.name, tried.scheme, tried.tokenizer, log10_p, tenant)
            )
        return tuple(matches.values())[1:]


def _repair_notes(tampering: Sequence[Repair], reformatting: Sequence[Repair]) -> list[Note]:
    def listed(found: Sequence[Repair]) -> str:
        return "; ".join(
            f"{repair.kind} ({repair.count:,}, first at character {repair.ranges[0][0]:,})"
            for repair in found
        )

    leads = (("Possible tampering", tampering), ("Ordinary reformatting", reformatting))
    return [
        Note("repair", f"{lead}: {listed(found)}. A restored copy was scored as well.")
        for lead, found in leads
        if found
    ]
