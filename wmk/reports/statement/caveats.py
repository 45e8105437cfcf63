"""The notes that change how a result must be understood, in a statement's plain words."""

from wmk.core.notes import as_note
from wmk.detector import Finding


def caveats(finding: Finding) -> list[str]:
    document, result = finding.document, finding.result
    notes = (*map(as_note, document.notes), *finding.notes)
    told = list(dict.fromkeys(note.for_layperson for note in notes if note.for_layperson))
    if result.background_tokens and result.reason != "background":
        told.append("Phrases that are common in texts known to be unmarked were not counted.")
    if result.verdict == "detected" and document.read_as and document.read_as.caveat:
        told.append(document.read_as.caveat)
    return told
