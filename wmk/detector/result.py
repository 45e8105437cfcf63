"""The result record. docs/results.md describes each field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import msgspec

from wmk.core.arrays import Bools, Floats, Ints
from wmk.core.notes import Note
from wmk.detector.notes import Scored
from wmk.detector.readings.overlap import Excerpt
from wmk.inputs.document import Document, Part
from wmk.labels.label import Label
from wmk.remote.apis import Answer
from wmk.scoring.repetition.tracker import NO_REPETITION, Repetition
from wmk.text.restoring.copies import TAMPERING

Verdict = Literal["detected", "not_detected", "inconclusive", "error"]
# For inconclusive results.
Reason = Literal["too_short", "background", "nothing_to_score", "too_predictable", "no_key"]

FROM_DOCUMENT = ("source", "line", "id", "index", "row", "part", "group")  # a result copies these


class Tried(msgspec.Struct, frozen=True):
    name: str
    scheme: str
    tokenizer: str


def watermark_label(name: str, tenant: str | None) -> str:
    return name if tenant is None else f"{name} (tenant {tenant})"


class Score(msgspec.Struct, frozen=True, gc=False):
    name: str
    value: float


class Span(msgspec.Struct, frozen=True, omit_defaults=True):
    """`page`, `paragraph` and `quote` are for Word files and the like, where one cannot count."""

    start: int
    end: int
    log10_p: float
    supported: tuple[tuple[int, int], ...]  # the sentences that show the mark by themselves
    page: int | None = None
    paragraph: int | None = None
    quote: str | None = None


class Match(Tried, frozen=True, omit_defaults=True):
    log10_p: float
    tenant: str | None = None
    spans: tuple[Span, ...] = ()


class Repair(msgspec.Struct, frozen=True):
    """One kind of change that a restored copy undoes. `ranges` are its first places."""

    kind: str
    count: int
    ranges: tuple[tuple[int, int], ...]


class Result(msgspec.Struct, frozen=True, gc=False):
    """What was found in one document. `not_detected` never means that a person wrote it."""

    schema: int = 1
    source: str | None = None
    line: int | None = None
    id: Any = None
    index: int | None = None
    row: int | None = None
    verdict: Verdict = "error"
    p_value: float | None = None
    log10_p: float | None = None
    watermark: str | None = None
    scheme: str | None = None
    tokenizer: str | None = None
    rng: str | None = None
    also_detected: tuple[Match, ...] = ()
    tried: tuple[Tried, ...] = ()
    score: Score | None = None
    tokens: int = 0
    scored_tokens: int = 0
    repetition: Repetition = NO_REPETITION
    spans: tuple[Span, ...] = ()
    tampering: tuple[Repair, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None
    part: Part = "answer"
    group: str | None = None
    reason: Reason | None = None
    reformatting: tuple[Repair, ...] = ()
    background_tokens: int = 0
    power: float | None = None
    ambiguous_with: tuple[str, ...] = ()
    tenant: str | None = None
    labels: tuple[Label, ...] = ()
    detectors: tuple[Answer, ...] = ()  # other people's

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format jsonl` writes."""
        record: dict[str, Any] = msgspec.to_builtins(self)
        return record


def is_unanswered(result: Result) -> bool:
    """Whether another detector was asked, and gave no verdict."""
    return any(answer.error for answer in result.detectors)


def names_a_tenant(result: Result) -> bool:
    return bool(result.tenant or [other for other in result.also_detected if other.tenant])


def has_only_other_evidence(result: Result) -> bool:
    """Whether a label or another detector says something of a text in which wmk found no mark."""
    is_reported = any(answer.verdict == "detected" for answer in result.detectors)
    return bool(result.labels or is_reported) and result.verdict not in ("detected", "error")


@dataclass(frozen=True)
class Trace:
    """Evidence token by token. It helps a forger, so it is no part of a `Result`."""

    starts: Ints
    ends: Ints
    z_scores: Floats
    scored: Bools
    layer_means: Floats | None


@dataclass(frozen=True)
class Location:
    """A span, with what a conclusion must know of it."""

    span: Span
    holder: str  # the watermark's label
    is_diffuse: bool  # no passage passes alone, so the span is the whole text
    in_body: bool  # and not only in a comment, in deleted text or the like


class Finding(msgspec.Struct, gc=False):
    """A result with what reports need beside it."""

    document: Document
    result: Result
    long_enough: bool = False  # to be judged, in any of its readings
    notes: tuple[Note, ...] = ()  # the detector's; the document has the reader's
    error: Note | None = None
    scored: Scored = "text"  # of a record that has both a text and token ids
    trace: Trace | None = None
    locations: tuple[Location, ...] = ()  # one for each span, of every watermark that was found
    excerpt: Excerpt | None = None  # for the run's summary, from a few documents


class Kind(NamedTuple):
    """The fields of a result by which metrics count it."""

    verdict: Verdict
    watermark: str | None
    group: str | None
    part: Part


def count_kinds(findings: Sequence[Finding]) -> dict[Kind, int]:
    fields = attrgetter(*(f"result.{name}" for name in Kind._fields))
    return {Kind(*kind): count for kind, count in Counter(map(fields, findings)).items()}


def failure(document: Document, error: Note, tried: tuple[Tried, ...] = ()) -> Finding:
    result = _unscored(document, verdict="error", tried=tried, error=str(error))
    return Finding(document, result, error=error)


def by_field(repairs: Sequence[Repair]) -> dict[str, tuple[Repair, ...]]:
    return {
        "tampering": tuple(repair for repair in repairs if repair.kind in TAMPERING),
        "reformatting": tuple(repair for repair in repairs if repair.kind not in TAMPERING),
    }


def without_key(document: Document) -> Finding:
    notes = tuple(map(str, document.notes))
    return Finding(
        document, _unscored(document, verdict="inconclusive", reason="no_key", notes=notes)
    )


def _unscored(document: Document, **fields: Any) -> Result:
    return Result(**{name: getattr(document, name) for name in FROM_DOCUMENT}, **fields)
