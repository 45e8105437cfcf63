"""`wmk detect`."""

from contextlib import closing
from typing import Annotated

import typer

from wmk.cli import gating as g
from wmk.cli import options as o
from wmk.cli.detectors import set_up
from wmk.cli.output import reporting
from wmk.cli.output.progress import progress
from wmk.cli.output.streams import output, refuse_overwriting, written_files
from wmk.cli.scanning import planned_scan
from wmk.core.cores import core_count, use_cores
from wmk.core.errors import WmkError
from wmk.detector.gate.summary import NO_GROUPS
from wmk.detector.scan.job import Job
from wmk.detector.settings import DEFAULT_TEMPERATURE
from wmk.inputs.options import ReadOptions
from wmk.reports.base import RunDescription
from wmk.reports.data.columns import parse_columns

Pool = Annotated[
    bool,
    o.flag(o.SCORING, "Give one verdict on all documents together, for short texts.", "--pool"),
]
Ray = Annotated[
    str | None,
    o.flag(o.SCORING, "Run on the Ray cluster at this address.", metavar="ADDRESS"),
]
Jobs = Annotated[
    int | None,
    o.flag(
        o.SCORING,
        "Use this many cores. The default is all that the process may use.",
        "-j",
        "--jobs",
        metavar="N",
    ),
]
Format = Annotated[
    reporting.Format | None,
    o.flag(
        o.OUTPUT,
        "Choose the output: text (the default) or html to read, statement to hand over, jsonl, "
        "json or csv for scripts, sarif or junit for CI.",
        "--format",
    ),
]
Columns = Annotated[
    list[str] | None,
    o.flag(o.OUTPUT, "Write only these fields, as in source,verdict,p_value.", metavar="FIELDS"),
]
Quiet = Annotated[
    bool, o.flag(o.OUTPUT, "List only breaches and errors, and then the summary.", "-q", "--quiet")
]
Explain = Annotated[
    bool, o.flag(o.OUTPUT, "Show the text with each token shaded by its evidence.", "--explain")
]


def detect(
    paths: o.Paths,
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
    include: o.Include = None,
    exclude: o.Exclude = None,
    alpha: o.Alpha = None,
    min_tokens: o.MinTokens = None,
    score: o.Score = None,
    bayesian_params: o.BayesianParams = None,
    locate: o.Locate = False,
    pool: Pool = False,
    no_clean: o.NoClean = False,
    no_logprobs: o.NoLogprobs = False,
    background: o.Background = None,
    model: o.ScoringModel = None,
    prompt: o.Prompt = None,
    temperature: o.ScoringTemperature = DEFAULT_TEMPERATURE,
    raw: o.Raw = False,
    repetition: o.Repetition = None,
    device: o.Device = "auto",
    jobs: Jobs = None,
    ray: Ray = None,
    expect: g.Expect = None,
    min_rate: g.MinRate = None,
    min_judged: g.MinJudged = None,
    max_run: g.MaxRun = None,
    allow_predictable: g.AllowPredictable = None,
    group_by: g.GroupBy = None,
    fail_on_repetition: g.FailOnRepetition = None,
    baseline: g.Baseline = None,
    write_baseline: g.WriteBaseline = None,
    output_format: Format = None,
    output_path: o.Output = None,
    columns: Columns = None,
    quiet: Quiet = False,
    explain: Explain = False,
    sign: o.Sign = None,
    operator: o.Operator = None,
) -> None:
    """Look for watermarks in text, documents, logs and tables."""
    selection = o.select(key, key_file, scheme, param, tokenizer, config, watermark)
    chosen_format = reporting.checked_format(
        output_format, sign=bool(sign), explain=explain, columns=columns, quiet=quiet,
        operator=operator, pool=pool,
    )  # fmt: skip
    saved = selection.config.detect
    field = _flag_or_saved(field, saved.field)
    on_workers = bool(ray) and device == "cuda"  # a cluster's GPUs are not this machine's
    setup = set_up(
        selection,
        alpha=alpha,
        min_tokens=min_tokens,
        score=score,
        bayesian_params=bayesian_params,
        repetition=repetition,
        locate=locate or chosen_format == "statement",
        clean=not no_clean,
        logprobs=not no_logprobs,
        background=background,
        field=field,
        encoding=encoding,
        model=model,
        temperature=temperature,
        prompt=prompt,
        raw=raw,
        device="cpu" if on_workers else device,
    )
    if explain or (chosen_format == "html" and not pool):
        setup = setup.changed(trace=True)
    if on_workers:
        setup = setup.changed(device=device)
    gate = g.gate_of(
        selection.config,
        setup.settings,
        expect=expect,
        fail_on_repetition=fail_on_repetition,
        baseline=baseline,
        write_baseline=write_baseline,
        min_rate=min_rate,
        min_judged=min_judged,
        max_run=max_run,
        allow_predictable=allow_predictable,
    )

    settings_files = [*selection.own_files, *filter(None, (sign, bayesian_params))]
    refuse_overwriting(
        output_path, [*paths, *setup.background_paths, *settings_files, *filter(None, [baseline])]
    )
    not_baselines = [path for path in settings_files if path != selection.config.baseline]
    refuse_overwriting(write_baseline, [*paths, *not_baselines], "--write-baseline")
    if write_baseline:
        g.refuse_unwritable_baseline(write_baseline)
    reading = ReadOptions(
        field=field,
        where=_flag_or_saved(where, saved.where),
        group_by=_flag_or_saved(group_by, saved.group_by),
        input_format=input_format,
        encoding=encoding,
        include=include or saved.include,
        exclude=exclude or saved.exclude,
        own_files=[*settings_files, *written_files(output_path, baseline, write_baseline)],
        unreadable_is_error=bool(gate.expect),
        scan_other_text=gate.expect == "unwatermarked",
        needs_answers=gate.expect == "watermarked",
    )
    run = RunDescription(
        setup=setup,
        gate=gate,
        reading=reading,
        quiet=quiet,
        columns=parse_columns(columns or ()),
        colour=reporting.wants_colour(chosen_format, output_path),
        operator=operator,
    )
    report, encoder = (reporting.report_for(chosen_format, run, sign) for _ in range(2))
    job = Job(setup, reading, gate, encoder.encode, report.needs_digests)
    summary, cores = job.summary(selection.assumptions()), core_count() if jobs is None else jobs
    with use_cores(cores), progress() as bar, output(output_path) as out:
        batches, bar.total = planned_scan(job, paths, pool=pool, jobs=jobs, ray=ray)
        with closing(batches):
            reporting.write_report(report, batches, summary, out, bar.advance)
    reporting.conclude(summary, shown=chosen_format == "text" and not output_path)
    if write_baseline:
        g.save_baseline(write_baseline, summary)
    if summary.lacks_groups and not gate.is_set:  # a gate gives it as its reason
        raise WmkError(NO_GROUPS)
    raise typer.Exit(summary.exit_status)


def _flag_or_saved(flag: str | None, saved: str | None) -> str | None:
    """An empty flag sets aside what wmk.toml says."""
    return (saved if flag is None else flag) or None
