"""The interface of a report. A new format is one subclass, and one line in `registry.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TextIO

from msgspec.structs import replace

from wmk.core.secrets import concealed
from wmk.detector import Finding, Gate, Piece, Setup, Summary
from wmk.inputs.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class RunDescription:
    """All that a report may know of a run before it starts."""

    setup: Setup
    gate: Gate
    read_options: ReadOptions
    quiet: bool = False
    columns: Sequence[str] = ()
    colour: bool = False
    operator: str | None = None
    detailed: bool = True  # or else the reader may know no score, and no watermark's name

    def __post_init__(self) -> None:
        if self.operator:
            object.__setattr__(self, "operator", concealed(self.operator, self.setup.keys))


class Report(ABC, Generic[Piece]):
    """`encode` may run in a worker, on a copy. `write` then gets each piece in order."""

    needs_digests: ClassVar[bool] = False

    def __init__(self, run: RunDescription) -> None:
        self.run = run

    @abstractmethod
    def encode(self, findings: Sequence[Finding]) -> Piece: ...

    @abstractmethod
    def write(self, piece: Piece, out: TextIO) -> None: ...

    @abstractmethod
    def close(self, summary: Summary, out: TextIO) -> None: ...

    def catch_up(self, out: TextIO) -> None:
        """The input has gone quiet, so show whatever was being held back."""

    def listed(self, findings: Sequence[Finding]) -> Sequence[Finding]:
        return list(filter(self.run.gate.singles_out, findings)) if self.run.quiet else findings


def for_display(finding: Finding, run: RunDescription) -> Finding:
    """A scanned file may hold a key, as a `.env` does."""
    text = concealed(finding.document.text or "", run.setup.keys)
    return replace(finding, document=replace(finding.document, text=text))
