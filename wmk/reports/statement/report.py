"""The statement: a printable page for each document, for people who are not technical.

It can be handed over, since it has no per-token values and names no watermark but those it found.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TextIO

from wmk.core.errors import WmkError
from wmk.detector import Finding, Result, Summary, has_low_power
from wmk.reports.base import Report, RunDescription
from wmk.reports.signing.signature import Signer, provenance
from wmk.reports.statement.caveats import caveats, plain_warnings
from wmk.reports.statement.overview import may_be_the_template, overview, unread_files
from wmk.reports.statement.passages import Passages, named
from wmk.reports.templates import render
from wmk.reports.wording import keyless_wording, result_wording, support
from wmk.reports.wording.support import Support, support_of

MOST_DOCUMENTS = 200
_TOO_MANY = (
    f"a statement covers at most {MOST_DOCUMENTS} documents; name fewer, or use --format html"
)


@dataclass(frozen=True)
class _Page:
    result: Result
    error: str | None
    words: int
    text_sha256: str | None  # of a record, whose file holds others too
    found: Passages
    support: Support | None  # None if no passage is placed in the body
    marked_outside: str  # where passages lie besides the body, such as "a comment"
    checked_outside: str  # what was read besides the body
    caveats: Sequence[str]

    def heading(self, *, partly_read: bool, templated: bool) -> str:
        of_watermark = self._heading_of_the_verdict(partly_read, templated)
        return keyless_wording.with_other_evidence(of_watermark, self.result)

    def _heading_of_the_verdict(self, partly_read: bool, templated: bool) -> str:
        result = self.result
        where = " in the part that could be read" if partly_read else ""
        if result.reason == "no_key":
            return f"No label was found{where}, and there was no key to try"
        if templated and may_be_the_template(result):
            return "This text matches the watermark, but shared wording may be the cause"
        if result.verdict == "detected":
            return self._heading_of_a_detection()
        if result.verdict == "inconclusive":
            return "The check cannot tell"
        if result.verdict == "error":
            return "The file could not be checked"
        doubt = ", but one cannot be ruled out" if has_low_power(result) else ""
        return f"No watermark was found{where}{doubt}"

    def _heading_of_a_detection(self) -> str:
        if not self.found.passages:
            if self.checked_outside:
                return "Some text in this file carries a watermark"
            return "All or part of this text carries a watermark"
        if not self.support:
            return f"A watermark was found in {self.marked_outside}, not in the body of the text"
        if not self.support.reaches_ends:
            return "Part of this text carries a watermark"
        if self.support.stretches:
            return "At least part of this text carries a watermark"
        return "This text carries a watermark"


class Statement(Report[list[_Page]]):
    """Without `detailed`, it gives the verdict and a band of strength, and nothing finer."""

    needs_digests = True

    def __init__(
        self, run: RunDescription, signer: Signer | None = None, *, detailed: bool = True
    ) -> None:
        super().__init__(run)
        self._signer, self._detailed = signer, detailed
        self._pages: list[_Page] = []

    def encode(self, findings: Sequence[Finding]) -> list[_Page]:
        return list(map(self._page, findings[: MOST_DOCUMENTS + 1]))

    def _page(self, finding: Finding) -> _Page:
        document, result, error = finding.document, finding.result, finding.error
        saved, shown = document.text or "", self.for_display(finding)
        is_record = bool(saved and (result.line or result.row))
        digest = hashlib.sha256(saved.encode(errors="surrogatepass")).hexdigest()
        found, own_support = Passages(), None
        if saved and result.spans and finding.scored == "text":
            own_support = support_of(shown)
            found = Passages.of(shown, own_support)
        # A verdict alone does not say which rendering matched, so it may have been any.
        others = () if self._detailed else document.renderings
        asides = [*document.asides, *(aside for other in others for aside in other.asides)]
        return _Page(
            result=result,
            error=(error.for_layperson or error.sentence) if error else result.error,
            words=len(saved.split()),
            text_sha256=digest if is_record else None,
            found=found,
            support=own_support if any(passage.in_body for passage in found.passages) else None,
            marked_outside=named(kind for passage in found.passages for kind in passage.outside),
            checked_outside=named(aside.kind for aside in asides),
            caveats=caveats(finding),
        )

    def write(self, piece: list[_Page], out: TextIO) -> None:
        self._pages += piece
        if len(self._pages) > MOST_DOCUMENTS:
            raise WmkError(_TOO_MANY)

    def close(self, summary: Summary, out: TextIO) -> None:
        digests = summary.digests
        made, warnings = provenance(self.run.operator, digests), plain_warnings(summary)
        results, partly_read = [page.result for page in self._pages], _partly_read(summary)
        files = [_submitted(result.source, digests) for result in results]
        templated = any(warning.code == "shared_text" for warning in summary.warnings())
        headings = [
            own.heading(partly_read=own.result.source in partly_read, templated=templated)
            for own in self._pages
        ]
        page = render(
            "statement/page.html",
            pages=list(zip(self._pages, headings, files, strict=True)),
            overview=overview(
                list(zip(results, headings, strict=True)), summary.passed_over, templated=templated
            ),
            unread=unread_files(summary.passed_over),
            warnings=warnings,
            made=made,
            summary=summary,
            detailed=self._detailed,
            tried=self.run.setup.tried,
            threshold=result_wording.one_in(math.log10(self.run.gate.alpha)).removeprefix("about "),
            with_model=bool(self.run.setup.settings.model),
            keyless=self.run.setup.is_keyless,
            signed=bool(self._signer),
            has_low_power=has_low_power,
            support_wording=support,
        )
        if self._signer:
            signed = [
                {"source": result.source, "verdict": result.verdict, "sha256": digest}
                for result, (_, digest) in zip(results, files, strict=True)
            ]
            body = {"results": signed, "warnings": warnings, "provenance": made}
            page = self._signer.sealed(page, body)
        out.write(page)


def _partly_read(summary: Summary) -> set[str]:
    """The files with a part that may hold text and could not be read, such as scanned pages."""
    causes = summary.passed_over.causes.items()
    return {name.rpartition("/")[0] for name, (why, _) in causes if why == "unreadable_files"}


def _submitted(source: str | None, digests: dict[str, str]) -> tuple[str | None, str | None]:
    """The file that is `source`, or else the nearest that holds it; and its SHA-256."""
    name = source or ""
    while name and name not in digests:
        name = name.rpartition("/")[0]
    return (PurePath(name).name, digests[name]) if name else (None, None)
