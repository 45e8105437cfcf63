"""What a client is told. One without `scores` is told only what is listed here."""

from typing import Any

import msgspec
from msgspec.structs import replace

from wmk.detector import Finding, Reason, Result, Verdict, has_low_power
from wmk.inputs.document import Document, Part
from wmk.labels.label import Label
from wmk.reports.conclusion.limits import LOW_POWER
from wmk.reports.wording.result_wording import strength

_PLACE = ("source", "line", "id", "index", "row", "part")
_NOT_SCORED = "it could not be scored; if it holds token ids, send its text instead"


class BandedResult(msgspec.Struct, frozen=True):
    """A result for a client without `scores`. `strength` is a band, and only for a detection."""

    source: str | None
    line: int | None
    id: Any
    index: int | None
    row: int | None
    part: Part
    verdict: Verdict
    strength: str | None
    reason: Reason | None
    notes: tuple[str, ...]
    error: str | None
    labels: tuple[Label, ...]


def in_full(finding: Finding) -> Finding:
    if finding.error:
        result = replace(finding.result, error=finding.error.for_client)
    elif finding.result.notes:
        notes = (*finding.document.notes, *finding.notes)
        result = replace(finding.result, notes=tuple(note.sentence for note in notes))
    else:
        return finding
    return replace(finding, result=result)


def verdict_only(submitted: Document, finding: Finding) -> Finding:
    """The verdict, its band, fixed caveats, and the document as it was before any key saw it.

    The detector's own copy would tell which reading scored best, its notes and errors can name a
    watermark, and the stars that it puts over a key would confirm a guess at one.
    """
    result, error = finding.result, None
    if result.error:
        error = submitted.error.for_client if submitted.error else _NOT_SCORED
    caveats = tuple(note for note in finding.notes if note.for_layperson)
    of_reader = [note.sentence for note in submitted.notes]
    allowed = Result(
        **{name: getattr(submitted, name) for name in _PLACE},
        notes=(*of_reader, *dict.fromkeys(note.for_layperson for note in caveats)),
        error=error,
        verdict=result.verdict,
        reason=result.reason,
        power=result.power,  # no key decides it
        labels=result.labels,  # nor these three
        tampering=result.tampering,
        reformatting=result.reformatting,
        log10_p=result.log10_p if result.verdict == "detected" else None,  # to name the band
    )
    # The excerpt is never shown. From it, a batch is warned of the wording that its texts share.
    return Finding(submitted, allowed, finding.long_enough, caveats, excerpt=finding.excerpt)


def banded(result: Result) -> BandedResult:
    return BandedResult(
        **{
            name: getattr(result, name)
            for name in (*_PLACE, "verdict", "reason", "error", "labels")
        },
        strength=strength(result.log10_p or 0) if result.verdict == "detected" else None,
        notes=(*result.notes, LOW_POWER) if has_low_power(result) else result.notes,
    )
