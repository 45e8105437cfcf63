"""What a client is told. One without `scores` is told only what is listed here."""

import re
from typing import Any

import msgspec

from wmk.detector.result import Finding, Reason, Result, Verdict
from wmk.inputs.document import Document, Part
from wmk.reports.statement.caveats import in_plain_words
from wmk.reports.wording.result_wording import strength

_NOT_SCORED = "it could not be scored; if it holds token ids, send its text instead"
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
_BETWEEN_CLAUSES = re.compile(r"(; |, or |\. (?=[A-Z]))")
_REMEDIES = {
    "--encoding": "save it as UTF-8",
    "--field": "put the text to check in a field called text",
    "--watermark": "send its text",
}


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


def without_flags(message: str) -> str:
    """A client has no command line, so a remedy that names a flag gives way to one it can use."""
    if not _FLAG.search(message):
        return message
    told, *rest = _BETWEEN_CLAUSES.split(message.removesuffix("."))
    for joint, clause in zip(rest[::2], rest[1::2], strict=True):
        if not (flag := _FLAG.search(clause)):
            told += joint + clause
        elif (remedy := _REMEDIES.get(flag[0])) and remedy not in told:
            told += f"{', or' if joint == ', or ' else ';'} {remedy}"
    return told + "." * message.endswith(".")


def in_full(finding: Finding) -> Finding:
    result = finding.result
    if result.error or result.notes:
        error, notes = result.error, tuple(map(without_flags, result.notes))
        result = msgspec.structs.replace(result, error=error and without_flags(error), notes=notes)
    return msgspec.structs.replace(finding, result=result)


def verdict_only(submitted: Document, result: Result) -> Finding:
    """The verdict, its band, fixed caveats, and the document as it was before any key saw it.

    The detector's own copy would tell which reading scored best, its notes and errors can name a
    watermark, and the stars that it puts over a key would confirm a guess at one.
    """
    allowed = Result(
        source=submitted.source,
        line=submitted.line,
        id=submitted.id,
        index=submitted.index,
        row=submitted.row,
        part=submitted.part,
        notes=(*submitted.notes, *in_plain_words(result.notes)),
        error=result.error and (submitted.error or _NOT_SCORED),
        verdict=result.verdict,
        reason=result.reason,
        log10_p=result.log10_p if result.verdict == "detected" else None,  # to name the band
    )
    return Finding(submitted, allowed)


def banded(result: Result) -> BandedResult:
    return BandedResult(
        source=result.source,
        line=result.line,
        id=result.id,
        index=result.index,
        row=result.row,
        part=result.part,
        verdict=result.verdict,
        strength=strength(result.log10_p or 0) if result.verdict == "detected" else None,
        reason=result.reason,
        notes=result.notes,
        error=result.error,
    )
