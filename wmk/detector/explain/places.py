"""Places what was found in a document's saved text: spans, repairs and token evidence."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence, Set

import numpy as np

from wmk.core.arrays import Array
from wmk.core.batch import TokenBatch
from wmk.core.secrets import concealed
from wmk.detector.explain.passages import Passage, passages
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Edges, Repair, Span, Trace
from wmk.inputs.document import Aside, Document
from wmk.schemes.families.tournament import Tournament
from wmk.scoring.scores.layer_sum import unpack_layers
from wmk.text.line_ends import saved_positions
from wmk.text.restoring.copies import Restored

_LISTED_PLACES = 200
_QUOTED_WORDS = 10
_QUOTED_CHARACTERS = 120
# A passage's edges may overshoot into the body, but seldom with so much evidence or so many tokens.
_OWN_EVIDENCE, _NEARLY_ALL = 4.0, 0.85  # a standard score, and a share
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")


def placed_spans(
    hypothesis: Hypothesis,
    readings: Readings,
    reading: int,
    *,
    levels: Array | None,
    share: float,
    alpha: float,
    whole_log_p: float,
    keys: Set[int],
) -> tuple[tuple[Span, ...], tuple[Edges, ...]]:
    """The marked passages of a detected document. If none passes alone, the whole is one."""
    ids, document = readings.batch[reading], readings.document_as_read(reading)
    if levels is not None:
        levels = levels[readings.batch.offsets[reading] :][: len(ids)]
    found = passages(hypothesis, TokenBatch.of([ids]), levels, share, alpha)
    is_diffuse = not found
    found = found or [Passage((0, 0, 0), (len(ids),) * 3, whole_log_p)]
    starts, ends = readings.character_ranges(reading) or (range(len(ids)), range(1, len(ids) + 1))
    text = document.text or ""
    paragraphs = [0, *(gap.end() for gap in _PARAGRAPH_BREAK.finditer(text))]
    trace = trace_of(hypothesis, readings, reading) if document.asides else None
    spans, edges = [], []
    for passage in found:
        earliest, start, sure_start = (int(starts[token]) for token in passage.starts)
        sure_end, end, latest = (int(ends[token - 1]) for token in passage.ends)
        visible = end - len(text[start:end].lstrip()) if text else start
        page = bisect_right(document.page_starts, visible) or None
        paragraph = bisect_right(paragraphs, visible)
        span = Span(start, end, passage.log_p / math.log(10))
        if document.container:
            quote = _first_words(concealed(text[visible:end], keys))
            span = Span(start, end, span.log10_p, page, paragraph, quote)
        spans.append(span)
        in_body = trace is None or _is_marked_in_body(passage, trace, document.asides)
        edges.append(
            Edges(earliest, sure_start, sure_end, latest, page, paragraph, is_diffuse, in_body)
        )
    return tuple(spans), tuple(edges)


def _is_marked_in_body(passage: Passage, trace: Trace, asides: Sequence[Aside]) -> bool:
    """In doubt it is not, since the body is what an author answers for."""
    tokens = slice(passage.starts[1], passage.ends[1])
    bounds = [bound for aside in asides for bound in (aside.start, aside.end)]
    # By its last character, as a token starts with the space before its word.
    in_body = np.searchsorted(bounds, trace.ends[tokens] - 1, "right") % 2 == 0
    own = trace.z_scores[tokens][in_body & trace.scored[tokens]]
    has_evidence = own.sum() > _OWN_EVIDENCE * math.sqrt(len(own))
    return bool(has_evidence or in_body.mean() >= _NEARLY_ALL)


def _first_words(text: str) -> str:
    return " ".join(text[:_QUOTED_CHARACTERS].split()[:_QUOTED_WORDS])


def repairs(document: Document, copies: list[Restored]) -> list[Repair]:
    """Each kind of change that any copy undoes, in the order of first use."""
    found: dict[str, Repair] = {}
    for kind, places in (sign for copy in copies for sign in copy.signs.items()):
        listed = places[:_LISTED_PLACES]
        starts, ends = (
            saved_positions(document.text or "", at).tolist() for at in (listed, listed + 1)
        )
        found.setdefault(kind, Repair(kind, len(places), tuple(zip(starts, ends, strict=True))))
    return list(found.values())


def trace_of(hypothesis: Hypothesis, readings: Readings, reading: int) -> Trace | None:
    ranges = readings.character_ranges(reading)
    if ranges is None:
        return None
    batch = TokenBatch.of([readings.batch[reading]])
    scheme, statistic = hypothesis.scheme, hypothesis.statistic
    values, scored = scheme.batch_values(batch, "cpu"), hypothesis.scored(batch)
    z_scores = np.where(scored, statistic.z_scores(statistic.token_scores(values), 1), 0)
    layer_means = None
    if isinstance(scheme, Tournament) and scored.any():
        layer_means = unpack_layers(values[scored], scheme.scored_layers).mean(0)
    return Trace(*ranges, z_scores, scored, layer_means)
