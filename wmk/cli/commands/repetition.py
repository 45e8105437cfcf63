"""`wmk repetition`."""

from typing import Annotated, Literal

import typer

from wmk.cli.flags.declaring import OUTPUT, first_given, flag, named_values
from wmk.cli.flags.gate import FailOnRepetition
from wmk.cli.flags.input import InputFlags, Paths
from wmk.cli.flags.output import Output
from wmk.cli.flags.scoring import Repetition
from wmk.cli.flags.watermark import Config, Tokenizer, WatermarkName
from wmk.cli.output.progress import progress
from wmk.cli.output.reporting import refuse_empty, write_report
from wmk.cli.output.streams import tell
from wmk.config.files import find_config
from wmk.config.selection import Selection
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.core.hub import DEFAULT_MODEL
from wmk.detector import Examiner, Execution, Gate, Settings, Setup
from wmk.reports.base import RunDescription
from wmk.reports.repetition import COLUMNS, REPORTS
from wmk.reports.wording.summary_wording import passed_over_lines
from wmk.scoring.repetition.tracker import RepetitionSettings


def repetition(
    paths: Paths,
    *,
    tokenizer: Tokenizer = None,
    config: Config = None,
    watermark: WatermarkName = None,
    inputs: InputFlags,
    repetition: Repetition = None,
    fail_on_repetition: FailOnRepetition = None,
    output_format: Annotated[
        Literal["text", "json", "jsonl"],
        flag(OUTPUT, "Choose the output: text to read, json or jsonl for scripts.", "--format"),
    ] = "text",
    output_path: Output = None,
) -> None:
    """Report loops and recurring passages. Needs no key.

    wmk repetition outputs/ --fail-on-repetition
    """
    tracking = RepetitionSettings.parse(named_values("--repetition", repetition))
    file = find_config(config)
    source = (
        tokenizer or Selection(file, names=watermark or ()).entries()[0].tokenizer or DEFAULT_MODEL
    )
    refuse_overwriting(output_path, [*paths, *file.own_files])
    settings = Settings(repetition=tracking, repetition_tokenizer=source)
    examiner = Examiner(Setup.of((), settings))
    fails = first_given(fail_on_repetition, file.detect.fail_on_repetition, default=False)
    gate = Gate.of(settings, fail_on_repetition=fails)
    read_options = inputs.read_options(file.own_files + written_files(output_path))
    report = REPORTS[output_format](
        RunDescription(setup=examiner.setup, gate=gate, read_options=read_options, columns=COLUMNS)
    )
    with progress() as bar, output(output_path) as out:
        run = examiner.scan(paths, read_options, gate, report.encode, Execution())
        bar.total = run.size
        write_report(report, run, out, bar.advance, lambda *_: None)
    refuse_empty(run.summary)
    tell(*passed_over_lines(run.summary.passed_over))
    raise typer.Exit(run.summary.exit_status)
