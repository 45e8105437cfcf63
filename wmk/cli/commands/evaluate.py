"""`wmk evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from wmk.cli.flags.declaring import (
    INPUT,
    OUTPUT,
    SCORING,
    flag,
)
from wmk.cli.flags.input import RecordFlags
from wmk.cli.flags.output import Output
from wmk.cli.flags.scoring import CommonScoringFlags, ScoringFlags
from wmk.cli.flags.watermark import (
    WatermarksFlags,
)
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError, require_extra
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.evaluation.figures import Evaluation
from wmk.evaluation.measure import compare
from wmk.evaluation.samples import MAX_DOCUMENTS, Marked, edited_set, owner_of, read_sample
from wmk.reports.escaping import to_json
from wmk.reports.evaluation import tables

Unmarked = Annotated[
    list[str] | None,
    typer.Argument(
        help="Measure false alarms on this unmarked text. Power alone needs none.",
        metavar="[PATH]...",
    ),
]
MarkedPaths = Annotated[
    list[str] | None,
    flag(
        INPUT,
        "Measure detection on this marked text. Repeat it for more. To compare watermarks, write "
        "WATERMARK=PATH for each.",
        metavar="PATH",
    ),
]
Edited = Annotated[
    list[str] | None,
    flag(
        INPUT,
        "Measure detection on these edited copies of marked text, as in translated=copies/. Repeat "
        "it for more. With several watermarks, write WATERMARK:NAME=PATH.",
        metavar="NAME=PATH",
    ),
]
Format = Annotated[
    Literal["text", "json", "html"],
    flag(
        OUTPUT,
        "Choose the output: text to read, json for scripts, html as a record of the test.",
        "--format",
    ),
]


def evaluate(
    unmarked: Unmarked = None,
    marked: MarkedPaths = None,
    edited: Edited = None,
    *,
    marks: WatermarksFlags,
    inputs: RecordFlags,
    max_documents: Annotated[
        int, flag(INPUT, "Read at most this many documents of each kind.")
    ] = MAX_DOCUMENTS,
    scoring: CommonScoringFlags,
    target_rate: Annotated[
        float | None,
        flag(SCORING, "Find the alpha that gives this false-alarm rate on your text."),
    ] = None,
    output_format: Format = "text",
    output_path: Output = None,
    operator: Annotated[
        str | None, flag(OUTPUT, "Record who ran the test, on the html page.", metavar="TEXT")
    ] = None,
    plots: Annotated[
        Path | None, flag(OUTPUT, "Write plots into this folder.", metavar="DIR")
    ] = None,
    plot_format: Annotated[
        Literal["png", "svg"] | None, flag(OUTPUT, "Write the plots so. The default is png.")
    ] = None,
) -> None:
    """Measure false alarms and detection on your own text, for one watermark or several.

    wmk evaluate human.jsonl --marked marked.jsonl
    """
    if max_documents < 1:
        raise WmkError("--max-documents must be 1 or more")
    if plot_format and not plots:
        raise WmkError("--plot-format needs --plots, which names their folder")
    if operator and output_format != "html":
        raise WmkError("--operator is recorded only with --format html")
    if plots:
        require_extra("plots", "--plots")
    selection = marks.selection()
    names = [entry.label for entry in selection.entries()]
    if len(names) == 1:  # whose name may follow from --scheme
        names = [selection.one_watermark().name]
    originals, copies = _marked_paths(marked or (), names), _edited_paths(edited or (), names)
    with_text = [name for name in names if name in originals or name in copies]
    if len(names) > 1 and with_text and not marks.watermark:
        selection = replace(selection, names=with_text)
    flags = ScoringFlags(**asdict(scoring))
    setup = flags.examiner(selection, inputs=inputs).setup

    sets = [*originals.values(), *(paths for own in copies.values() for paths in own.values())]
    every_path = [*(unmarked or ()), *(path for paths in sets for path in paths)]
    refuse_overwriting(output_path, [*every_path, *setup.background_paths, *selection.own_files])
    inputs = replace(inputs, where=inputs.where or selection.config.detect.where)
    read_options = inputs.read_options([*selection.own_files, *written_files(output_path)])
    read = partial(read_sample, read_options=read_options, most=max_documents, only_answers=True)
    samples = {
        name: Marked(
            read(originals.get(name, ())),
            {label: read(paths) for label, paths in copies.get(name, {}).items()},
        )
        for name in with_text
    }
    negatives = read(unmarked or (), only_answers=False)
    evaluations = compare(setup, negatives, samples, target_rate, selection.assumptions())
    with output(output_path) as out:
        _write(evaluations, output_format, operator, out)
    if output_format != "text" or output_path:
        for line in tables.all_caveats(evaluations):
            tell(line)
    if plots:
        from wmk.reports.evaluation.plots import write_plots

        written = write_plots(evaluations, plots, plot_format or "png")
        tell(f"Wrote {', '.join(map(str, written)) or 'no plot, since the texts are too short'}.")


def _marked_paths(given: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """By watermark. Among several, a file that is named after one needs no label."""
    paths: dict[str, list[str]] = {}
    for item in given:
        label, equals, path = item.partition("=")
        if not equals or os.path.exists(item):
            label, path = Path(item).name.partition(".")[0] if names[1:] else names[0], item
        owner = owner_of(label, names, path, "--marked WATERMARK=PATH")
        paths.setdefault(owner, []).append(path)
    return paths


def _edited_paths(given: Sequence[str], names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    """By watermark, and then by the set's name."""
    paths: dict[str, dict[str, list[str]]] = {}
    for item in given:
        label, _, path = item.partition("=")
        if not (label and path):
            raise WmkError("--edited takes NAME=PATH, as in --edited translated=copies.jsonl")
        owner, name = edited_set(label, names)
        paths.setdefault(owner, {}).setdefault(name, []).append(path)
    return paths


def _write(evaluations: list[Evaluation], form: str, operator: str | None, out: TextIO) -> None:
    if form == "json":
        several = {"schema": 1, "evaluations": evaluations}
        out.write(to_json(several if evaluations[1:] else evaluations[0]) + "\n")
    elif form == "html":
        from wmk.reports.evaluation.page import evaluation_page

        out.write(evaluation_page(evaluations, operator))
    else:
        tables.write_tables(evaluations, out)
