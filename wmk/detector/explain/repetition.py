"""Each document's repetition report, placed in its text."""

from collections.abc import Sequence

from msgspec.structs import replace

from wmk.detector.readings.prepare import prepare
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Finding, failure, without_key
from wmk.inputs.document import Document
from wmk.scoring.repetition.batch import find_repetitions
from wmk.scoring.repetition.tracker import NO_REPETITION, Repetition, RepetitionSettings, rank
from wmk.text.tokenizer import Tokenizer

_NONE_IN_TEXT = Repetition(start=0, end=0)


def repetition_reports(readings: Readings, settings: RepetitionSettings) -> list[Repetition]:
    """One for each reading."""
    reports = [_NONE_IN_TEXT if d.text else NO_REPETITION for d in readings.documents]
    reports += [_NONE_IN_TEXT] * len(readings.alternatives)
    if readings.batch.pooled:
        return reports  # a pool is no single text, so it has no loops
    for reading, found in find_repetitions(readings.batch, settings).items():
        reports[reading] = found
        if ranges := readings.character_ranges(reading):
            start, end = ranges[0][found.start_index], ranges[1][found.end_index - 1]
            reports[reading] = replace(found, start=int(start), end=int(end))
    return reports


def repetition_findings(
    documents: Sequence[Document], tokenizer: Tokenizer, settings: RepetitionSettings
) -> list[Finding]:
    """With no watermark to choose among its readings, a document has the one that repeats most."""
    (readings,), notes = prepare(documents, [tokenizer])
    reports, chosen = repetition_reports(readings, settings), list(range(len(documents)))
    for reading, alternative in enumerate(readings.alternatives, len(documents)):
        if rank(reports[reading]) > rank(reports[chosen[alternative.owner]]):
            chosen[alternative.owner] = reading
    findings = []
    for number, reading in enumerate(chosen):
        document, error = readings.document_as_read(reading), notes.errors.get(number)
        finding = failure(document, error) if error else without_key(document)
        tokens = len(readings.batch[reading])
        finding.result = replace(finding.result, tokens=tokens, repetition=reports[reading])
        findings.append(finding)
    return findings
