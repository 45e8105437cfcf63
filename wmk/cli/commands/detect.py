"""`wmk detect`."""

from dataclasses import replace
from typing import Annotated

import typer

from wmk.cli.flags.declaring import MARK, flag
from wmk.cli.flags.gate import GateFlags
from wmk.cli.flags.input import InputFlags, Ocr, Paths, flag_or_saved
from wmk.cli.flags.output import MetricsFlags, ReportFlags
from wmk.cli.flags.scoring import ExecutionFlags, ScoringFlags
from wmk.cli.flags.watermark import Tenant, WatermarksFlags
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError
from wmk.core.files import refuse_overwriting, written_files
from wmk.detector import NO_GROUPS
from wmk.reports.wording.result_wording import counted


def detect(
    paths: Paths,
    *,
    marks: WatermarksFlags,
    tenant: Tenant = None,
    tenant_field: Annotated[
        str | None,
        flag(MARK, "Try only the key of the tenant that each record names here.", metavar="EXPR"),
    ] = None,
    inputs: InputFlags,
    scoring: ScoringFlags,
    running: ExecutionFlags,
    gating: GateFlags,
    reports: ReportFlags,
    monitoring: MetricsFlags,
    ocr: Ocr = False,
) -> None:
    """Look for watermarks in text, documents, logs and tables.

    wmk detect essay.docx --key-file wmk.key
    wmk detect calls.jsonl --expect watermarked --healthy healthy.jsonl
    wmk detect calls.jsonl --expect watermarked --fail-fast
    """
    selection = marks.selection(tenant)
    reports.refuse_conflicts(pool=running.pool, fail_fast=gating.fail_fast)
    if running.pool and monitoring.metrics is not None:
        raise WmkError("--pool gives its verdict only when the input ends; drop --metrics")
    saved = selection.config.detect
    inputs = inputs.with_saved(saved)
    settings = scoring.settings(
        saved,
        on_cluster=bool(running.ray),
        trace=reports.explain or (reports.format == "html" and not running.pool),
        with_spans=reports.format in ("statement", "html"),
        tenants="named" if tenant_field else "all",
    )
    examiner = scoring.examiner(selection, settings, inputs)
    gate = gating.gate(selection.config, settings)

    given_files = [path for path in (reports.sign, scoring.bayesian_params) if path]
    given_files += scoring.trust or ()
    own_files = [*selection.own_files, *given_files, *filter(None, [gating.baseline, gate.healthy])]
    refuse_overwriting(reports.output_path, [*paths, *examiner.setup.background_paths, *own_files])
    refuse_overwriting(gate.new_baseline, given_files, "--write-baseline")
    written = written_files(reports.output_path, gating.baseline, gate.new_baseline)
    read_options = replace(
        inputs.read_options([*given_files, *written]),
        group_by=flag_or_saved(gating.group_by, saved.group_by),
        ocr=ocr,
        tenant_field=tenant_field or None,
    )
    with monitoring.counting("detect", examiner.setup) as count:
        run = reports.scan(examiner, paths, gate, read_options, running.execution(), count)
    summary = run.summary
    if run.save_baseline():
        tell(f"Wrote {counted(len(summary.known), 'known breach')} to {gate.new_baseline}.")
    elif gate.new_baseline:
        tell(f"wmk: {gate.new_baseline} was not written, since the run had errors")
    if summary.lacks_groups and not gate.is_set:  # a gate gives it as its reason
        raise WmkError(NO_GROUPS)
    raise typer.Exit(summary.exit_status)
