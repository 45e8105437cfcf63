"""What a way's replies show, and what all the ways together do."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from wmk.detector import Examiner, Result, has_low_power
from wmk.inputs.document import Document

Outcome = Literal["marked", "partly_marked", "not_marked", "refused", "inconclusive"]

# A miss counts only on this many scored tokens. That is more than one reply has by default, since
# a marked server too writes a predictable reply now and then.
_ENOUGH_TOKENS = 200
# A miss with a p-value below this is as likely a weak mark as none.
_FAINT = 0.01


class WayResult(msgspec.Struct, frozen=True):
    """The numbers are those of its replies as one text, but for `detected_alone`."""

    way: str
    ordinary: bool
    outcome: Outcome
    replies: int = 0
    detected_alone: int = 0
    scored_tokens: int = 0
    log10_p: float | None = None
    watermark: str | None = None
    notes: tuple[str, ...] = ()


def judge(examiner: Examiner, texts: Sequence[str]) -> tuple[Outcome, Result, int]:
    """The outcome, the pooled result that it rests on, and how many texts are detected alone."""
    documents = [Document(text) for text in texts]
    pooled = examiner.pooled(documents)
    missed = [f.document for f in examiner.findings(documents) if f.result.verdict != "detected"]
    detected = len(texts) - len(missed)
    # One marked reply can carry the pool, as where only a first choice or one replica is marked.
    if detected and missed and _is_clear_miss(examiner.pooled(missed)):
        return "partly_marked", pooled, detected
    if pooled.verdict == "detected":
        return "marked", pooled, detected
    is_unmarked = not detected and _is_clear_miss(pooled)
    return "not_marked" if is_unmarked else "inconclusive", pooled, detected


def could_rule_out(result: Result) -> bool:
    is_a_miss = result.verdict == "not_detected"
    return is_a_miss and result.scored_tokens >= _ENOUGH_TOKENS and not has_low_power(result)


def _is_clear_miss(result: Result) -> bool:
    return could_rule_out(result) and (result.p_value or 0) > _FAINT


def failing(results: Sequence[WayResult], *, strict: bool) -> tuple[int, list[WayResult]]:
    """The exit status, and the ways that caused it. A refused way lets no unmarked text out."""
    held = [result for result in results if result.ordinary or strict]
    if unmarked := [r for r in held if r.outcome in ("not_marked", "partly_marked")]:
        return 1, unmarked
    if unknown := [r for r in held if r.outcome == "inconclusive"]:
        return 2, unknown
    return 0, []
