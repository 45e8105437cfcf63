"""The conclusion of several documents, from their summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wmk.detector import Summary
from wmk.reports.base import RunDescription
from wmk.reports.conclusion import limits
from wmk.reports.conclusion.limits import Limit
from wmk.reports.conclusion.unread import by_holder, unread_files
from wmk.reports.wording.result_wording import counted, is_very_strong


@dataclass(frozen=True)
class BatchConclusion:
    heading: str
    limits: Sequence[Limit]
    of_run: Sequence[Limit]  # those of `limits` that no document's own conclusion has
    unread_parts: Mapping[str, Sequence[str]]  # by source

    @classmethod
    def of(
        cls, summary: Summary, run: RunDescription, unread: int | None = None
    ) -> "BatchConclusion":
        """`unread` files gave no document. By default, they are those that may hold text."""
        passed_over = summary.passed_over
        if unread is None:
            unread = passed_over.counts["unreadable_files"] - passed_over.parts
        of_run = list(limits.of_run(summary, run))
        # A key can be unlucky with shared wording, but not enough to give very strong evidence.
        is_shared = any(limit.code == "shared_text" for limit in of_run)
        clauses = _of_watermarks(summary, run, is_shared and not is_very_strong(summary.weakest))
        if unread := unread + summary.verdicts["error"]:
            total = summary.documents - summary.verdicts["error"] + unread
            clause = f"{unread:,} of these {total:,} could not be checked"
            clauses.insert(1 if summary.verdicts["detected"] else 0, clause)
        if summary.documents and not clauses:
            these = f"these {summary.documents:,} texts" if summary.documents > 1 else "this text"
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
        parts = by_holder(unread_files(passed_over))
        return cls(heading[0].upper() + heading[1:], own, of_run, parts)


def _of_watermarks(summary: Summary, run: RunDescription, may_be_shared: bool) -> list[str]:
    verdicts = summary.verdicts
    checked = summary.documents - verdicts["error"]
    texts = counted(checked, "text")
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
