"""The statement: a printable page for each document, for people who are not technical.

It can be handed over, since it has no per-token values and names no watermark but those it found.
"""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple, TextIO

from wmk.core.errors import WmkError
from wmk.detector import Finding, Summary, has_only_other_evidence
from wmk.reports.base import Report, RunDescription
from wmk.reports.conclusion.batch import BatchConclusion, unread_files
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.signing.signature import Signer, provenance, sha256
from wmk.reports.templates import render
from wmk.reports.wording import result_wording, summary_wording

MOST_DOCUMENTS = 200
_TOO_MANY = (
    f"a statement covers at most {MOST_DOCUMENTS} documents; name fewer, or use --format html"
)
_ORDER = ("detected", "other_evidence", "error", "inconclusive", "not_detected")


class _Page(NamedTuple):
    conclusion: Conclusion
    words: int
    text_sha256: str | None  # of a record, whose file holds others too


class _Row(NamedTuple):
    name: str
    finding: str
    kind: str  # in `_ORDER`


class Statement(Report[list[_Page]]):
    needs_digests = True

    def __init__(self, run: RunDescription, signer: Signer | None = None) -> None:
        super().__init__(run)
        self._signer = signer
        self._pages: list[_Page] = []

    def encode(self, findings: Sequence[Finding]) -> list[_Page]:
        return list(map(self._page, findings[: MOST_DOCUMENTS + 1]))

    def _page(self, finding: Finding) -> _Page:
        saved, result = finding.document.text or "", finding.result
        is_record = bool(saved and (result.line or result.row))
        conclusion = Conclusion.of(finding, self.run)
        return _Page(conclusion, len(saved.split()), sha256(saved) if is_record else None)

    def write(self, piece: list[_Page], out: TextIO) -> None:
        self._pages += piece
        if len(self._pages) > MOST_DOCUMENTS:
            raise WmkError(_TOO_MANY)

    def close(self, summary: Summary, out: TextIO) -> None:
        run, digests = self.run, summary.digests
        results = [page.conclusion.result for page in self._pages]
        made = provenance(run.operator, digests)
        files = [_submitted(result.source, digests) for result in results]
        # A part of a document that was not read is a limit on that one's page.
        parts = summary.passed_over.parts
        unread = [own for own in unread_files(summary.passed_over) if own[0] not in parts]
        batch = BatchConclusion.of(summary, run)
        conclusions = [page.conclusion.within(batch) for page in self._pages]
        page = render(
            "statement/page.html",
            pages=list(zip(conclusions, self._pages, files, strict=True)),
            batch=batch if len(results) != 1 or unread else None,
            rows=_rows(conclusions, unread),
            passed_over=summary_wording.other_passed_over_lines(summary.passed_over),
            made=made,
            checked=summary.documents - summary.verdicts["error"],
            threshold=result_wording.one_in(math.log10(run.gate.alpha)).removeprefix("about "),
            setup=run.setup,
            signed=bool(self._signer),
        )
        if self._signer:
            signed = [
                {"source": result.source, "verdict": result.verdict, "sha256": digest}
                for result, (_, digest) in zip(results, files, strict=True)
            ]
            warnings = summary_wording.plain_warnings(summary)
            page = self._signer.sealed(
                page, {"results": signed, "warnings": warnings, "provenance": made}
            )
        out.write(page)


def _rows(conclusions: Sequence[Conclusion], unread: Sequence[tuple[str, str]]) -> list[_Row]:
    """The detections first, and then what could not be checked."""
    rows = [_Row(name, f"Not checked: {why}", "error") for name, why in unread]
    for conclusion in conclusions:
        result = conclusion.result
        kind = "other_evidence" if has_only_other_evidence(result) else result.verdict
        if kind == "not_detected" and conclusion.has("link"):
            kind = "inconclusive"
        rows.append(_Row(result_wording.place(result), conclusion.heading, kind))
    rows.sort(key=lambda row: _ORDER.index(row.kind))
    # Without the folder that all share, so that the names have room on a phone.
    shared = min((row.name[: row.name.rfind("/") + 1] for row in rows), key=len, default="")
    if not all(row.name.startswith(shared) for row in rows):
        return rows
    return [row._replace(name=row.name.removeprefix(shared)) for row in rows]


def _submitted(source: str | None, digests: dict[str, str]) -> tuple[str | None, str | None]:
    """The file that is `source`, or else the nearest that holds it; and its SHA-256."""
    name = source or ""
    while name and name not in digests:
        name = name.rpartition("/")[0]
    return (PurePath(name).name, digests[name]) if name else (None, None)
