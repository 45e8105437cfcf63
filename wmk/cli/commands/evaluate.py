"""`wmk evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from wmk.cli import options as o
from wmk.cli.detectors import set_up
from wmk.cli.output.streams import output, refuse_overwriting, tell, written_files
from wmk.core.errors import WmkError, require_extra
from wmk.detector.settings import DEFAULT_TEMPERATURE
from wmk.evaluation.figures import Evaluation
from wmk.evaluation.measure import compare
from wmk.evaluation.samples import MAX_DOCUMENTS, Marked, edited_set, owner_of, read_sample
from wmk.inputs.options import ReadOptions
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
    o.flag(
        o.INPUT,
        "Measure detection on this marked text. Repeat it for more. To compare watermarks, write "
        "WATERMARK=PATH for each.",
        metavar="PATH",
    ),
]
Edited = Annotated[
    list[str] | None,
    o.flag(
        o.INPUT,
        "Measure detection on these edited copies of marked text, as in translated=copies/. Repeat "
        "it for more. With several watermarks, write WATERMARK:NAME=PATH.",
        metavar="NAME=PATH",
    ),
]
Format = Annotated[
    Literal["text", "json", "html"],
    o.flag(
        o.OUTPUT,
        "Choose the output: text to read, json for scripts, html as a record of the test.",
        "--format",
    ),
]


def evaluate(
    unmarked: Unmarked = None,
    marked: MarkedPaths = None,
    edited: Edited = None,
    key: o.Key = None,
    key_file: o.KeyFile = None,
    scheme: o.Scheme = None,
    param: o.Params = None,
    tokenizer: o.Tokenizer = None,
    config: o.Config = None,
    watermark: o.WatermarkNames = None,
    field: o.Field = None,
    where: o.Where = None,
    input_format: o.InputFormat = None,
    encoding: o.Encoding = "utf-8",
    max_documents: Annotated[
        int, o.flag(o.INPUT, "Read at most this many documents of each kind.")
    ] = MAX_DOCUMENTS,
    alpha: o.Alpha = None,
    target_rate: Annotated[
        float | None,
        o.flag(o.SCORING, "Find the alpha that gives this false-alarm rate on your text."),
    ] = None,
    bayesian_params: o.BayesianParams = None,
    background: o.Background = None,
    model: o.ScoringModel = None,
    temperature: o.ScoringTemperature = DEFAULT_TEMPERATURE,
    raw: o.Raw = False,
    device: o.Device = "auto",
    output_format: Format = "text",
    output_path: o.Output = None,
    operator: Annotated[
        str | None, o.flag(o.OUTPUT, "Record who ran the test, on the html page.", metavar="TEXT")
    ] = None,
    plots: Annotated[
        Path | None, o.flag(o.OUTPUT, "Write plots into this folder.", metavar="DIR")
    ] = None,
    plot_format: Annotated[
        Literal["png", "svg"] | None, o.flag(o.OUTPUT, "Write the plots so. The default is png.")
    ] = None,
) -> None:
    """Measure false alarms and detection on your own text, for one watermark or several."""
    if max_documents < 1:
        raise WmkError("--max-documents must be 1 or more")
    if plot_format and not plots:
        raise WmkError("--plot-format needs --plots, which names their folder")
    if operator and output_format != "html":
        raise WmkError("--operator is recorded only with --format html")
    if plots:
        require_extra("plots", "--plots")
    selection = o.select(key, key_file, scheme, param, tokenizer, config, watermark)
    names = [entry.label for entry in selection.entries()]
    if len(names) == 1:  # whose name may follow from --scheme
        names = [selection.one_watermark().name]
    originals, copies = _marked_paths(marked or (), names), _edited_paths(edited or (), names)
    with_text = [name for name in names if name in originals or name in copies]
    if len(names) > 1 and with_text and not watermark:
        selection = replace(selection, names=with_text)
    setup = set_up(
        selection,
        alpha=alpha,
        bayesian_params=bayesian_params,
        background=background,
        field=field,
        encoding=encoding,
        model=model,
        temperature=temperature,
        raw=raw,
        device=device,
    )

    sets = [*originals.values(), *(paths for own in copies.values() for paths in own.values())]
    inputs = [*(unmarked or ()), *(path for paths in sets for path in paths)]
    refuse_overwriting(output_path, [*inputs, *setup.background_paths, *selection.own_files])
    reading = ReadOptions(
        field=field,
        where=where or selection.config.detect.where,
        input_format=input_format,
        encoding=encoding,
        own_files=[*selection.own_files, *written_files(output_path)],
    )
    read = partial(read_sample, reading=reading, most=max_documents, only_answers=True)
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
