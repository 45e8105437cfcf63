"""The notes that change how a result must be understood, in a statement's plain words."""

from wmk.detector import Finding, Summary


def caveats(finding: Finding) -> list[str]:
    document, result = finding.document, finding.result
    notes = (*document.notes, *finding.notes)
    told = list(dict.fromkeys(note.for_layperson for note in notes if note.for_layperson))
    if 0 < result.background_tokens <= result.scored_tokens or (
        result.background_tokens and result.watermark
    ):
        told.append("Phrases that are common in texts known to be unmarked were not counted.")
    if result.verdict == "detected" and document.read_as and document.read_as.caveat:
        told.append(document.read_as.caveat)
    return told


def plain_warnings(summary: Summary) -> list[str]:
    """What wmk knows against the whole run's conclusions. They name no watermark."""
    warnings = (warning.for_layperson for warning in summary.warnings())
    return list(dict.fromkeys(filter(None, warnings)))
