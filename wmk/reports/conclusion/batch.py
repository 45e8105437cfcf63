"""The conclusion of several documents, from their summary, and what was left unread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wmk.detector import Summary
from wmk.inputs.passed_over import PassedOver, Reason
from wmk.reports.base import RunDescription
from wmk.reports.conclusion import limits
from wmk.reports.conclusion.limits import Limit
from wmk.reports.wording.result_wording import counted, is_very_strong
from wmk.reports.wording.summary_wording import MAY_BE_DOCUMENTS, PASSED_OVER


@dataclass(frozen=True)
class BatchConclusion:
    heading: str
    limits: Sequence[Limit]
    of_run: Sequence[Limit]  # those of `limits` that no document's own conclusion has
    unread_parts: Mapping[str, Sequence[str]]  # by source

    @classmethod
    def of(cls, summary: Summary, run: RunDescription) -> "BatchConclusion":
        passed_over = summary.passed_over
        of_run = list(limits.of_run(summary, run))
        # A key can be unlucky with shared wording, but not enough to give very strong evidence.
        is_shared = any(limit.code == "shared_text" for limit in of_run)
        may_be_shared = is_shared and not is_very_strong(summary.weakest)
        noun = "result" if summary.counts["pools"] else "text"
        clauses = _of_watermarks(summary, run, noun, may_be_shared)
        files = sum(passed_over.counts[why] for why in MAY_BE_DOCUMENTS) - len(passed_over.parts)
        unread, total = summary.verdicts["error"] + files, summary.documents + files
        if unread and summary.verdicts["detected"]:
            clauses.insert(1, f"{unread:,} more could not be checked")
        elif unread:
            clauses.insert(0, f"{unread:,} of these {total:,} could not be checked")
        if summary.documents and not clauses:
            these = f"these {total:,} {noun}s" if total > 1 else f"this {noun}"
            clauses = [f"no watermark was found in {these}"]
        if passed_over.parts or passed_over.files.get("pictures"):
            clauses.append("some pages or pictures could not be read")
        others = {
            "a label was found in {}": summary.counts["labelled"],
            "another detector reports a watermark in {}": summary.answers["detected"],
            "asking another detector failed for {}": summary.answers["error"],
        }
        clauses += (said.format(counted(n, "text")) for said, n in others.items() if n)
        heading = "; ".join(clauses) or "there was nothing to check"
        own = [*limits.of_documents(summary, run), *of_run]
        parts = _by_holder(unread_files(passed_over))
        return cls(heading[0].upper() + heading[1:], own, of_run, parts)


def _of_watermarks(
    summary: Summary, run: RunDescription, noun: str, may_be_shared: bool
) -> list[str]:
    verdicts = summary.verdicts
    checked = summary.documents - verdicts["error"]
    texts = counted(checked, noun)
    if checked and not run.setup.hypotheses:
        return [f"{texts} could be read, but there was no key to try"]
    found = "a watermark was found in {}"
    if may_be_shared:
        found = "the watermark matches {}, perhaps by their shared wording"
    though = "" if verdicts["detected"] else ", though none was found"
    counts = {
        found: verdicts["detected"],
        "the check cannot tell for {}": verdicts["inconclusive"],
        "a watermark cannot be ruled out in {}" + though: summary.counts["low_power"],
    }
    return [said.format(f"{n:,} of {texts}") for said, n in counts.items() if n]


def unread_files(passed_over: PassedOver) -> list[tuple[str, str]]:
    """The whole files, and the parts of a document, that could not be read: each name, and why."""
    return [
        (name, cause.for_client if cause else _left_out(reason))
        for name, (reason, cause) in passed_over.causes.items()
        if reason in MAY_BE_DOCUMENTS
    ]


def _left_out(reason: Reason) -> str:
    return f"it is among those that are passed over ({PASSED_OVER[reason]})"


def _by_holder(unread: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Each under every file that holds it, by its name there: a scanned page under its PDF."""
    parts = defaultdict(list)
    for name, why in unread:
        for slash in re.finditer("/", name):
            parts[name[: slash.start()]].append(f"{name[slash.end() :]} ({why})")
    return dict(parts)
