"""A probe as a table, with a row as soon as each way is done, and a conclusion."""

import textwrap
from collections.abc import Sequence

from wmk.deployment.probe.judging import WayResult, failing
from wmk.detector import Tried
from wmk.reports.wording.result_wording import p_value

_OUTCOMES = {
    "marked": "marked",
    "partly_marked": "partly marked",
    "not_marked": "no mark found",
    "refused": "refused",
    "inconclusive": "cannot tell",
}
_ROW = "{:<22}{:<15}{:<10}{:>7}  {:<10}{}"
HEADER = _ROW.format("Way", "Result", "Replies", "Tokens", "p-value", "Watermark")
_WIDTH = 88


def row_lines(result: WayResult) -> list[str]:
    numbers: Sequence[object] = ("", "", "", "")
    if result.replies:
        found = f"{result.detected_alone} of {result.replies}"
        numbers = (found, result.scored_tokens, p_value(result.log10_p), result.watermark or "")
    lines = [_ROW.format(result.way, _OUTCOMES[result.outcome], *numbers).rstrip()]
    for note in result.notes:
        lines += textwrap.wrap(note, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    return lines


def conclusion_lines(
    results: Sequence[WayResult], tried: Sequence[Tried], assumed: Sequence[object], *, strict: bool
) -> list[str]:
    status, causes = failing(results, strict=strict)
    if status == 1:
        sentences = [f"Failed: the mark is missing from replies to: {_names(causes)}."]
    elif status == 2:
        sentences = [f"Cannot tell whether these are marked: {_names(causes)}."]
    elif strict:
        sentences = ["Passed: every way came back marked, or was refused."]
    else:
        sentences = ["Passed: ordinary sampled requests came back marked."]
        if gaps := failing(results, strict=True)[1]:
            sentences.append(f"With --strict it would not pass, because of: {_names(gaps)}.")
    if status and not any(result.watermark for result in results):
        marks = "; ".join(f"{t.name} ({t.scheme}, with the tokenizer {t.tokenizer})" for t in tried)
        sentences += [
            f"Tried: {marks}.",
            "A server with another key, scheme or tokenizer looks exactly like one with no mark. "
            "So may one that is greedy, or samples at a very low temperature.",
            *map(str, assumed),
        ]
    return [
        line
        for sentence in sentences
        for line in textwrap.wrap(sentence, _WIDTH, break_on_hyphens=False, break_long_words=False)
    ]


def _names(results: Sequence[WayResult]) -> str:
    return ", ".join(result.way for result in results)
