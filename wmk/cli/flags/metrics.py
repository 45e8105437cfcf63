"""Counters for Prometheus, from a command that is left running."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from wmk.cli.flags.declaring import OUTPUT, flag
from wmk.cli.output.streams import tell
from wmk.detector import Setup
from wmk.reports.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class MetricsFlags:
    metrics: Annotated[
        int | None,
        flag(
            OUTPUT,
            "Give Prometheus the verdicts and alarms on this port of 127.0.0.1; 0 picks a free "
            "one.",
            metavar="PORT",
        ),
    ] = None

    @contextmanager
    def counting(self, command: str, setup: Setup) -> Iterator[Callable[..., None]]:
        """Gives `Metrics.count`, or a function that does nothing without the flag."""
        if self.metrics is None:
            yield lambda *_: None
            return
        metrics = Metrics(command, [watermark.name for watermark in setup.watermarks])
        with metrics.served(self.metrics) as address:
            tell(f"Metrics are at {address}")
            yield metrics.count
