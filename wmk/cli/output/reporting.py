"""Feeds the report of a scan, and says on stderr what it cannot."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, TextIO

from wmk.cli.output.streams import is_also_stderr, tell
from wmk.core.errors import WmkError
from wmk.detector import LISTED_ERRORS, Kind, Run, Summary, Watch
from wmk.reports.base import Report
from wmk.reports.conclusion.other_evidence import answer_sentence
from wmk.reports.wording import result_wording, summary_wording


def write_report(
    report: Report[Any],
    run: Run[Any],
    out: TextIO,
    advance: Callable[[int], None],
    count: Callable[[Mapping[Kind, int], Watch | None], None],
) -> None:
    listed = alarms = 0
    watch = run.summary.watch
    with closing(iter(run)) as batches:
        for scanned in batches:
            count(scanned.kinds, watch)
            for result in scanned.errors[: LISTED_ERRORS - listed]:
                unanswered = (answer_sentence(a) for a in result.detectors if a.error)
                tell(f"wmk: {result_wording.place(result)}: {result.error or ' '.join(unanswered)}")
                listed += 1
            if watch and scanned.stalled:  # a followed log may never reach its summary
                for alarm in watch.alarms[alarms:]:
                    tell(f"wmk: alarm: {alarm}")
                alarms = len(watch.alarms)
            if scanned.piece is not None:
                report.write(scanned.piece, out)
            if scanned.stalled:
                report.catch_up(out)
            out.flush()
            advance(scanned.size)
    report.close(run.summary, out)
    out.flush()


def refuse_empty(summary: Summary) -> None:
    if summary.is_empty and summary.also_scanned:
        raise WmkError(
            "found no answer, only prompts or other strings in which nothing was detected; to get "
            "a result for each, name their field with --field"
        )
    if summary.is_empty:
        left_out = "".join(
            f" {line}" for line in summary_wording.passed_over_lines(summary.passed_over)
        )
        raise WmkError(
            "found no document to scan; check the paths, .gitignore, --include, --exclude and "
            f"--where.{left_out}"
        )


def conclude(summary: Summary, *, shown: bool) -> None:
    """`shown` says that stdout has the summary in words."""
    lines = [] if shown else summary_wording.passed_over_lines(summary.passed_over)
    causes = (cause for _, cause in summary.passed_over.causes.values() if cause)
    if for_pictures := next((cause for cause in causes if cause.code == "needs_ocr"), None):
        tell(f"wmk: some pictures were not read; {for_pictures.remedy}")
    refuse_empty(summary)
    if (unlisted := summary.errors - LISTED_ERRORS) > 0:
        tell(f"wmk: {unlisted:,} more errors are in the report")
    if not (shown and is_also_stderr(sys.stdout)):
        lines += map(str, summary.assumptions())
        lines += (f"Warning: {warning}" for warning in summary.warnings())
    if not shown and (summary.gate.is_set or summary.grouped):
        lines = summary_wording.count_lines(summary) + summary_wording.group_lines(summary) + lines
        if summary.gate.is_set:
            lines.append(summary_wording.gate_line(summary))
    no_mark_at_all = summary.verdicts["not_detected"] and not summary.verdicts["detected"]
    if summary.gate.expect == "watermarked" and summary.failures() and no_mark_at_all:
        lines.append(
            "No mark was found at all. If the key is right, a setting may be wrong: "
            "wmk diagnose searches for the settings."
        )
    tell(*lines)
