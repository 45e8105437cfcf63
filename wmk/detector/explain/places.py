"""Places what was found in a document's saved text: spans, repairs and token evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wmk.core.arrays import Array
from wmk.core.batch import TokenBatch
from wmk.core.secrets import concealed
from wmk.detector.explain.passages import Passage, passages
from wmk.detector.explain.support import Marked, supported_sentences
from wmk.detector.hypotheses import Hypothesis, Setup
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Location, Repair, Span, Trace, watermark_label
from wmk.detector.trials.windows import Evidence
from wmk.inputs.document import Aside, Document
from wmk.inputs.places import Places
from wmk.labels.in_text import with_labels, without_labels
from wmk.schemes.families.tournament import Tournament
from wmk.scoring.scores.layer_sum import unpack_layers
from wmk.text.line_ends import saved_positions
from wmk.text.restoring.copies import Restored

_LISTED_PLACES = 200
_QUOTED_WORDS = 10
_QUOTED_CHARACTERS = 120
# A passage's edges may overshoot into the body, but seldom with so much evidence or so many tokens.
_OWN_EVIDENCE, _NEARLY_ALL = 4.0, 0.85  # a standard score, and a share


class Detection(NamedTuple):
    """A reading that passes under one hypothesis."""

    reading: int
    windows_share: float  # of alpha
    log_p: float
    spells_text: bool  # no sentence is vouched for unless its ids do


def placed_spans(
    setup: Setup,
    hypothesis: Hypothesis,
    readings: Readings,
    detections: Sequence[Detection],
    levels: Array | None,
) -> list[tuple[Location, ...]]:
    """The marked passages of each detection. If none passes alone, the whole is one."""
    numbers, batch = [detection.reading for detection in detections], readings.batch
    if levels is not None:
        levels = np.concatenate([levels[slice(*batch.offsets[n : n + 2])] for n in numbers])
    evidence = Evidence(
        hypothesis.only(numbers), TokenBatch.of([batch[n] for n in numbers]), levels
    )
    shares = np.array([detection.windows_share for detection in detections])
    found = passages(evidence, shares, setup.settings.alpha)
    shown, texts = [], []
    for own, (reading, _, log_p, spells_text) in zip(found, detections, strict=True):
        tokens = np.arange(len(batch[reading]))
        shown.append(own or [Passage(0, len(tokens), log_p)])
        starts, ends = readings.character_ranges(reading) or (tokens, tokens + 1)
        ranges = [(int(starts[each.start]), int(ends[each.end - 1])) for each in shown[-1]]
        text = readings.document_as_read(reading).text if spells_text else None
        texts.append(Marked(text or "", ends, ranges))

    locations = []
    for number, supported in enumerate(supported_sentences(evidence, texts)):
        reading, is_diffuse = numbers[number], not found[number]
        document, (tried, tenant) = readings.document_as_read(reading), hypothesis.holder(reading)
        holder, places, placed = watermark_label(tried.name, tenant), Places(document), []
        trace = None
        if document.asides:
            trace = trace_of(hypothesis.of_reading(reading), readings, reading)
        for passage, (start, end), sentences in zip(
            shown[number], texts[number].passages, supported, strict=True
        ):
            span = Span(start, end, passage.log_p / math.log(10), tuple(sentences))
            if document.container:
                span = _with_place(span, places, setup.keys)
            in_body = trace is None or _is_marked_in_body(passage, trace, document.asides)
            placed.append(Location(span, holder, is_diffuse, in_body))
        locations.append(tuple(placed))
    return locations


def _with_place(span: Span, places: Places, keys: frozenset[int]) -> Span:
    page, paragraph = places.page_and_paragraph(span.start, span.end)
    words = concealed(places.characters(span.start, span.end), keys).lstrip()
    quote = " ".join(words[:_QUOTED_CHARACTERS].split()[:_QUOTED_WORDS])
    return replace(span, page=page, paragraph=paragraph, quote=quote)


def _is_marked_in_body(passage: Passage, trace: Trace, asides: Sequence[Aside]) -> bool:
    """In doubt it is not, since the body is what an author answers for."""
    tokens = slice(passage.start, passage.end)
    bounds = [bound for aside in asides for bound in (aside.start, aside.end)]
    # By its last character, as a token starts with the space before its word.
    in_body = np.searchsorted(bounds, trace.ends[tokens] - 1, "right") % 2 == 0
    own = trace.z_scores[tokens][in_body & trace.scored[tokens]]
    has_evidence = own.sum() > _OWN_EVIDENCE * math.sqrt(len(own))
    return bool(has_evidence or in_body.mean() >= _NEARLY_ALL)


def repairs(document: Document, copies: list[Restored]) -> list[Repair]:
    """Each kind of change that any copy undoes, in the order of first use."""
    if not copies:
        return []
    found: dict[str, Repair] = {}
    saved = document.text or ""
    text = without_labels(saved)
    for kind, places in (sign for copy in copies for sign in copy.signs.items()):
        listed = places[:_LISTED_PLACES]
        edges = with_labels(saved, saved_positions(text, listed), saved_positions(text, listed + 1))
        starts, ends = (edge.tolist() for edge in edges)
        found.setdefault(kind, Repair(kind, len(places), tuple(zip(starts, ends, strict=True))))
    return list(found.values())


def trace_of(hypothesis: Hypothesis, readings: Readings, reading: int) -> Trace | None:
    ranges = readings.character_ranges(reading)
    if ranges is None:
        return None
    batch = TokenBatch.of([readings.batch[reading]])
    scheme, statistic = hypothesis.scheme, hypothesis.statistic
    values, scored = scheme.batch_values(batch), hypothesis.scored(batch)
    z_scores = np.where(scored, statistic.z_scores(statistic.token_scores(values), 1), 0)
    layer_means = None
    if isinstance(scheme, Tournament) and scored.any():
        layer_means = unpack_layers(values[scored], scheme.scored_layers).mean(0)
    return Trace(*ranges, z_scores, scored, layer_means)
