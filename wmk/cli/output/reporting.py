"""Chooses the report of `wmk detect`, feeds it, and says on stderr what it cannot."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TextIO

from wmk.cli.output.streams import is_also_stderr, tell
from wmk.core.errors import WmkError
from wmk.detector.gate.summary import Summary
from wmk.detector.scan.job import LISTED_ERRORS, Scanned
from wmk.reports.base import Report, RunDescription
from wmk.reports.registry import report_class
from wmk.reports.wording import result_wording, summary_wording

Format = Literal["text", "json", "jsonl", "csv", "sarif", "junit", "html", "statement"]


def checked_format(asked: Format | None, *, sign: bool, **flags: object) -> Format:
    """`flags` are those that only some formats obey."""
    chosen = asked or ("json" if sign else "text")
    if sign and chosen not in ("json", "statement"):
        raise WmkError("--sign makes a JSON report or a statement; drop --format")
    if flags["explain"] and chosen not in ("text", "html"):
        raise WmkError(
            "--explain shows evidence only with --format text or html, since it helps a forger"
        )
    if flags["columns"] and (sign or chosen not in ("csv", "jsonl", "json")):
        raise WmkError("--columns picks the fields of --format csv, jsonl or json, unsigned")
    if flags["quiet"] and (sign or chosen in ("html", "statement")):
        raise WmkError("a page or a signed report covers every document; drop --quiet")
    if flags["operator"] and not (sign or chosen == "statement"):
        raise WmkError("--operator is recorded only with --sign or --format statement")
    if flags["pool"] and chosen == "statement":
        raise WmkError("a statement is about single documents; drop --pool")
    return chosen


def report_for(chosen: Format, run: RunDescription, sign: Path | None) -> Report[Any]:
    if not sign:
        return report_class(chosen)(run)
    from wmk.reports.signing.report import SignedReport
    from wmk.reports.signing.signature import Signer
    from wmk.reports.statement.report import Statement

    return (Statement if chosen == "statement" else SignedReport)(run, Signer(sign))


def wants_colour(chosen: Format, output_path: Path | None) -> bool:
    if chosen != "text" or (output_path and str(output_path) != "-"):
        return False
    from wmk.reports.terminal.console import PlainConsole

    return bool(PlainConsole(sys.stdout).color_system)


def write_report(
    report: Report[Any],
    batches: Iterable[Scanned[Any]],
    summary: Summary,
    out: TextIO,
    advance: Callable[[int], None],
) -> None:
    for scanned in batches:
        for result in scanned.errors[: max(LISTED_ERRORS - summary.verdicts["error"], 0)]:
            tell(f"wmk: {result_wording.place(result)}: {result.error}")
        summary.merge(scanned.summary)
        if scanned.piece is not None:
            report.write(scanned.piece, out)
        if scanned.stalled:
            report.catch_up(out)
        out.flush()
        advance(scanned.size)
    report.close(summary, out)
    out.flush()


def conclude(summary: Summary, *, shown: bool) -> None:
    """`shown` says that stdout has the summary in words."""
    lines = [] if shown else summary_wording.passed_over_lines(summary.passed_over)
    if not summary.documents:
        left_out = "".join(
            f" {line}" for line in summary_wording.passed_over_lines(summary.passed_over)
        )
        raise WmkError(
            "found no document to scan; check the paths, .gitignore, --include, --exclude and "
            f"--where.{left_out}"
        )
    if (unlisted := summary.verdicts["error"] - LISTED_ERRORS) > 0:
        tell(f"wmk: {unlisted:,} more errors are in the report")
    if not (shown and is_also_stderr(sys.stdout)):
        lines += summary_wording.assumption_lines(summary) + summary_wording.warning_lines(summary)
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
    for line in lines:
        tell(line)
