"""Each document's repetition report, placed in its text."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from wmk.detector.readings.prepare import prepare
from wmk.detector.readings.readings import Readings
from wmk.inputs.document import Document, Part
from wmk.inputs.shards.batching import batches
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


class RepetitionResult(msgspec.Struct, frozen=True, kw_only=True):
    """The fields of a `Result` that need no key."""

    schema: int = 1
    source: str | None
    line: int | None
    id: object
    index: int | None
    row: int | None
    tokens: int
    repetition: Repetition
    error: str | None
    part: Part


def scan_repetition(
    documents: Iterable[Document], tokenizer: Tokenizer, settings: RepetitionSettings
) -> Iterator[tuple[Document, RepetitionResult]]:
    """The largest finding in any reading of each document."""
    for batch in batches(documents):
        (readings,), _ = prepare(batch, [tokenizer])
        reports, chosen = repetition_reports(readings, settings), list(range(len(batch)))
        for reading, alternative in enumerate(readings.alternatives, len(batch)):
            if rank(reports[reading]) > rank(reports[chosen[alternative.owner]]):
                chosen[alternative.owner] = reading
        for reading in chosen:
            document = readings.document_as_read(reading)
            result = RepetitionResult(
                source=document.source,
                line=document.line,
                id=document.id,
                index=document.index,
                row=document.row,
                tokens=len(readings.batch[reading]),
                repetition=reports[reading],
                error=str(document.error) if document.error else None,
                part=document.part,
            )
            yield document, result
