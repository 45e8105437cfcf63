"""The statement: one printable page a document, for people who are not technical.

It can be handed over, since it has no per-token values and names no watermark but one it found.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TextIO

from wmk.core.errors import WmkError
from wmk.detector import Finding, Result, Summary
from wmk.reports.base import Report, RunDescription
from wmk.reports.signing.signature import Signer, provenance
from wmk.reports.statement.caveats import caveats
from wmk.reports.statement.places import Placed, named, placed, shares
from wmk.reports.templates import render
from wmk.reports.wording import result_wording

MOST_DOCUMENTS = 200
_QUOTED_PASSAGES = 3
_QUOTED_CHARACTERS = 900  # for all passages together, so that the page stays one page
_TOO_MANY = (
    f"a statement covers at most {MOST_DOCUMENTS} documents; name fewer, or use --format html"
)


@dataclass(frozen=True)
class _Passage:
    place: str
    in_body: bool
    unsure_start: str
    sure: str
    unsure_end: str


@dataclass(frozen=True)
class _Page:
    result: Result
    words: int
    text_sha256: str | None  # of a record, whose file holds others too
    passages: Sequence[_Passage]
    other_places: Sequence[str]
    shares: tuple[int, int, int] | None  # of the body, in percent: the least, likeliest and most
    marked_outside: str  # where passages lie besides the body, such as "a comment"
    checked_outside: str  # what was read besides the body
    caveats: Sequence[str]
    has_manifest: bool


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
        saved, text = finding.document.text or "", self.for_display(finding).document.text or ""
        is_record = bool(saved and (finding.result.line or finding.result.row))
        digest = hashlib.sha256(saved.encode(errors="surrogatepass")).hexdigest()
        document = finding.document
        found = [
            placed(span, edges, document.asides)
            for span, edges in zip(finding.result.spans, finding.edges, strict=True)
            if text and self._detailed and not edges.is_diffuse
        ]
        found.sort(key=lambda passage: not passage.in_body)
        quoted = found[:_QUOTED_PASSAGES]
        room = _QUOTED_CHARACTERS // max(len(quoted), 1)
        # A verdict alone does not say which rendering matched, so it may have been any.
        others = () if self._detailed else document.renderings
        asides = [*document.asides, *(aside for other in others for aside in other.asides)]
        return _Page(
            finding.result,
            len(text.split()),
            digest if is_record else None,
            [_passage(text, passage, room) for passage in quoted],
            [passage.place for passage in found[_QUOTED_PASSAGES:]],
            shares(found, document),
            named(kind for passage in found for kind in passage.outside),
            named(aside.kind for aside in asides),
            caveats(finding),
            any(note.code == "manifest" for note in finding.notes),
        )

    def write(self, piece: list[_Page], out: TextIO) -> None:
        self._pages += piece
        if len(self._pages) > MOST_DOCUMENTS:
            raise WmkError(_TOO_MANY)

    def close(self, summary: Summary, out: TextIO) -> None:
        made, tried = provenance(self.run.operator, summary.digests), self.run.setup.tried
        files = [_submitted(page.result.source, summary.digests) for page in self._pages]
        page = render(
            "statement/page.html",
            pages=list(zip(self._pages, files, strict=True)),
            made=made,
            summary=summary,
            detailed=self._detailed,
            tried=tried,
            threshold=result_wording.one_in(math.log10(self.run.gate.alpha)).removeprefix("about "),
            with_model=bool(self.run.setup.settings.model),
            partly_read=_partly_read(summary),
            signed=bool(self._signer),
        )
        if self._signer:
            results = [
                {"source": own.result.source, "verdict": own.result.verdict, "sha256": digest}
                for own, (_, digest) in zip(self._pages, files, strict=True)
            ]
            page = self._signer.sealed(page, {"results": results, "provenance": made})
        out.write(page)


def _partly_read(summary: Summary) -> set[str]:
    """The files with a part that may hold text and could not be read, such as scanned pages."""
    unread = summary.passed_over.files.get("unreadable_files", ())
    return {name.rpartition("/")[0] for name in unread}


def _submitted(source: str | None, digests: dict[str, str]) -> tuple[str | None, str | None]:
    """The file that is `source`, or the archive or mail that holds it; and its SHA-256."""
    name = source or ""
    while name and name not in digests:
        name = name.rpartition("/")[0]
    return (PurePath(name).name, digests[name]) if name else (None, None)


def _passage(text: str, passage: Placed, room: int) -> _Passage:
    """Cut between words, and always so that less is called sure."""
    edges = passage.edges
    start, end = _word_start(text, edges.earliest), _word_end(text, edges.latest)
    sure_start = _word_end(text, edges.sure_start) if edges.sure_start > start else start
    sure_end = _word_start(text, edges.sure_end) if edges.sure_end < end else end
    sure_end = max(sure_start, sure_end)
    return _Passage(
        passage.place,
        passage.in_body,
        _shortened(text[start:sure_start], room // 4),
        _shortened(text[sure_start:sure_end], room // 2),
        _shortened(text[sure_end:end], room // 4),
    )


def _word_start(text: str, at: int, *, reach: int = 30) -> int:
    """Within `reach`, since some scripts have no spaces."""
    near = range(at, max(at - reach, -1), -1)
    return next((i for i in near if i in (0, len(text)) or text[i - 1].isspace()), at)


def _word_end(text: str, at: int, *, reach: int = 30) -> int:
    near = range(at, min(at + reach, len(text) + 1))
    return next((i for i in near if i == len(text) or text[i].isspace()), at)


def _shortened(text: str, room: int) -> str:
    plain = " ".join(text.split())
    if len(plain) <= room:
        return plain
    opening, closing = _word_end(plain, room // 2), _word_start(plain, len(plain) - room // 2)
    return plain if closing <= opening else f"{plain[:opening]} [\u2026] {plain[closing:]}"
