"""The repetition report of every document in a batch."""

import numpy as np
from msgspec.structs import asdict

from wmk.core.arrays import Ints, TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.cores import thread_map
from wmk.core.kernel_choice import use_kernels
from wmk.scoring.contexts import fresh_contexts
from wmk.scoring.repetition.tracker import (
    NO_REPETITION,
    Repetition,
    RepetitionSettings,
    RepetitionTracker,
    loop_finding,
    rank,
    span_finding,
    trimmed,
)

_PYTHON_STEPS_PER_TOKEN = 30
_USUAL_CONTEXT = 4  # so that the screen reuses the contexts that scoring has compared already


def find_repetitions(batch: TokenBatch, settings: RepetitionSettings) -> dict[int, Repetition]:
    """The findings, by document. A document with none is left out."""
    suspects = _suspects(batch, settings).tolist()
    if not suspects:
        return {}
    if use_kernels(
        sum(len(batch[i]) for i in suspects) * _PYTHON_STEPS_PER_TOKEN,
        "wmk.scoring.repetition.kernels",
    ):
        found = thread_map(lambda i: _run_compiled(batch[i], settings), suspects)
    else:
        tracker = RepetitionTracker(**asdict(settings))
        found = [tracker.run(batch[i].tolist()) for i in suspects]
    return {i: finding for i, finding in zip(suspects, found, strict=True) if finding.hit}


def _suspects(batch: TokenBatch, settings: RepetitionSettings) -> Ints:
    """The documents that repeat a stretch long enough for a finding. Most do not."""
    shortest = min(settings.min_duplicate_tokens, settings.non_contiguous_min_span)
    # Less one window than the stretch holds: a document's last is no token's context.
    needed = shortest - _USUAL_CONTEXT
    if needed < 1:
        return np.arange(len(batch))
    repeated = batch.full_context(_USUAL_CONTEXT) & ~fresh_contexts(batch, _USUAL_CONTEXT)
    places = np.flatnonzero(repeated)
    ends = places[needed - 1 :]
    in_a_row = ends[ends - places[: len(ends)] == needed - 1]
    return np.unique(np.searchsorted(batch.offsets, in_a_row, side="right") - 1)


def _run_compiled(ids: TokenIds, settings: RepetitionSettings) -> Repetition:
    """Search for each kind of finding alone, then choose as the tracker would have."""
    from wmk.scoring.repetition.kernels import best_loops, best_span

    stop_early = settings.mode == "first_hit"
    fewest = settings.min_duplicate_tokens
    ids = np.require(ids, requirements="W")  # a read-only array would be compiled for again
    during, at_end = (
        loop_finding(*loop) if loop[0] else NO_REPETITION
        for loop in best_loops(ids, settings.max_period, settings.min_repeats, fewest, stop_early)
    )
    findings = [during] if during.hit else []
    for length in settings.span_lengths:
        needed = max(settings.non_contiguous_min_occurrences, 1 - -fewest // length)
        if needed * length <= len(ids):
            count, start, index = best_span(ids, length, needed, stop_early)
            if count:
                findings.append(span_finding(length, count, start, index))
    findings.sort(key=lambda finding: finding.first_detect_index)  # a tie goes to the earliest
    if stop_early and findings:
        findings = [f for f in findings if f.first_detect_index == findings[0].first_detect_index]
    else:
        findings.append(at_end)
    return trimmed(max(findings, key=rank), len(ids), settings.mode)
