"""Which report is written and where, and the counters for Prometheus."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from wmk.cli.flags.declaring import OUTPUT, flag
from wmk.cli.output import reporting
from wmk.cli.output.progress import progress, searching
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError
from wmk.core.files import output
from wmk.detector import Examiner, Execution, Gate, Kind, Run, Setup, Watch
from wmk.inputs.options import ReadOptions
from wmk.reports.base import Report, RunDescription
from wmk.reports.metrics import Metrics
from wmk.reports.records import parse_columns
from wmk.reports.registry import report_class

Format = Literal["text", "json", "jsonl", "csv", "sarif", "junit", "html", "statement"]
Output = Annotated[
    Path | None,
    flag(OUTPUT, "Write to this file, which appears whole or not at all.", "-o", "--output"),
]
Columns = Annotated[
    list[str] | None,
    flag(OUTPUT, "Write only these fields, as in source,verdict,p_value.", metavar="FIELDS"),
]
Sign = Annotated[
    Path | None,
    flag(
        OUTPUT, "Sign the report with this Ed25519 private key, for wmk verify.", metavar="KEY.pem"
    ),
]
Operator = Annotated[
    str | None,
    flag(OUTPUT, "Record who ran the check, in a statement or a signed report.", metavar="TEXT"),
]


def refuse_misplaced_signing(chosen: str, sign: Path | None, operator: str | None) -> None:
    if sign and chosen not in ("json", "statement"):
        raise WmkError("--sign makes a JSON report or a statement; drop --format")
    if operator and not (sign or chosen == "statement"):
        raise WmkError("--operator is recorded only with --sign or --format statement")


@dataclass(frozen=True, kw_only=True)
class ReportFlags:
    output_format: Annotated[
        Format | None,
        flag(
            OUTPUT,
            "Choose the output: text (the default) or html to read, statement to hand over, jsonl, "
            "json or csv for scripts, sarif or junit for CI.",
            "--format",
            metavar="FORMAT",
        ),
    ] = None
    output_path: Output = None
    columns: Columns = None
    quiet: Annotated[
        bool, flag(OUTPUT, "List only breaches and errors, and then the summary.", "-q", "--quiet")
    ] = False
    explain: Annotated[
        bool, flag(OUTPUT, "Show the text with each token shaded by its evidence.", "--explain")
    ] = False
    sign: Sign = None
    operator: Operator = None

    @property
    def format(self) -> Format:
        return self.output_format or ("json" if self.sign else "text")

    def refuse_conflicts(self, *, pool: bool, fail_fast: bool) -> None:
        chosen, sign = self.format, self.sign
        refuse_misplaced_signing(chosen, sign, self.operator)
        if self.explain and chosen not in ("text", "html"):
            raise WmkError(
                "--explain shows evidence only with --format text or html, since it helps a forger"
            )
        if self.columns and (sign or chosen not in ("csv", "jsonl", "json")):
            raise WmkError("--columns picks the fields of --format csv, jsonl or json, unsigned")
        if self.quiet and (sign or chosen in ("html", "statement")):
            raise WmkError("a page or a signed report covers every document; drop --quiet")
        if fail_fast and (sign or chosen == "statement"):
            raise WmkError("a statement or a signed report covers all the input; drop --fail-fast")
        if pool and chosen == "statement":
            raise WmkError("a statement is about single documents; drop --pool")

    def report(self, run: RunDescription) -> Report[Any]:
        if not self.sign:
            return report_class(self.format)(run)
        from wmk.reports.signing.report import SignedReport
        from wmk.reports.signing.signature import Signer
        from wmk.reports.statement.report import Statement

        return (Statement if self.format == "statement" else SignedReport)(run, Signer(self.sign))

    def scan(
        self,
        examiner: Examiner,
        paths: Sequence[str],
        gate: Gate,
        read_options: ReadOptions,
        execution: Execution,
        count: Callable[[Mapping[Kind, int], Watch | None], None] = lambda *_: None,
    ) -> Run[Any]:
        """Run the scan to its end, with the report on its way as results come."""
        description = RunDescription(
            setup=examiner.setup,
            gate=gate,
            read_options=read_options,
            quiet=self.quiet,
            columns=parse_columns(self.columns or ()),
            colour=self._wants_colour,
            operator=self.operator,
        )
        # The encoder may go to workers, so it is a copy that holds nothing of what was written.
        report, encoder = self.report(description), self.report(description)
        with progress() as bar, output(self.output_path) as out:
            run = examiner.scan(
                paths,
                read_options,
                gate,
                encoder.encode,
                execution,
                needs_digests=report.needs_digests,
            )
            bar.total = run.size
            with searching(examiner.setup.searched_keys, bar) as advance:
                reporting.write_report(report, run, out, advance, count)
        reporting.conclude(run.summary, shown=self.format == "text" and not self.output_path)
        return run

    @property
    def _wants_colour(self) -> bool:
        if self.format != "text" or (self.output_path and str(self.output_path) != "-"):
            return False
        from wmk.reports.terminal.console import PlainConsole

        return bool(PlainConsole(sys.stdout).color_system)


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
