"""Writes a decision out as one finding for each document."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import astuple, fields, replace

from wmk.core.arrays import Floats
from wmk.core.notes import Note
from wmk.detector.decide import Decision, windows_shares
from wmk.detector.explain.ambiguity import ambiguous_with, contenders
from wmk.detector.explain.places import Detection, placed_spans, repairs, trace_of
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
    Span,
    Tried,
    by_field,
    failure,
    watermark_label,
)
from wmk.detector.trials.outcomes import Trial, shown_scores, token_counts
from wmk.inputs.document import Document, Rendering
from wmk.text.restoring.copies import Restored

_LN_10 = math.log(10)
# Placing passages costs twenty times what finding them does. So below this many scored tokens, a
# text whose best evidence is the whole of it, under one mark, has them placed only on request.
_SEVERAL_PARAGRAPHS = 500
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
        if len(self.setup.tried) > 1 or not all(h.has_one_key for h in self.setup.hypotheses):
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
            if others := self._ambiguous_with(number):
                labels = [watermark_label(h.tried.name, h.tenant) for h in (hypothesis, *others)]
                labels = list(dict.fromkeys(labels))
                changes["ambiguous_with"] = tuple(labels[1:])
                if hypothesis.tenant is not None:  # it is as likely to be another's
                    changes |= {"ambiguous_with": tuple(labels), "tenant": None}
                notes.append(ambiguous(labels))
        elif result.background_tokens > result.scored_tokens:
            notes.append(MOSTLY_BACKGROUND)
        finding.locations = self._placed.get(number, {}).get(shown, ())
        changes |= {"spans": _spans_of(finding.locations), "also_detected": ()}
        alike = changes.get("ambiguous_with", ())
        for match, locations in self._other_matches(number, finding.document, alike):
            changes["also_detected"] += (match,)
            finding.locations += locations
        if finding.locations and not finding.document.text:
            notes.append(SPANS_COUNT_TOKENS)
        if settings.trace:
            finding.trace = trace_of(hypothesis, readings, reading)
        finding.notes = tuple(notes)
        finding.result = replace(result, notes=(*result.notes, *map(str, notes)), **changes)

    @cached_property
    def _placed(self) -> dict[int, dict[int, tuple[Location, ...]]]:
        """The passages of detections, by document and then by hypothesis."""
        p_values = self.decision.p_values
        placed: defaultdict[int, dict[int, tuple[Location, ...]]] = defaultdict(dict)
        for index in np.flatnonzero(p_values.passes.any(1)).tolist():
            trials, readings = self.trials[index], self.read_by[index]
            if not (numbers := self._to_place(index)):
                continue
            shares = windows_shares(trials, len(readings.owners), self.setup.settings.locate)
            detections = [
                Detection(
                    reading,
                    p_values.reading_share[index, number] * shares[reading],
                    float(p_values.log_p[index, number]),
                    spells_text=reading != number or number not in self.notes.scored,
                )
                for number, reading in zip(numbers, p_values.reading[index, numbers], strict=True)
            ]
            levels = next((trial.levels for trial in trials if trial.method == "windows"), None)
            hypothesis = self.setup.hypotheses[index]
            found = placed_spans(self.setup, hypothesis, readings, detections, levels)
            for number, locations in zip(numbers, found, strict=True):
                placed[number][index] = locations
        return placed

    def _to_place(self, hypothesis: int) -> list[int]:
        """The documents that pass under it, and whose passages are wanted."""
        settings, p_values = self.setup.settings, self.decision.p_values
        batch, wanted = self.read_by[hypothesis].batch, p_values.passes[hypothesis]
        if batch.pooled or not (settings.locate or settings.with_spans):
            counts, _ = token_counts(self.trials[hypothesis], len(batch.reading_offsets) - 1)
            counts = counts[p_values.reading[hypothesis]]
            is_shared = p_values.passes.sum(0) > 1
            has_parts = p_values.by_window[hypothesis] | is_shared | (counts >= _SEVERAL_PARAGRAPHS)
            wanted = wanted & has_parts & (counts >= settings.searched_from(batch))
        numbers: list[int] = np.flatnonzero(wanted).tolist()
        return numbers

    def _ambiguous_with(self, number: int) -> list[Hypothesis]:
        if len(self.setup.hypotheses) == 1:
            return []
        best, reading = int(self.decision.hypothesis[number]), self.decision.reading[number]
        batch = self.read_by[best].batch
        ids = batch.ids[batch.reading_offsets[reading] : batch.reading_offsets[reading + 1]]
        log_p = self.decision.p_values.log_p[:, number]
        strongest = self.decision.p_values.reading[:, number].tolist()
        hypotheses = [
            h.of_reading(r) for h, r in zip(self.setup.hypotheses, strongest, strict=True)
        ]
        return ambiguous_with(hypotheses, log_p, self.setup.settings.alpha, best, ids)

    def _other_matches(
        self, number: int, document: Document, ambiguous: Sequence[str]
    ) -> Iterator[tuple[Match, tuple[Location, ...]]]:
        """The watermarks that pass besides the strongest, each once, with their passages.

        Those are left out where they are the strongest's own, or lie in another form of the text.
        """
        p_values = self.decision.p_values
        passing = np.flatnonzero(p_values.passes[:, number]).tolist()
        holders: dict[tuple[Tried, str | None], int] = {}
        for index in sorted(passing, key=p_values.log_p[:, number].__getitem__):
            reading = int(p_values.reading[index, number])
            holders.setdefault(self.setup.hypotheses[index].holder(reading), index)
        for (tried, tenant), index in list(holders.items())[1:]:
            locations = self._placed.get(number, {}).get(index, ())
            text = self.read_by[index].document_as_read(p_values.reading[index, number]).text
            if text != document.text or watermark_label(tried.name, tenant) in ambiguous:
                locations = ()
            log10_p, spans = float(p_values.log_p[index, number]) / _LN_10, _spans_of(locations)
            yield (
                Match(tried.name, tried.scheme, tried.tokenizer, log10_p, tenant, spans),
                locations,
            )


def _spans_of(locations: Sequence[Location]) -> tuple[Span, ...]:
    return tuple(location.span for location in locations)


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
