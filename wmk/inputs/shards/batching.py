"""Documents in batches: by size, and from a pipe also by time."""

import time
from collections.abc import Iterable, Iterator

from wmk.inputs.document import Document
from wmk.inputs.pipes import Arrivals

BATCH_TOKENS = 1 << 20
BYTES_PER_TOKEN = 4
_RECORD_OVERHEAD = 32  # in tokens, so that a batch of tiny documents is bounded too
_PATIENCE = 0.25  # seconds that a pipe's document waits for others to share its batch


def size_in_bytes(documents: Iterable[Document]) -> int:
    """Roughly, for showing progress."""
    return BYTES_PER_TOKEN * sum(document.size for document in documents)


def batches(documents: Iterable[Document], tokens: int = BATCH_TOKENS) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += document.size + _RECORD_OVERHEAD
        if size >= tokens:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def timed_batches(
    documents: Iterable[Document], tokens: int
) -> Iterator[tuple[list[Document], bool]]:
    """Each with whether it was cut short by a wait. An empty one says that the pipe is quiet."""
    arrivals = Arrivals(documents)
    batch: list[Document] = []
    size, deadline = 0, None
    while True:
        document = arrivals.take(deadline and max(deadline - time.monotonic(), 0))
        if arrivals.ended:
            break
        if document is None:
            yield batch, True
            deadline = time.monotonic() + _PATIENCE if batch else None
            batch, size = [], 0
            continue
        if not batch:
            deadline = time.monotonic() + _PATIENCE
        batch.append(document)
        size += document.size + _RECORD_OVERHEAD
        if size >= tokens:
            yield batch, False
            batch, size = [], 0
    if batch:
        yield batch, False
