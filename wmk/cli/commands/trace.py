"""`wmk trace`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer

from wmk.cli.flags.declaring import INPUT, OUTPUT, flag
from wmk.cli.flags.input import InputFlags, Ocr, RecordFlags
from wmk.cli.flags.output import Output
from wmk.cli.flags.scoring import WorkerFlags
from wmk.cli.output.progress import progress
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.inputs.reader import STDIN, Reader
from wmk.reports.escaping import to_json, to_json_lines
from wmk.reports.wording.result_wording import place
from wmk.reports.wording.summary_wording import passed_over_lines

if TYPE_CHECKING:
    from wmk.tracing.result import Traced
    from wmk.tracing.search import Searched

Format = Literal["text", "html", "json", "jsonl"]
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
        Format,
        flag(OUTPUT, "Choose the output: text or html to read, or else for scripts.", "--format"),
    ] = "text",
    output_path: Output = None,
) -> None:
    """Find the logged reply that a text came from. Needs no key.

    wmk trace post.txt --in calls.jsonl --group-by user
    wmk trace post.txt --in logs/ --format html -o comparison.html
    """
    if not logs:
        raise WmkError("give the logs to search, as in wmk trace post.txt --in calls.jsonl")
    if STDIN in paths and STDIN in logs:
        raise WmkError("stdin can be the suspects or the logs, not both; save one to a file")
    if not 1 <= matches <= _MOST_MATCHES:
        raise WmkError(f"--matches must be from 1 to {_MOST_MATCHES:,}")
    refuse_overwriting(output_path, [*paths, *logs])
    # These load numba, which the general help must not wait for.
    from wmk.tracing.result import place_of, traced
    from wmk.tracing.search import Search, read_suspects

    written = written_files(output_path)
    for_suspects = RecordFlags(field=suspect_field, encoding=inputs.encoding).read_options(written)
    reader = Reader(replace(for_suspects, ocr=ocr))
    suspects = read_suspects(reader, paths)
    # A suspect that lies in a folder of logs must not be found as its own original.
    own_files = [*written, *{Path(suspect.source) for suspect in suspects if suspect.source}]
    read_options = replace(inputs.read_options(own_files), group_by=group_by, ocr=ocr)
    search = Search(suspects, logs, read_options, matches, workers.placement())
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
    traces = [
        traced(suspect, closest, searched.errors)
        for suspect, closest in zip(suspects, searched.closest, strict=True)
    ]
    with output(output_path) as out:
        _write(traces, searched, output_format, out)
    raise typer.Exit(2 if unreadable or searched.errors else 0)


def _write(traces: Sequence["Traced"], searched: "Searched", chosen: Format, out: TextIO) -> None:
    from wmk.reports.terminal.console import PlainConsole
    from wmk.reports.tracing import terminal, wording

    passed_over, records = passed_over_lines(searched.passed_over), [t.record for t in traces]
    closing_lines = [wording.searched_line(searched.records), *passed_over]
    if chosen == "text":
        console = PlainConsole(out)
        for one in traces:
            out.write(terminal.shown(console, one))
        console.print("\n".join(closing_lines), soft_wrap=True)
        return
    if chosen == "html":
        from wmk.reports.tracing.page import page

        out.write(page(traces, closing_lines))
    elif chosen == "jsonl":
        out.write(to_json_lines(records))
    else:
        summary = {
            "suspects": len(records),
            "searched": searched.records,
            "errors": searched.errors + sum(bool(record.error) for record in records),
            "passed_over": dict(searched.passed_over.counts),
        }
        listed = ",\n".join(map(to_json, records))
        out.write(f'{{"results": [\n{listed}\n], "summary": {to_json(summary)}}}\n')
    for line in passed_over:
        tell(line)
