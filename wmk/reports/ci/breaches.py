"""What a CI system is told of a document that breaks the gate, and of a whole run."""

from collections.abc import Sequence

from wmk.detector import Breach, Summary
from wmk.reports.base import RunDescription
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_line
from wmk.reports.wording import result_wording, summary_wording


def breach_message(breaches: Sequence[Breach], conclusion: Conclusion) -> str:
    result = conclusion.result
    evidence = f"p-value {result_wording.p_value(result.log10_p)}"
    verdict = " ".join([f"{conclusion.heading} ({evidence}).", *conclusion.found, conclusion.shows])
    tried = "; ".join(result_wording.tried_lines(result.tried))
    said: dict[Breach, str] = {
        "watermark-found": verdict,
        "watermark-missing": f"{verdict} Tried {tried}.",
        "label": " ".join(sentences for _, sentences in conclusion.other_evidence),
        "repetition": f"{result_wording.repetition_sentence(result.repetition)}.",
    }
    return inert_line(" ".join([*(said[breach] for breach in breaches), *limit_lines(conclusion)]))


def limit_lines(conclusion: Conclusion) -> list[str]:
    """The standing limits are given once, among the `run_lines`."""
    return [inert_line(own.for_operator) for own in conclusion.limits if not own.is_standing]


def run_lines(summary: Summary, run: RunDescription) -> list[tuple[str, bool]]:
    """Each with whether it holds for any run."""
    limits = BatchConclusion.of(summary, run).limits
    return [
        *((line, False) for line in summary_wording.passed_over_lines(summary.passed_over)),
        *((inert_line(own.for_operator), own.is_standing) for own in limits),
    ]
