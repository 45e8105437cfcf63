"""`wmk evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from wmk.cli.flags.declaring import INPUT, OUTPUT, SCORING, flag
from wmk.cli.flags.input import RecordFlags, flag_or_saved
from wmk.cli.flags.output import Output, Sign
from wmk.cli.flags.scoring import CommonScoringFlags, ScoringFlags
from wmk.cli.flags.watermark import WatermarksFlags
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError, require_extra
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.evaluation.measure import compare
from wmk.evaluation.samples import MAX_DOCUMENTS, Marked, edited_set, owner_of, read_sample
from wmk.reports.evaluation.record import as_json, as_page
from wmk.reports.evaluation.sentences import caveats
from wmk.reports.evaluation.tables import write_tables
from wmk.reports.signing.signature import Signer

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
Control = Annotated[
    list[str] | None,
    flag(
        INPUT,
        "Measure what the mark costs, against the same model's unmarked replies to the same "
        "prompts. Repeat it for more.",
        metavar="PATH",
    ),
]
GroupBy = Annotated[
    str | None,
    flag(INPUT, "Also give the rates for each value of this JMESPath expression.", metavar="EXPR"),
]
Format = Annotated[
    Literal["text", "json", "html"] | None,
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
    control: Control = None,
    *,
    marks: WatermarksFlags,
    inputs: RecordFlags,
    group_by: GroupBy = None,
    max_documents: Annotated[
        int, flag(INPUT, "Read at most this many documents of each kind.")
    ] = MAX_DOCUMENTS,
    scoring: CommonScoringFlags,
    target_rate: Annotated[
        float | None,
        flag(SCORING, "Find the alpha that gives this false-alarm rate on your text."),
    ] = None,
    output_format: Format = None,
    output_path: Output = None,
    sign: Sign = None,
    operator: Annotated[
        str | None,
        flag(OUTPUT, "Record who ran the test, on the page or in a signed report.", metavar="TEXT"),
    ] = None,
    plots: Annotated[
        Path | None, flag(OUTPUT, "Write plots into this folder.", metavar="DIR")
    ] = None,
    plot_format: Annotated[
        Literal["png", "svg"] | None, flag(OUTPUT, "Write the plots so. The default is png.")
    ] = None,
) -> None:
    """Measure false alarms, detection and cost on your own text, for one watermark or several.

    wmk evaluate human.jsonl --marked marked.jsonl
    wmk evaluate --marked marked.jsonl --control unmarked.jsonl
    """
    if max_documents < 1:
        raise WmkError("--max-documents must be 1 or more")
    if plot_format and not plots:
        raise WmkError("--plot-format needs --plots, which names their folder")
    form = output_format or ("json" if sign else "text")
    if sign and form == "text":
        raise WmkError("--sign signs --format json or html; choose one of them")
    if operator and not (sign or form == "html"):
        raise WmkError("--operator is recorded only with --sign or --format html")
    signer = Signer(sign) if sign else None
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
    every_path = [path for paths in (unmarked, control, *sets) for path in paths or ()]
    own_files = [*selection.own_files, *filter(None, [sign])]
    refuse_overwriting(output_path, [*every_path, *setup.background_paths, *own_files])
    read_options = replace(
        inputs.read_options([*own_files, *written_files(output_path)]),
        where=flag_or_saved(inputs.where, selection.config.detect.where),
        group_by=group_by,
    )
    read = partial(read_sample, read_options=read_options, most=max_documents, only_answers=True)
    samples = {
        name: Marked(
            read(originals.get(name, ())),
            {label: read(paths) for label, paths in copies.get(name, {}).items()},
        )
        for name in with_text
    }
    negatives, controls = read(unmarked or (), only_answers=False), read(control or ())
    evaluations = compare(setup, negatives, samples, controls, target_rate, selection.assumptions())
    with output(output_path) as out:
        if form == "text":
            write_tables(evaluations, out)
        else:
            out.write((as_json if form == "json" else as_page)(evaluations, operator, signer))
    if form != "text" or output_path:
        tell(*caveats(evaluations))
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
