"""Whose marks a detected document has: where each lies, and which cannot be told apart."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wmk.core.arrays import Bools, TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.notes import Note
from wmk.detector.decide import Decision, windows_shares
from wmk.detector.explain.places import Detection, placed_spans
from wmk.detector.hypotheses import Hypothesis, Setup
from wmk.detector.notes import SPANS_COUNT_TOKENS, Notes, ambiguous
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Finding, Location, Match, Span, Tried, watermark_label
from wmk.detector.trials.outcomes import Trial, token_counts

_RELATED = 4.0  # standard errors of a correlation
# Placing passages costs twenty times what finding them does. So below this many scored tokens, a
# text whose best evidence is the whole of it, under one mark, has them placed only on request.
_SEVERAL_PARAGRAPHS = 500


@dataclass
class Holders:
    """`read_by` and `trials` have one entry for each hypothesis."""

    setup: Setup
    read_by: Sequence[Readings]
    trials: Sequence[Sequence[Trial]]
    decision: Decision
    notes: Notes

    def worth_describing(self) -> set[int]:
        """The detections that have passages, or more than one contender."""
        contested = self.decision.detected & (self._contenders.sum(0) > 1)
        return {*self._placed, *np.flatnonzero(contested).tolist()}

    def describe(self, number: int, finding: Finding, notes: list[Note]) -> dict[str, Any]:
        """Give a detection its locations and notes, and return the fields of its result."""
        fields: dict[str, Any] = {}
        placed = self._placed.get(number, {})
        finding.locations = placed.get(self.decision.hypothesis[number], ())
        spans, matches = _spans_of(finding.locations), []
        alike = self._ambiguous(number)
        if len(alike) > 1:
            notes.append(ambiguous(alike))
            fields["ambiguous_with"] = tuple(alike[1:])
            if finding.result.tenant is not None:  # it is as likely to be another's
                fields = {"ambiguous_with": tuple(alike), "tenant": None}
        for (tried, tenant), index in list(self._passing(number).items())[1:]:
            reading, own = self.decision.p_values.reading[index, number], placed.get(index, ())
            # Its passages may be the strongest's own, or lie in another form of the text.
            is_elsewhere = (
                self.read_by[index].document_as_read(reading).text != finding.document.text
            )
            if is_elsewhere or watermark_label(tried.name, tenant) in alike:
                own = ()
            log10_p = float(self.decision.p_values.log_p[index, number]) / math.log(10)
            names = tried.name, tried.scheme, tried.tokenizer
            matches.append(Match(*names, log10_p, tenant, _spans_of(own)))
            finding.locations += own
        if finding.locations and not finding.document.text:
            notes.append(SPANS_COUNT_TOKENS)
        return {**fields, "spans": spans, "also_detected": tuple(matches)}

    def _passing(self, number: int) -> dict[tuple[Tried, str | None], int]:
        """Each holder that passes, with its strongest hypothesis, strongest first."""
        p_values = self.decision.p_values
        passing = np.flatnonzero(p_values.passes[:, number]).tolist()
        holders: dict[tuple[Tried, str | None], int] = {}
        for index in sorted(passing, key=p_values.log_p[:, number].__getitem__):
            reading = int(p_values.reading[index, number])
            holders.setdefault(self.setup.hypotheses[index].holder(reading), index)
        return holders

    @cached_property
    def _contenders(self) -> Bools:
        """[hypotheses, documents]: those that pass, or have half of the strongest one's evidence.

        Near the threshold, it is chance which of two related keys passes.
        """
        log_p = self.decision.p_values.log_p
        found: Bools = log_p <= np.maximum(math.log(self.setup.settings.alpha), log_p.min(0) / 2)
        return found

    def _ambiguous(self, number: int) -> list[str]:
        """The labels of the strongest holder, and of the contenders that match the same words."""
        p_values, best = self.decision.p_values, int(self.decision.hypothesis[number])
        indices = np.flatnonzero(self._contenders[:, number]).tolist()
        found, *others = (
            self.setup.hypotheses[index].of_reading(p_values.reading[index, number])
            for index in sorted(indices, key=lambda i: (i != best, p_values.log_p[i, number]))
        )
        batch, reading = self.read_by[best].batch, self.decision.reading[number]
        ids = batch.ids[slice(*batch.reading_offsets[reading : reading + 2])]
        alike = [found, *(other for other in others if _are_related(found, other, ids))]
        return list(dict.fromkeys(watermark_label(h.tried.name, h.tenant) for h in alike))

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


def _spans_of(locations: Sequence[Location]) -> tuple[Span, ...]:
    return tuple(location.span for location in locations)


def _are_related(one: Hypothesis, other: Hypothesis, ids: TokenIds) -> bool:
    """Unrelated marks in one text lie in different words, so their scores do not move together."""
    if set(one.scheme.key.numbers) & set(other.scheme.key.numbers):
        return True
    if one.tokenizer is not other.tokenizer:
        return False
    batch = TokenBatch.of([ids])
    (ours, scored), (theirs, also_scored) = (h.token_scores(batch) for h in (one, other))
    ours, theirs = ours[scored & also_scored], theirs[scored & also_scored]
    if not (len(ours) and ours.std() and theirs.std()):
        return False
    return bool(np.corrcoef(ours, theirs)[0, 1] * math.sqrt(len(ours)) > _RELATED)
