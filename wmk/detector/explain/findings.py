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
from wmk.detector.explain.holders import Holders
from wmk.detector.explain.places import repairs, trace_of
from wmk.detector.explain.repetition import repetition_reports
from wmk.detector.hypotheses import Setup
from wmk.detector.notes import (
    MOSTLY_BACKGROUND,
    MOSTLY_LINKS,
    NO_P_VALUE,
    PREDICTABLE_BY_LOGPROBS,
    TOO_PREDICTABLE,
    Notes,
    nothing_to_score,
    strongest_in,
)
from wmk.detector.power import is_mostly_links, predictable_by_logprobs
from wmk.detector.readings.overlap import Excerpt, excerpts
from wmk.detector.readings.readings import Readings
from wmk.detector.result import (
    FROM_DOCUMENT,
    Finding,
    Repair,
    Result,
    Score,
    by_field,
    failure,
)
from wmk.detector.trials.outcomes import Trial, shown_scores, token_counts
from wmk.inputs.document import Rendering
from wmk.text.restoring.copies import Restored

_LN_10 = math.log(10)
_RESULT_FIELDS = fields(Result)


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
            *self._holders.worth_describing(),
        }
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
    def _holders(self) -> Holders:
        return Holders(self.setup, self.read_by, self.trials, self.decision, self.notes)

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
            columns |= {name: map(attrgetter(name), documents) for name in FROM_DOCUMENT}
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
        changes: dict[str, Any] = {}
        notes = list(self.notes.by_document.get(number, ()))
        if number in self._notes_on_misses:
            notes.append(self._notes_on_misses[number])
        if undone := repairs(finding.document, self._copies.get(number, [])):
            changes |= by_field(undone)
            notes += _repair_notes(**by_field(undone))
        finding.document = readings.document_as_read(reading)
        if result.verdict == "detected":
            if isinstance(rendering := readings.origin(reading), Rendering):
                notes.append(strongest_in(rendering.name))
            changes |= self._holders.describe(number, finding, notes)
        elif result.background_tokens > result.scored_tokens:
            notes.append(MOSTLY_BACKGROUND)
        if settings.trace:
            finding.trace = trace_of(hypothesis, readings, reading)
        finding.notes = tuple(notes)
        finding.result = replace(result, notes=(*result.notes, *map(str, notes)), **changes)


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
