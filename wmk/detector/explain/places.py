"""Places what was found in a document's saved text: spans, repairs and token evidence."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from wmk.core.arrays import Array
from wmk.core.batch import TokenBatch
from wmk.core.secrets import concealed
from wmk.detector.explain.passages import Passage, passages
from wmk.detector.explain.support import supported_sentences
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


def placed_spans(
    setup: Setup,
    hypothesis: Hypothesis,
    readings: Readings,
    reading: int,
    *,
    levels: Array | None,
    share: float,
    whole_log_p: float,
    spells_text: bool,
) -> tuple[Location, ...]:
    """The marked passages of a detected document. If none passes alone, the whole is one.

    No sentence is vouched for unless the reading `spells_text`.
    """
    ids, document = readings.batch[reading], readings.document_as_read(reading)
    if levels is not None:
        levels = levels[readings.batch.offsets[reading] :][: len(ids)]
    evidence = Evidence(hypothesis, TokenBatch.of([ids]), levels)
    found = passages(evidence, share, setup.settings)
    is_diffuse = not found
    found = found or [Passage(0, len(ids), whole_log_p)]
    tokens = np.arange(len(ids))
    starts, ends = readings.character_ranges(reading) or (tokens, tokens + 1)
    ranges = [(int(starts[passage.start]), int(ends[passage.end - 1])) for passage in found]
    text = document.text or ""
    supported = supported_sentences(evidence, text if spells_text else "", ends, ranges)

    places = Places(document)
    trace = trace_of(hypothesis, readings, reading) if document.asides else None
    holder, locations = watermark_label(hypothesis.tried.name, hypothesis.tenant), []
    for passage, (start, end), own in zip(found, ranges, supported, strict=True):
        span = Span(start, end, passage.log_p / math.log(10), tuple(own))
        if document.container:
            page, paragraph = places.page_and_paragraph(start, end)
            words = concealed(places.characters(start, end), setup.keys).lstrip()
            quote = " ".join(words[:_QUOTED_CHARACTERS].split()[:_QUOTED_WORDS])
            span = replace(span, page=page, paragraph=paragraph, quote=quote)
        in_body = trace is None or _is_marked_in_body(passage, trace, document.asides)
        locations.append(Location(span, holder, is_diffuse, in_body))
    return tuple(locations)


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
