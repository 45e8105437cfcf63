"""All that can limit a conclusion. To add a limit here is to add it to every view."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple, get_args

from wmk.core.notes import Note, first_few
from wmk.detector import Finding, Result, Summary, has_low_power, names_a_tenant
from wmk.inputs.document import Document
from wmk.inputs.places import Places
from wmk.reports.base import RunDescription
from wmk.reports.conclusion.extent import Extent, named
from wmk.reports.wording.result_wording import counted, line_and_column, p_value

# Those of every detection, or of every miss, in a run.
Standing = Literal[
    "forgery", "authorship", "chance", "missable", "not_searched", "wrong_settings", "background"
]
Code = Literal[
    Standing,
    # Of a detection.
    "share", "unplaced", "outside_body", "published_key", "ambiguous", "tenant",
    # Of a miss.
    "near_miss", "low_power",
    # Of how the document was read, and judged.
    "unread", "link", "ocr", "reading", "tampering", "reformatting", "baseline", "pooled",
    # Of the run.
    "scope", "nothing_found", "assumed", "shared_text", "short_context", "warning",
]  # fmt: skip
_STANDING = frozenset(get_args(Standing))


class Limit(NamedTuple):
    code: Code
    sentence: str  # for anyone. It is empty if only an operator could act on the limit.
    more: str = ""  # its explanation, for a page that has room
    technical: str = ""  # what an operator is told instead, with names and flags
    tag: str = ""  # for a table's row

    @property
    def for_operator(self) -> str:
        return self.technical or self.sentence

    @property
    def is_standing(self) -> bool:
        return self.code in _STANDING


_OF_DETECTIONS = (
    Limit(
        "forgery",
        "Marked text can be spliced with no key: wmk trace can tell, from the model's logs.",
        "Sentences and phrases keep their mark in any order, so this does not show that a model "
        "wrote the text as it stands.",
    ),
    Limit(
        "authorship",
        "This does not show who used a model, or that no word was changed.",
        "A quotation carries the mark too, and a model that translates or rewords a person's own "
        "writing can mark it. Words may have been changed since, and one changed word cannot be "
        "seen, even if it reverses the meaning.",
    ),
    Limit("chance", "Among many texts, a few match by chance.", "So weigh other evidence too."),
)
_OF_MISSES = (
    Limit(
        "authorship",
        "Finding no watermark says nothing about who wrote a text.",
        "Most language models leave no mark that this check can read.",
    ),
    Limit(
        "missable",
        "A short marked passage can be missed, and so can reworded text.",
        "Rewording, translating or shortening a text can remove a watermark.",
    ),
    Limit("wrong_settings", "A wrong key or setting looks exactly like no mark."),
)
LOW_POWER = "The text is too short, or too predictable, to rule a mark out."
_NEAR, _NEAR_TIMES_ALPHA = 0.01, 3  # a miss is a near one up to either p-value
_PUBLISHED = Limit(
    "published_key",
    "A key that matched is a published example, which anyone can use.",
    tag="published key",
)
_NOT_SEARCHED = Limit("not_searched", "Passages were not searched for.")
_BACKGROUND = Limit(
    "background", "Phrases that are common in texts known to be unmarked were not counted."
)
_BASELINE = Limit(
    "baseline", "It breaks a rule of the gate, but the baseline accepts it.", tag="in the baseline"
)
_TENANT = Limit("tenant", "A tenant's name stands for a key, and not for who used it.")
_POOLED = Limit(
    "pooled",
    "A pool is tested as one text, with no search for passages. A match does not show which of "
    "its documents are marked, and one marked document among many can be missed.",
)
# Any other note with a layperson's sentence is a "reading", and any other warning a "warning".
_OF_NOTES: dict[str, Code] = {
    "pictures": "unread",
    "scanned_pages": "unread",
    "no_words_read": "unread",
    "mostly_links": "link",
    "read_by_ocr": "ocr",
    "pictures_read_by_ocr": "ocr",
    "shared_text": "shared_text",
    "short_context": "short_context",
}
_ASSUMED = "Some settings were assumed, and with a wrong one no mark is found."


def standing(run: RunDescription, *, detected: bool, missed: bool) -> list[Limit]:
    """Those that hold for every text with such a verdict."""
    limits = list(_OF_DETECTIONS) if detected else []
    if missed and run.setup.hypotheses:
        limits += _OF_MISSES
        locate = run.setup.settings.locate
        if locate is False or (run.gate.expect == "watermarked" and not locate):
            limits.append(_NOT_SEARCHED)
    if run.setup.background and (detected or missed):
        limits.append(_BACKGROUND)
    return limits


def of_document(finding: Finding, extent: Extent, run: RunDescription) -> Iterator[Limit]:
    document, result = finding.document, finding.result
    if result.verdict == "error":
        why = finding.error and finding.error.for_client
        sentence = f"The reason: {why or result.error}."
        yield Limit("unread", sentence, technical=str(result.error), tag=str(result.error))
        return
    if result.verdict == "detected":
        yield from _of_detection(finding, extent, run)
    else:
        yield from _of_miss(result, run)
    if document.pooled:
        yield _POOLED
    for note in (*document.notes, *finding.notes):
        if note.code == "published_key":
            yield _PUBLISHED._replace(sentence=note.sentence)
        elif note.for_layperson:
            code = _OF_NOTES.get(note.code, "reading")
            yield Limit(code, note.for_layperson, technical=str(note), tag=str(note))
    if result.tampering or result.reformatting:
        yield from _of_repairs(finding, run)
    if run.gate.is_set and run.gate.broken_rules(finding) != run.gate.breaches(finding):
        yield _BASELINE


def _of_detection(finding: Finding, extent: Extent, run: RunDescription) -> Iterator[Limit]:
    document, result = finding.document, finding.result
    # A verdict alone does not say which rendering matched, so it may have been any.
    others = () if run.detailed else document.renderings
    asides = chain(document.asides, *(other.asides for other in others))
    beside = named(aside.kind for aside in asides)
    yield _share(extent, "the body of the text" if beside else "the text")
    if unplaced := [location.holder for location in finding.locations if location.is_diffuse]:
        which = f" for {' or '.join(unplaced)}" if extent.parts else ""
        yield Limit(
            "unplaced",
            f"No passage could be placed{which}: the text matches as a whole, and no part of it "
            "does by itself.",
            tag="no passage could be placed",
        )
    if extent.marked_outside:
        yield Limit(
            "outside_body",
            f"Marked wording lies in {extent.marked_outside}, which is not counted as the body.",
            "Someone else may have added it, or it may have been set aside.",
            tag=f"marked in {extent.marked_outside}",
        )
    elif beside and not extent.parts:
        yield Limit(
            "outside_body",
            f"The check also covered {beside}. The match may come from there, and not from the "
            "body of the text.",
            tag=f"perhaps only in {beside}",
        )
    if document.read_as and document.read_as.caveat:
        yield Limit("reading", document.read_as.caveat, tag=document.read_as.caveat)
    if result.ambiguous_with:
        sentence = "Those watermarks match the same words, so this check cannot tell them apart."
        yield Limit("ambiguous", sentence)
    elif names_a_tenant(result):
        yield _TENANT


def _share(extent: Extent, whole: str) -> Limit:
    if extent.percent is None:
        return Limit("share", f"This check does not vouch for any one sentence of {whole}.")
    sentence = (
        f"Sentences that show the mark by themselves make up {extent.percent or 'under 1'}% of "
        f"{whole}. This check does not vouch for the rest."
    )
    if extent.stretches:
        stretches = counted(extent.stretches, "long stretch")
        sentence += f" In {stretches} of the passages, the sentences do not show the mark."
    return Limit("share", sentence, tag="" if extent.reaches_ends else "in part")


def is_near_miss(result: Result, alpha: float) -> bool:
    return result.p_value is not None and result.p_value <= max(_NEAR, _NEAR_TIMES_ALPHA * alpha)


def _of_miss(result: Result, run: RunDescription) -> Iterator[Limit]:
    if is_near_miss(result, run.gate.alpha):
        yield Limit(
            "near_miss",
            f"Its score is high, but short of the threshold: the p-value is "
            f"{p_value(result.log10_p)}, and a detection needs {run.gate.alpha:g} or less.",
            "A p-value is the chance of such a score in text that owes nothing to marked text.",
            tag="high, but short of the threshold",
        )
    if has_low_power(result):
        share = f"about {result.power:.0%} of" if result.power else "hardly any"
        which = " under the hardest mark tried" if len(result.tried) > 1 else ""
        estimate = f" By a rough estimate, this check finds {share} marked texts like it{which}."
        yield Limit(
            "low_power",
            LOW_POWER + (estimate if run.detailed else ""),
            tag="too short or too predictable to rule a mark out",
        )


def _of_repairs(finding: Finding, run: RunDescription) -> Iterator[Limit]:
    document, result = finding.document, finding.result
    is_restored = result.score and not run.setup.is_keyless  # `inspect` names slight ones too
    undone = " A copy with that undone was checked too." if is_restored else ""
    innocent = "Such characters can hide a watermark, but do not show that anyone meant to."
    kinds: Sequence[tuple[Code, str, str, str]] = (
        ("tampering", "Possible tampering", "possible tampering", innocent),
        ("reformatting", "Ordinary reformatting", "reformatted", ""),
    )
    for code, name, tag, more in kinds:
        repairs = getattr(result, code)
        listed = [f"{own.kind} ({own.count:,}{_from(document, *own.ranges[0])})" for own in repairs]
        if listed:
            yield Limit(code, f"{name}: {' and '.join(listed)}.{undone}", more, tag=tag)


def _from(document: Document, start: int, end: int) -> str:
    if document.read_as:  # a repair's places are in the document's first text, and not in this
        return ""
    if document.container:
        return f", from paragraph {Places(document).page_and_paragraph(start, end)[1]:,}"
    return f", from line {line_and_column(document.text or '', start)[0]:,}"


def of_unread_parts(parts: Sequence[str]) -> list[Limit]:
    return [Limit("unread", f"Not checked, in this file: {first_few(parts, 3)}.")] if parts else []


def of_run(summary: Summary, run: RunDescription) -> Iterator[Limit]:
    """What is known only once every document has been seen."""
    for note in summary.assumptions():
        if note in summary.scope:
            code: Code = "nothing_found" if note.code == "shows_nothing" else "scope"
            yield Limit(code, note.sentence, technical=str(note))
        else:
            sentence = note.for_layperson if run.detailed else ""
            yield Limit("assumed", sentence or _ASSUMED, technical=str(note))
    yield from map(_of_warning, summary.warnings())


def _of_warning(note: Note) -> Limit:
    sentence = note.for_layperson and f"Warning: {note.for_layperson}"
    return Limit(_OF_NOTES.get(note.code, "warning"), sentence, technical=f"Warning: {note}")


def of_documents(summary: Summary, run: RunDescription) -> Iterator[Limit]:
    """Those that a table gives once, for all its rows."""
    verdicts = summary.verdicts
    missed = bool(verdicts["not_detected"] or verdicts["inconclusive"])
    yield from standing(run, detected=bool(verdicts["detected"]), missed=missed)
    of_some = {"published": _PUBLISHED, "of_tenants": _TENANT, "pools": _POOLED}
    yield from (limit for counter, limit in of_some.items() if summary.counts[counter])


def for_anyone(limits: Iterable[Limit]) -> list[Limit]:
    """Those that are in plain words, each once."""
    return list({limit.sentence: limit for limit in limits if limit.sentence}.values())
