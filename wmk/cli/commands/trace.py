"""`wmk trace`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from wmk.cli.flags.declaring import INPUT, OUTPUT, flag
from wmk.cli.flags.input import InputFlags, Ocr, RecordFlags
from wmk.cli.flags.output import Operator, Output, Sign, refuse_misplaced_signing
from wmk.cli.flags.scoring import WorkerFlags
from wmk.cli.output.progress import progress
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.inputs.reader import STDIN, Reader
from wmk.reports.wording.result_wording import place
from wmk.reports.wording.summary_wording import passed_over_lines

Format = Literal["text", "html", "statement", "json", "jsonl"]
_MOST_MATCHES = 1000


def trace(
    paths: Annotated[
        list[str],
        typer.Argument(
            help="Look for the texts in these files or folders; - reads stdin.",
            metavar="SUSPECT...",
        ),
    ],
    *,
    logs: Annotated[
        list[str] | None,
        flag(
            INPUT,
            "Search this log, or folder of logs. Repeat it for more. The flags below apply to "
            "the logs, and --encoding and --ocr to the suspects too.",
            "--in",
            metavar="LOGS",
        ),
    ] = None,
    inputs: InputFlags,
    ocr: Ocr = False,
    group_by: Annotated[
        str | None,
        flag(INPUT, "Give each match the value of this expression, such as user.", metavar="EXPR"),
    ] = None,
    suspect_field: Annotated[
        str | None,
        flag(INPUT, "Read the suspects' texts from this field, as --field does.", metavar="EXPR"),
    ] = None,
    workers: WorkerFlags,
    matches: Annotated[int, flag(OUTPUT, "List this many records for each suspect.")] = 3,
    output_format: Annotated[
        Format | None,
        flag(
            OUTPUT,
            "Choose the output: text (the default) or html to read, statement to hand over, jsonl "
            "or json for scripts.",
            "--format",
            metavar="FORMAT",
        ),
    ] = None,
    output_path: Output = None,
    sign: Sign = None,
    operator: Operator = None,
) -> None:
    """Find the logged reply that a text came from. Needs no key.

    wmk trace post.txt --in calls.jsonl --group-by user
    wmk trace post.txt --in logs/ --format statement --sign key.pem -o out.html
    """
    if not logs:
        raise WmkError("give the logs to search, as in wmk trace post.txt --in calls.jsonl")
    if STDIN in paths and STDIN in logs:
        raise WmkError("stdin can be the suspects or the logs, not both; save one to a file")
    if not 1 <= matches <= _MOST_MATCHES:
        raise WmkError(f"--matches must be from 1 to {_MOST_MATCHES:,}")
    chosen = output_format or ("json" if sign else "text")
    refuse_misplaced_signing(chosen, sign, operator)
    refuse_overwriting(output_path, [*paths, *logs])
    # These load numba, which the general help must not wait for.
    from wmk.reports.signing.signature import Signer
    from wmk.reports.tracing.writing import TraceReport
    from wmk.tracing.result import place_of
    from wmk.tracing.search import Search, read_suspects

    signer, needs_digests = Signer(sign) if sign else None, bool(sign) or chosen == "statement"
    written = written_files(output_path)
    for_suspects = RecordFlags(field=suspect_field, encoding=inputs.encoding).read_options(written)
    reader = Reader(replace(for_suspects, ocr=ocr), digests={} if needs_digests else None)
    suspects = read_suspects(reader, paths)
    # A suspect that lies in a folder of logs must not be found as its own original.
    own_files = [*written, *{Path(suspect.source) for suspect in suspects if suspect.source}]
    read_options = replace(
        inputs.read_options(own_files), group_by=group_by, ocr=ocr, scan_other_text=True
    )
    search = Search(
        suspects, logs, read_options, matches, workers.execution(), needs_digests=needs_digests
    )
    with progress() as bar, closing(iter(search)) as sizes:
        bar.total = search.size
        for size in sizes:
            bar.advance(size)

    searched = search.searched
    searched.passed_over.merge(reader.passed_over)
    unreadable = [suspect for suspect in suspects if suspect.error]
    for document in (*unreadable, *searched.unreadable):
        tell(f"wmk: {place(place_of(document))}: {document.error}")
    if unlisted := searched.errors - len(searched.unreadable):
        tell(f"wmk: {unlisted:,} more records of the logs could not be read")
    if not searched.records:
        left_out = "".join(f" {line}" for line in passed_over_lines(searched.passed_over))
        raise WmkError(f"found no text in the logs; check --in, --field and --where.{left_out}")
    searched.digests = (reader.digests or {}) | searched.digests
    report = TraceReport(list(search.traces()), searched, logs, read_options, operator, signer)
    with output(output_path) as out:
        report.write(chosen, out)
    if chosen != "text":
        tell(*passed_over_lines(searched.passed_over))
    raise typer.Exit(2 if unreadable or searched.errors else 0)
