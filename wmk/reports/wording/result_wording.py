"""The names and numbers of a result, as people read them."""

import math
from typing import TYPE_CHECKING

from wmk.core.notes import at_line, first_few
from wmk.detector import Result, Tried, group_name, watermark_label
from wmk.reports.escaping import inert_line
from wmk.scoring.repetition.tracker import Repetition

if TYPE_CHECKING:
    from wmk.tracing.result import Place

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


def place(result: "Result | Place") -> str:
    """Which document this is."""
    name = {None: "all documents as one", "-": "stdin"}.get(result.source, result.source)
    details = (("row", result.row), ("id", result.id), ("index", result.index))
    named = [f"{label} {str(value)[:80]}" for label, value in details if value is not None]
    if result.part != "answer":
        named.append(result.part.replace("_", " "))
    if isinstance(result, Result) and result.group is not None and not (named or result.line):
        named.append(f"group {group_name(result.group)}")  # which alone tells pools apart
    listed = f" ({', '.join(named)})" if named else ""
    return inert_line(at_line(name, result.line) + listed)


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
    return "very strong" if is_very_strong(log10_p) else "strong" if log10_p < -5 else "moderate"


def is_very_strong(log10_p: float | None) -> bool:
    return (log10_p or 0) < -9


def figures(result: Result, alpha: float) -> str:
    background = f", and {result.background_tokens:,} left out as background"
    return (
        f"p-value {p_value(result.log10_p)} (the threshold is {alpha:g}), with "
        f"{result.scored_tokens:,} of {result.tokens:,} tokens scored"
        + (background if result.background_tokens else "")
        + "".join(
            f"; p-value {p_value(other.log10_p)} for {watermark_label(other.name, other.tenant)}"
            for other in (() if result.ambiguous_with else result.also_detected)
        )
    )


def label(result: Result) -> str:
    """The watermark that was found, with its tenant, for a table."""
    if result.ambiguous_with:
        return "one of several"
    return watermark_label(result.watermark or "", result.tenant)


def matched(result: Result) -> str:
    """Of watermarks that match the same words, none is named alone."""
    if not result.ambiguous_with:
        return f"the watermark {inert_line(label(result))}"
    names = sorted([result.watermark or "", *result.ambiguous_with])
    return inert_line(f"one of the watermarks {first_few(names, _LISTED_WATERMARKS)}")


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


def line_and_column(text: str, position: int) -> tuple[int, int]:
    """Both count from 1. LF, CRLF and CR each end one line."""
    breaks = text.count("\n", 0, position) + text.count("\r", 0, position)
    line_start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1
    return breaks - text.count("\r\n", 0, position) + 1, position - line_start + 1


def lines_phrase(text: str, start: int, end: int) -> str:
    """The lines on which `text[start:end]` has something to see."""
    passage = text[start:end]
    first, _ = line_and_column(
        text, start + (len(passage) - len(passage.lstrip())) % max(len(passage), 1)
    )
    last, _ = line_and_column(text, start + len(passage.rstrip()))
    return f"line {first:,}" if last <= first else f"lines {first:,} to {last:,}"
