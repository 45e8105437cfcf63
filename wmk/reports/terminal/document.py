"""One document in full, for a terminal."""

from rich.table import Table
from rich.text import Text

from wmk.detector import Finding
from wmk.reports.base import RunDescription
from wmk.reports.escaping import inert_line, inert_text
from wmk.reports.shading import shaded_runs, shown_range
from wmk.reports.terminal.console import PlainConsole, quoted, repetition_text
from wmk.reports.wording import result_wording
from wmk.reports.wording.keyless_wording import answer_sentence, label_sentences
from wmk.reports.wording.positions import line_and_column
from wmk.reports.wording.support import support_of, support_sentence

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
_LISTED_SPANS = 20


def show_in_full(console: PlainConsole, run: RunDescription, finding: Finding) -> None:
    result = finding.result
    headline = (result_wording.headline(result), STYLES[result.verdict])
    console.print(Text.assemble(headline, f": {result_wording.place(result)}"), soft_wrap=True)
    console.print(result_wording.explanation(result, run.gate), end="\n\n")
    if not result.error:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="dim")
        facts.add_column(overflow="fold")
        for label, fact in (*_keyless_facts(finding), *_facts(run, finding)):
            facts.add_row(label, fact)
        console.print(facts)
    if finding.trace:
        _show_shaded(console, finding)


def _keyless_facts(finding: Finding) -> list[tuple[str, str]]:
    return [
        *(("Label", label_sentences(label)) for label in finding.result.labels),
        *(("Other detector", answer_sentence(answer)) for answer in finding.result.detectors),
    ]


def _facts(run: RunDescription, finding: Finding) -> list[tuple[str, Text | str]]:
    document, result = finding.document, finding.result
    notes: list[tuple[str, Text | str]] = [("Note", inert_line(n)) for n in other_notes(finding)]
    if result.score is None:
        return notes
    facts: list[tuple[str, Text | str]] = [
        (
            "p-value",
            f"{result_wording.p_value(result.log10_p)} (the threshold is {run.gate.alpha:g})",
        ),
        ("Score", f"{result.score.value:.4g} ({result.score.name})"),
        ("Tokens", f"{result.scored_tokens:,} scored, of {result.tokens:,}"),
    ]
    if not run.setup.is_keyless:  # the summary names those
        facts.append(("Tried", "\n".join(result_wording.tried_lines(result.tried))))
    for match in result.also_detected:
        name = inert_line(result_wording.other_label(match))
        facts.append(("Also found", f"{name}, p-value {result_wording.p_value(match.log10_p)}"))
    for span in result.spans[:_LISTED_SPANS]:
        lead = f"p-value {result_wording.p_value(span.log10_p)}"
        passage: Text | str = f"{lead}, tokens {span.start:,} to {span.end:,}"
        if document.text:
            where = result_wording.span_place(span, document.text) if document.container else None
            passage = quoted(document, span.start, span.end, lead, where)
        facts.append(("Passage", passage))
    if len(result.spans) > _LISTED_SPANS:
        facts.append(
            ("Passage", f"and {len(result.spans) - _LISTED_SPANS:,} more; see --format json")
        )
    if result.spans and document.text:
        facts.append(("Support", support_sentence(support_of(finding))))
    if result.repetition.hit or document.text or document.token_ids is not None:
        facts.append(("Repetition", repetition_text(document, result.repetition)))
    labels = (("Possible tampering", result.tampering), ("Reformatting", result.reformatting))
    for label, repairs in labels:
        for repair in repairs:
            line, _ = line_and_column(document.text or "", repair.ranges[0][0])
            where = "" if document.container else f", from line {line:,}"
            facts.append((label, f"{repair.kind}: {repair.count:,}{where}; undone in a copy"))
    facts += notes
    return facts


def other_notes(finding: Finding) -> list[str]:
    """Repairs have a place of their own."""
    if finding.error:
        return []
    notes = (*finding.document.notes, *finding.notes)
    return [str(note) for note in notes if note.code != "repair"]


def _show_shaded(console: PlainConsole, finding: Finding) -> None:
    shaded = Text()
    for run in shaded_runs(finding):
        piece = inert_text(run.text)
        if not console.color_system and run.level >= 4 and piece.strip():
            piece = piece.replace(piece.strip(), f"[{piece.strip()}]", 1)
        shaded.append(
            piece, _SHADES[run.level] + (" underline" if run.support == "supported" else "")
        )
    names = ("not scored", "against", "neutral", "for", "more", "most")
    key = Text(" ").join(Text(name, style) for name, style in zip(names, _SHADES, strict=True))
    console.print(
        "\nEvidence by token:",
        key if console.color_system else "the strongest are in [brackets]",
    )
    start, end = shown_range(finding)
    if end - start < len(finding.document.text or ""):
        console.print(f"Characters {start:,} to {end:,} are shown.")
    console.print(
        "This view helps anyone who wants to forge or strip the mark. Share it with care.\n"
    )
    console.print(shaded, soft_wrap=True, end="\n\n")
