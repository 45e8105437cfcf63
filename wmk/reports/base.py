"""The interface of a report. A new format is one subclass, and one line in `registry.py`."""

from abc import ABC, abstractmethod
from typing import TextIO

from wmk.detector.engine import Engine
from wmk.detector.gate import Summary
from wmk.detector.result import Finding


class Report(ABC):
    """Is given each finding in order, after `summary` has counted it, and is then closed."""

    def __init__(self, out: TextIO, engine: Engine, summary: Summary) -> None:
        self.out, self.engine, self.summary = out, engine, summary

    @abstractmethod
    def add(self, finding: Finding) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
