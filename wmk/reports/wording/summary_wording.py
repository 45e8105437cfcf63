"""A run's summary in plain words. Every line is inert."""

from collections import Counter
from typing import Any

from wmk.detector import Summary, group_name
from wmk.inputs.passed_over import PassedOver, Reason
from wmk.reports.escaping import inert_line
from wmk.reports.wording.result_wording import counted

_LISTED_GROUPS = 50
PASSED_OVER: dict[Reason, str] = {
    "unreadable_files": "files that may hold text, which wmk cannot read",
    "binary_files": "binary files",
    "pictures": "pictures in documents, whose words were not read",
    "system_files": "lock files, .DS_Store and the like",
    "textless_sheets": "sheets with no text",
    "ignored": "ignored or excluded",
    "special_files": "links to folders, pipes and devices",
    "wmk_files": "configs, secrets and reports",
    "tool_calls": "tool calls with no text",
    "filtered_records": "records that --where left out",
    "other_records": "records with no model output",
    "short_records": "records of no known shape, too short to score alone",
}
# What is left out for any other reason is nobody's document, or was left out on request.
MAY_BE_DOCUMENTS: tuple[Reason, ...] = ("unreadable_files", "binary_files", "special_files")


def count_lines(summary: Summary) -> list[str]:
    gate, counts = summary.gate, summary.counts
    verdicts = _listed(summary.verdicts)
    lines = [f"{counted(summary.documents, 'document')}: {verdicts or 'nothing to scan'}."]
    if summary.parts.keys() - {"answer"}:
        only = " Only answers are judged." if gate.expect == "watermarked" else ""
        lines.append(f"By part: {_listed(summary.parts)}.{only}")
    if len(summary.watermarks) > 1:
        ranked = sorted(summary.watermarks.items(), key=lambda item: (-item[1], item[0]))
        lines.append(f"By watermark: {', '.join(f'{name} {n:,}' for name, n in ranked)}.")
    unjudged = ", and not judged" if gate.excuses_predictable else ""
    asides = {
        "Not judged, with too little to score": summary.too_short,
        "Failed calls, not judged": counts["failed_calls"],
        "Copies of a recent reply, not counted again": summary.watch and summary.watch.whole.copies,
        f"Too predictable to tell{unjudged}": counts["too_predictable"],
        "Not detected, but too short or too predictable to rule a mark out": counts["low_power"],
        "Tokens left out as background": counts["background_tokens"],
        "With a label": counts["labelled"],
        "With repetition": counts["repetition"],
        "With possible tampering": counts["tampering"],
        "With ordinary reformatting": counts["reformatting"],
        "Prompts and other strings also scanned, with nothing found": summary.also_scanned.total(),
        "Breaches that the baseline accepts": counts["accepted"],
    }
    lines += [f"{label}: {count:,}." for label, count in asides.items() if count]
    if summary.answers:
        lines.append(f"Other detectors' answers: {_listed(summary.answers)}.")
    if watch := summary.watch:
        lines.append(
            f"Of {watch.whole.counted:,} different replies that were judged, "
            f"{watch.whole.detected:,} are detected. In the reference, "
            f"{watch.whole.reference_rate:.0%} are."
        )
    if summary.tokenizers:
        lines.append(
            f"False alarms to expect by chance at alpha {gate.alpha:g}, if none were marked: "
            f"{float(f'{summary.expected_false_alarms:.3g}'):g}."
        )
    return list(map(inert_line, lines))


def _listed(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in ranked)


def shown_groups(summary: Summary) -> tuple[list[dict[str, Any]], int]:
    """In order of name; of too many, those with the lowest rates. And how many are left out."""
    rates = summary.group_rates()
    worst = sorted(rates, key=lambda group: group["rate"] or 0)[:_LISTED_GROUPS]
    kept = {group["group"] for group in worst}
    return [group for group in rates if group["group"] in kept], len(rates) - len(worst)


def group_lines(summary: Summary) -> list[str]:
    groups, left_out = shown_groups(summary)
    lines = []
    for group in groups:
        rate = f"none of {group['documents']:,} judged"
        if group["judged"]:
            rate = (
                f"{group['rate']:.1%} {summary.gate.rate_name} (95% interval "
                f"{group['low']:.1%} to {group['high']:.1%}), {group['judged']:,} of "
                f"{group['documents']:,} judged"
            )
        lines.append(inert_line(f"Group {group_name(group['group'])}: {rate}."))
    if left_out:
        more = counted(left_out, "group")
        lines.append(f"And {more} with rates no lower; --format json has them all.")
    return lines


def passed_over_lines(passed_over: PassedOver) -> list[str]:
    lines = []
    for reason, label in PASSED_OVER.items():
        if count := passed_over.counts[reason]:
            names = passed_over.files.get(reason, [])
            more = f", and {count - len(names):,} more" if len(names) < count else ""
            named = f" ({', '.join(names)}{more})" if names else ""
            lines.append(inert_line(f"Passed over, {label}: {count:,}{named}."))
    return lines


def other_passed_over_lines(passed_over: PassedOver) -> list[str]:
    """For a report that lists the `unread_files` one by one: what is left, such as records."""
    named = Counter(why for why, _ in passed_over.causes.values() if why in MAY_BE_DOCUMENTS)
    files = {why: names for why, names in passed_over.files.items() if why not in named}
    return passed_over_lines(PassedOver(passed_over.counts - named, files))


def plain_warnings(summary: Summary) -> list[str]:
    """They name no watermark and no flag."""
    return list(dict.fromkeys(filter(None, (note.for_layperson for note in summary.warnings()))))


def gate_line(summary: Summary) -> str:
    reasons = "; ".join(gate_reasons(summary))
    return f"Gate failed: {reasons}." if summary.exit_status else "Gate passed."


def gate_reasons(summary: Summary) -> list[str]:
    reasons = summary.failures()
    if errors := summary.verdicts["error"]:
        reasons.append(f"{counted(errors, 'document')} could not be read")
    if unanswered := summary.answers["error"]:
        reasons.append(f"{counted(unanswered, 'request')} to another detector failed")
    return list(map(inert_line, reasons))
