"""From every probe's outcome to one result a document, paying for all that was tried."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import astuple, fields, replace

from wmk.core.arrays import Floats, Ints
from wmk.detector.evidence import placed_spans, tampering_note, tampering_report, trace_of
from wmk.detector.loops import repetition_reports
from wmk.detector.probe import Outcome, Probe
from wmk.detector.readings import Readings
from wmk.detector.result import Finding, Match, Result, Score, Tried, failure
from wmk.detector.settings import Settings
from wmk.detector.sources import Sources

LN_10 = math.log(10)
_RESULT_FIELDS = fields(Result)
_FROM_DOCUMENT = ("source", "line", "id", "index", "row", "notes")
_VERDICTS = np.array(["inconclusive", "not_detected", "detected"], object)


@dataclass(frozen=True)
class Scored:
    """One tokenizer's readings, with the outcome of each of its probes."""

    readings: Readings
    probes: Sequence[Probe]
    outcomes: Sequence[Outcome]

    def by_document(self) -> tuple[Floats, Ints]:
        """[probes, documents]: the better log p-value of a text and its copy, and its reading."""
        count = len(self.readings.documents)
        everything = np.stack([outcome.log_p for outcome in self.outcomes])
        log_p, of_copies = everything[:, :count], everything[:, count:]
        reading = np.tile(np.arange(count), (len(self.probes), 1))
        owners = [number for number, _ in self.readings.copies]
        better = of_copies < log_p[:, owners]
        reading[:, owners] = np.where(better, count + np.arange(len(owners)), owners)
        log_p[:, owners] = np.minimum(log_p[:, owners], of_copies) + math.log(2)
        return log_p, reading


class Verdicts:
    def __init__(
        self,
        scored: Sequence[Scored],
        sources: Sources,
        tried: tuple[Tried, ...],
        settings: Settings,
    ) -> None:
        self._scored, self._sources, self._tried, self._settings = scored, sources, tried, settings
        self._probes = [
            (group, probe, outcome)
            for group, part in enumerate(scored)
            for probe, outcome in zip(part.probes, part.outcomes, strict=True)
        ]
        log_p, self._reading = map(
            np.concatenate, zip(*(s.by_document() for s in scored), strict=True)
        )
        self._best = log_p.argmin(0)
        self._log_p = np.minimum(log_p + math.log(len(self._probes)), 0)
        self._passes = np.exp(self._log_p) <= settings.alpha

    def findings(self) -> list[Finding]:
        findings = self._plain_findings()
        settings, sources = self._settings, self._sources
        copies = {number: copy for part in self._scored for number, copy in part.readings.copies}
        shared = np.flatnonzero(self._passes.sum(0) > 1).tolist()
        everyone = range(len(findings)) if settings.locate or settings.trace else ()
        for number in {*copies, *shared, *sources.notes, *everyone} - sources.errors.keys():
            finding = findings[number]
            changes: dict[str, Any] = {"also_detected": self._others(number)}
            notes = finding.result.notes + sources.notes.get(number, ())
            if number in copies and copies[number].signs:
                changes["tampering"] = tampering_report(finding.document, copies[number])
                notes += (tampering_note(changes["tampering"]),)
            group, probe, _ = self._probes[self._best[number]]
            place = (
                probe,
                self._scored[group].readings,
                int(self._reading[self._best[number], number]),
            )
            if settings.locate and finding.result.verdict == "detected":
                tries = len(self._probes) * (1 + (number in copies))
                changes["spans"] = placed_spans(*place, math.log(tries), finding.result, settings)
                if not finding.document.text:
                    notes += ("The record has no text, so its spans count tokens.",)
            if settings.trace:
                finding.trace = trace_of(*place)
            finding.result = replace(finding.result, notes=notes, **changes)
        for number, message in sources.errors.items():
            if number < len(findings):  # past that are the cleaned copies
                findings[number] = failure(findings[number].document, message, self._tried)
        return findings

    def _plain_findings(self) -> list[Finding]:
        """The fields that every result has.

        They are built a column at a time, since for short documents a Python loop over the
        results would cost more than hashing their tokens.
        """
        settings, documents, best = self._settings, self._scored[0].readings.documents, self._best
        everyone = np.arange(len(documents))
        reading, log_p = self._reading[best, everyone], self._log_p[best, everyone]
        found = self._passes[best, everyone]
        values, counts, tokens = np.empty(len(best)), *np.empty((2, len(best)), np.int64)
        names, loops = np.empty((2, len(best)), object)
        reports = [repetition_reports(part.readings, settings.repetition) for part in self._scored]
        for index in np.unique(best).tolist():
            (group, probe, outcome), won = self._probes[index], best == index
            read = reading[won]
            values[won], counts[won] = outcome.values[read], outcome.counts[read]
            tokens[won] = np.diff(self._scored[group].readings.batch.bodies)[read]
            loops[won] = np.fromiter(map(reports[group].__getitem__, read.tolist()), object)
            names[won] = list(
                map(outcome.score_names.get, read.tolist(), repeat(probe.statistic.name))
            )
        matches = [(*astuple(p.tried), p.scheme.generator) for _, p, _ in self._probes]
        match = np.array([*matches, (None,) * 4], object)[np.where(found, best, -1)].T.tolist()
        columns: dict[str, Iterable[Any]] = {
            **{name: map(attrgetter(name), documents) for name in _FROM_DOCUMENT},
            **dict(zip(("watermark", "scheme", "tokenizer", "rng"), match, strict=True)),
            "verdict": _VERDICTS[np.where(found, 2, counts >= settings.min_tokens)].tolist(),
            "p_value": np.exp(log_p).tolist(),
            "log10_p": (log_p / LN_10).tolist(),
            "tried": repeat(self._tried),
            "score": map(Score, names.tolist(), values.tolist()),
            "tokens": tokens.tolist(),
            "scored_tokens": counts.tolist(),
            "repetition": loops.tolist(),
        }
        ordered = (columns.get(field.name, repeat(field.default)) for field in _RESULT_FIELDS)
        return list(map(Finding, documents, map(Result, *ordered)))

    def _others(self, number: int) -> tuple[Match, ...]:
        """The watermarks that pass besides the strongest, each once, strongest first."""
        matches: dict[Tried, Match] = {}
        passing = np.flatnonzero(self._passes[:, number])
        for index in passing[np.argsort(self._log_p[passing, number], kind="stable")]:
            tried, log10_p = self._probes[index][1].tried, float(self._log_p[index, number]) / LN_10
            matches.setdefault(tried, Match(tried.name, tried.scheme, tried.tokenizer, log10_p))
        return tuple(matches.values())[1:]
