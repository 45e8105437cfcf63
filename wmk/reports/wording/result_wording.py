"""One result in plain words, for every report that people read."""

import math
from typing import TYPE_CHECKING

from wmk.detector import (
    Breach,
    Finding,
    Gate,
    Match,
    RepetitionResult,
    Result,
    Span,
    Tried,
    has_low_power,
    watermark_label,
)
from wmk.reports.escaping import inert_line
from wmk.reports.wording.keyless_wording import label_sentences, with_other_evidence
from wmk.reports.wording.positions import lines_phrase
from wmk.scoring.repetition.tracker import Repetition

if TYPE_CHECKING:
    from wmk.tracing.result import Place

_HEADLINES = {
    "detected": "Watermark detected",
    "not_detected": "No watermark found",
    "too_short": "Too short to tell",
    "background": "Cannot tell",
    "nothing_to_score": "Cannot tell",
    "too_predictable": "Too predictable to tell",
    "no_key": "No label found, and no key to try",
    "error": "Could not be read",
}
NEGATIVE_CAVEAT = (
    "This says nothing about who wrote the text. A wrong key, scheme or tokenizer looks exactly "
    "like no mark."
)
LOW_POWER = "The text is too short, or too predictable, to rule a mark out."
_NAMED_POWERS = {2: "million", 3: "billion", 4: "trillion"}
_LISTED_WATERMARKS = 12


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def duration(seconds: int) -> str:
    """Rounded up, in the unit that a person would use."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(math.ceil(seconds / size), unit)
    return counted(seconds, "second")


def headline(result: Result) -> str:
    own = _HEADLINES[result.reason or result.verdict]
    if has_low_power(result):
        own = "No watermark found, but one cannot be ruled out"
    return with_other_evidence(own, result)


def place(result: "Result | RepetitionResult | Place") -> str:
    """Which document this is."""
    name = {None: "all documents", "-": "stdin"}.get(result.source, result.source)
    details = (("row", result.row), ("id", result.id), ("index", result.index))
    named = [f"{label} {str(value)[:80]}" for label, value in details if value is not None]
    if result.part != "answer":
        named.append(result.part.replace("_", " "))
    line = f":{result.line}" if result.line else ""
    listed = f" ({', '.join(named)})" if named else ""
    return inert_line(f"{name}{line}{listed}")


def p_value(log10_p: float | None) -> str:
    if log10_p is None:
        return "-"
    if log10_p > -3:
        return f"{10**log10_p:.2g}"
    mantissa, carry = f"{10 ** (log10_p % 1):.1e}".split("e")
    return f"{mantissa}e{int(log10_p // 1) + int(carry)}"


def one_in(log10_p: float) -> str:
    if log10_p <= -15:
        return f"less than 1 in 10^{int(-log10_p)}"
    group = int(-log10_p // 3)
    scale = 3 * group if group in _NAMED_POWERS else 0
    rounded = float(f"{10 ** (-log10_p - scale):.2g}")
    return f"about 1 in {rounded:,.0f} {_NAMED_POWERS.get(group, '')}".rstrip()


def strength(log10_p: float) -> str:
    """A band, which says too little to guide a search for a mark's weak points."""
    return "very strong" if log10_p < -9 else "strong" if log10_p < -5 else "moderate"


def explanation(result: Result, gate: Gate) -> str:
    """How strong the verdict is, and what it means."""
    sentences = _meaning(result, gate)
    if result.background_tokens:
        sentences += f" Left out as background: {counted(result.background_tokens, 'token')}."
    return sentences


def _meaning(result: Result, gate: Gate) -> str:
    log10_p = result.log10_p or 0.0
    if result.verdict == "error":
        return inert_line(result.error)
    if result.verdict == "detected":
        band = strength(log10_p).capitalize()
        return (
            f"{band} evidence of {matched(result)}. For text "
            f"written without its key, the chance of a score this high is {one_in(log10_p)}."
        )
    if result.reason == "no_key":
        return "With no key, wmk cannot tell whether the wording carries a watermark."
    if result.reason == "nothing_to_score":
        return "One of the watermarks had nothing to score, so the text may or may not carry it."
    if result.reason == "background":
        return "Nearly all of it is also in the background, so too little could be scored."
    if result.reason == "too_predictable":
        return "No mark was found, but this text has little room for one. It may still be marked."
    if result.verdict == "inconclusive":
        return (
            f"Only {counted(result.scored_tokens, 'token')} could be scored, and a verdict needs "
            f"{gate.min_tokens}. The text may or may not be marked."
        )
    caveat = f"{low_power_sentence(result)} " if has_low_power(result) else ""
    near = "Its score is what chance gives"
    if log10_p < -1.5:
        near = f"Its score is high, as it is for {one_in(log10_p)} unmarked texts, but not enough"
    needed = f"a detection needs a p-value of {gate.alpha:g} or less"
    return f"{caveat}{near}: {needed}. {NEGATIVE_CAVEAT}"


def label(result: Result) -> str:
    """The watermark that was found, with its tenant."""
    return watermark_label(result.watermark or "", result.tenant)


def other_label(match: Match) -> str:
    return watermark_label(match.name, match.tenant)


def matched(result: Result) -> str:
    """Of watermarks that match the same words, none is named alone."""
    if not result.ambiguous_with:
        return f"the watermark {inert_line(label(result))}"
    names = sorted([result.watermark or "", *result.ambiguous_with])
    listed = ", ".join(names[:_LISTED_WATERMARKS])
    if len(names) > _LISTED_WATERMARKS:
        listed += f" and {len(names) - _LISTED_WATERMARKS:,} more"
    return inert_line(f"one of the watermarks {listed}")


def low_power_sentence(result: Result) -> str:
    share = f"about {result.power:.0%} of" if result.power else "hardly any"
    which = " That is for the hardest to find of the marks tried." if len(result.tried) > 1 else ""
    return (
        f"{LOW_POWER} By a cautious estimate, this check finds {share} marked texts like it.{which}"
    )


def tried_lines(tried: tuple[Tried, ...]) -> list[str]:
    lines = [
        inert_line(
            f"{t.name}: scheme {t.scheme}, tokenizer {t.tokenizer}".removeprefix(f"{t.scheme}: ")
        )
        for t in tried[:_LISTED_WATERMARKS]
    ]
    if len(tried) > len(lines):
        lines.append(f"and {len(tried) - len(lines)} more")
    return lines


def repetition_sentence(found: Repetition) -> str:
    unit = counted(found.repeat_unit_size, "token")
    if found.non_contiguous:
        return f"A passage of {unit} occurs {found.repeat_count:,} times"
    return f"A loop of {unit} runs {found.repeat_count:,} times in a row"


def breach_sentence(breach: Breach, result: Result) -> str:
    evidence = f"p-value {p_value(result.log10_p)}, {counted(result.scored_tokens, 'scored token')}"
    if breach == "watermark-found":
        found = matched(result)
        return f"{found[0].upper()}{found[1:]} was detected ({evidence})."
    if breach == "watermark-missing":
        why = ", in text too predictable to tell" if result.reason == "too_predictable" else ""
        tried = "; ".join(tried_lines(result.tried))
        doubt = f" {LOW_POWER}" if has_low_power(result) else ""
        return f"No watermark was found ({evidence}){why}.{doubt} Tried {tried}."
    if breach == "label":
        return " ".join(map(label_sentences, result.labels))
    return repetition_sentence(result.repetition) + "."


def why_not_judged(finding: Finding, gate: Gate) -> str:
    result = finding.result
    if not gate.covers(result.part):
        return "Only answers are judged."
    if not finding.long_enough:
        return f"Too short to judge: {result.scored_tokens} scored tokens."
    return explanation(result, gate)


def span_place(span: Span, text: str) -> str:
    if span.page:
        return f"page {span.page:,}"
    if span.paragraph:
        return f"paragraph {span.paragraph:,}"
    return lines_phrase(text, span.start, span.end)
