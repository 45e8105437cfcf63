"""What a batch opens on: each document's name and finding, and each file that was not read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from wmk.detector import Result
from wmk.inputs.passed_over import PassedOver, Reason
from wmk.reports.wording.keyless_wording import asking_failed, is_reported
from wmk.reports.wording.result_wording import counted, place, strength
from wmk.reports.wording.summary_wording import PASSED_OVER

_ORDER = ("detected", "other_evidence", "error", "inconclusive", "not_detected")


@dataclass(frozen=True)
class Row:
    name: str
    finding: str
    verdict: str  # or else other_evidence, for a label or another detector's find


@dataclass(frozen=True)
class Overview:
    heading: str
    rows: Sequence[Row]  # the detections first, and then what could not be checked


def overview(
    found: Sequence[tuple[Result, str]], passed_over: PassedOver, *, templated: bool
) -> Overview | None:
    """`found` has each result with its heading. One document alone needs no overview."""
    sources = {result.source for result, _ in found}
    if len(found) == 1 and all(
        sources & set(map(str, PurePosixPath(name).parents)) for name in passed_over.causes
    ):
        return None
    rows = [Row(place(result), heading, _standing(result)) for result, heading in found]
    rows += [Row(name, f"Not checked: {why}", "error") for name, why in unread_files(passed_over)]
    rows.sort(key=lambda row: _ORDER.index(row.verdict))
    results = [result for result, _ in found]
    verdicts = [result.verdict for result in results] + ["error"] * (len(rows) - len(results))
    others = {
        "a label was found in": sum(bool(result.labels) for result in results),
        "another detector reports a watermark in": sum(map(is_reported, results)),
        "asking another detector failed for": sum(map(asking_failed, results)),
    }
    clauses = [f"{what} {counted(count, 'text')}" for what, count in others.items() if count]
    heading = _heading(verdicts, templated and any(map(may_be_the_template, results)))
    if "error" not in verdicts and all(result.reason == "no_key" for result in results):
        heading = f"{counted(len(results), 'text')} could be read, but there was no key to try"
    return Overview("; ".join([heading, *clauses]), _without_common_folder(rows))


def _standing(result: Result) -> str:
    has_other = result.verdict != "detected" and (result.labels or is_reported(result))
    return "other_evidence" if has_other else result.verdict


def may_be_the_template(result: Result) -> bool:
    """A key can be unlucky with shared wording, but not enough to give very strong evidence."""
    return result.verdict == "detected" and strength(result.log10_p or 0) != "very strong"


def _without_common_folder(rows: Sequence[Row]) -> list[Row]:
    """So that the names have room on a phone."""
    folders = {row.name[: row.name.rfind("/") + 1] for row in rows}
    outermost = min(folders, key=len, default="")
    if not all(folder.startswith(outermost) for folder in folders):
        return list(rows)
    return [replace(row, name=row.name.removeprefix(outermost)) for row in rows]


def unread_files(passed_over: PassedOver) -> list[tuple[str, str]]:
    """Each one's name, and why."""
    return [
        (name, (cause.for_layperson or cause.sentence) if cause else _left_out(reason))
        for name, (reason, cause) in passed_over.causes.items()
    ]


def _left_out(reason: Reason) -> str:
    return f"it is among those that are passed over ({PASSED_OVER[reason]})"


def _heading(verdicts: Sequence[str], templated: bool) -> str:
    detected, unread, open_ = map(verdicts.count, ("detected", "error", "inconclusive"))
    checked = counted(len(verdicts) - unread, "text")
    found = f"A watermark was found in {detected:,} of {checked}"
    if templated:
        found = f"The watermark matches {detected:,} of {checked}, perhaps by their shared wording"
    if detected and unread:
        return f"{found}, and {unread:,} more could not be checked"
    if unread:
        return f"{unread:,} of these {len(verdicts):,} could not be checked"
    if detected:
        return found
    if open_:
        return f"The check cannot tell for {open_:,} of {checked}"
    return f"No watermark was found in these {checked}"
