"""One document's conclusion, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from wmk.detector import Finding
from wmk.reports.base import RunDescription, for_display
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.conclusion.extent import Extent
from wmk.reports.conclusion.limits import Limit
from wmk.reports.escaping import inert_line, inert_text
from wmk.reports.shading import shaded_runs
from wmk.reports.terminal.console import PlainConsole, repetition_text
from wmk.reports.wording import result_wording

STYLES = {
    "detected": "bold cyan",
    "not_detected": "bold",
    "inconclusive": "yellow",
    "error": "red",
}
_SHADES = (
    "dim",
    "blue",
    "default",
    "black on color(223)",
    "black on color(215)",
    "black on color(208)",
)
_OPENING = 64  # characters of each passage


def show_in_full(
    console: PlainConsole, run: RunDescription, finding: Finding, conclusion: Conclusion
) -> None:
    result, finding = conclusion.result, for_display(finding, run)
    verdict = (inert_line(conclusion.verdict), STYLES[result.verdict])
    console.print(Text.assemble(verdict, f": {result_wording.place(result)}"), soft_wrap=True)
    extent = [f"{conclusion.heading}."] if _has_parts_to_show(conclusion.extent) else []
    lines = [
        " ".join([*extent, *conclusion.found, conclusion.shows]).strip(),
        *(f"{kind}: {sentences}" for kind, sentences in conclusion.other_evidence),
        *_passage_lines(conclusion.extent),
        *limit_lines(conclusion.limits),
        *(f"Note: {note}" for note in conclusion.notes),
    ]
    for line in lines:
        console.paragraph(inert_line(line))
    if result.repetition.hit:
        console.paragraph(
            Text("Repetition: ") + repetition_text(finding.document, result.repetition)
        )
    if result.score:
        console.paragraph(Text(inert_line(result_wording.figures(result, run.gate.alpha)), "dim"))
    if result.score and not (result.watermark or run.setup.is_keyless):  # a limit names those
        for line in result_wording.tried_lines(result.tried):
            console.paragraph(Text(f"Tried {line}", "dim"))
    if finding.trace:
        _show_shaded(console, finding)


def limit_lines(limits: Sequence[Limit]) -> list[str]:
    """The standing ones share a line, so that the others are seen."""
    standing = " ".join(limit.sentence for limit in limits if limit.is_standing)
    particular = (limit.for_operator for limit in limits if not limit.is_standing)
    return [inert_line(line) for line in (*particular, standing) if line]


def _has_parts_to_show(extent: Extent) -> bool:
    return len(extent.parts) > 1 or (extent.percent is not None and not extent.is_whole)


def _passage_lines(extent: Extent) -> Iterator[str]:
    if extent.is_whole and len(extent.parts) == 1:
        return
    for part in extent.parts:
        if part.log10_p is not None:
            words = " ".join(quote.words for quote in part.quotes)
            if len(words) > _OPENING:
                words = f"{words[:_OPENING].rpartition(' ')[0] or words[:_OPENING]}..."
            opening = words and f': "{words}"'
            yield f"Passage: {part.title}, p-value {result_wording.p_value(part.log10_p)}{opening}"
    if extent.unlisted:
        yield f"Passage: and {extent.unlisted:,} more; see --format json"


def _show_shaded(console: PlainConsole, finding: Finding) -> None:
    names = ("not scored", "against", "neutral", "for", "more", "most")
    key = Text(" ").join(Text(name, style) for name, style in zip(names, _SHADES, strict=True))
    console.print(
        "\nEvidence by token:",
        key if console.color_system else "the strongest are in [brackets]",
    )
    console.print(
        "This view helps anyone who wants to forge or strip the mark. Share it with care.\n"
    )
    text, shaded, reached = finding.document.text or "", Text(), 0
    for run in shaded_runs(finding):
        shaded.append(_left_out(run.start - reached), "dim")
        piece, reached = inert_text(text[run.start : run.end]), run.end
        if not console.color_system and run.level >= 4 and piece.strip():
            piece = piece.replace(piece.strip(), f"[{piece.strip()}]", 1)
        shaded.append(piece, _SHADES[run.level] + " underline" * (run.support == "supported"))
    console.print(shaded.append(_left_out(len(text) - reached), "dim"), soft_wrap=True, end="\n\n")


def _left_out(count: int) -> str:
    return f"\n\n({count:,} characters are not shown.)\n\n" if count else ""
