from pathlib import Path

import pytest

from tests.support import write_lines
from tests.tracing.logs import REPLY, TEXTS


@pytest.fixture
def trace(run):
    def traced(suspect, *more, flags=()):
        Path("suspect.txt").write_text(suspect)
        rows = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]
        write_lines(Path("log.jsonl"), [*rows, *(more or [{"id": "it", "text": REPLY}])])
        ran = run("trace", "suspect.txt", "--in", "log.jsonl", "--format", "jsonl", *flags)
        assert ran.status == 0
        (record,) = ran.records
        return record

    return traced
