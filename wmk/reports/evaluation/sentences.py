"""What an evaluation found, in words. Each is said only if it applies, and is inert."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wmk.evaluation.cost import FEWEST_PROMPTS, MOST_REPLIES
from wmk.evaluation.edits import SPLICED
from wmk.evaluation.figures import Cost, Difference, Evaluation
from wmk.reports.escaping import inert_line
from wmk.reports.wording.summary_wording import PASSED_OVER

CODE_OF_PRACTICE_TOKENS = 200
_LEFT_OUT = {
    **{str(reason): label for reason, label in PASSED_OVER.items()},
    "not_answers": "reasoning, tool calls and history, since only answers need be marked",
    "too_short": "texts with nothing to score",
    "copies": "copies of an earlier text, which the rates count once",
}


def percent(share: float, digits: int = 0) -> str:
    """With as many more digits as keep it from reading as all or none."""
    while digits < 6 and abs(share) not in (0, 1) and abs(round(share, digits + 2)) in (0, 1):
        digits += 1
    return f"{share + 0.0:.{digits}%}"


def area(auc: float) -> str:
    return f"{auc if auc == 1 else min(auc, 0.9999):.4f}"


class Measure(NamedTuple):
    label: str
    show: Callable[[float], str]
    lower: str  # what marked replies do, if the measure is lower for them
    higher: str


_MEASURES = {
    "distinct": Measure(
        "distinct replies", percent, "repeat each other more often", "repeat each other less often"
    ),
    "overlap": Measure("overlap", percent, "share less wording", "share more wording"),
    "length": Measure("length in tokens", "{:,.1f}".format, "are shorter", "are longer"),
    "repetition": Measure(
        "loop or hit the limit", percent, "end by themselves more often", "run on more often"
    ),
    "perplexity": Measure(
        "perplexity", "{:,.2f}".format, "surprise the model less", "surprise the model more"
    ),
}
_LOOPS = Measure("loops", percent, "loop less often", "loop more often")


def differences(cost: Cost | None) -> list[tuple[Measure, Difference]]:
    measures = _MEASURES if cost and cost.counts_limit else _MEASURES | {"repetition": _LOOPS}
    return [(words, own) for name, words in measures.items() if (own := getattr(cost, name, None))]


def title(evaluation: Evaluation) -> str:
    name, scheme = evaluation.watermark, evaluation.scheme
    return inert_line(name if name == scheme else f"{name} ({scheme})")


def cost_findings(cost: Cost | None) -> list[str]:
    measured = differences(cost)
    lines = [
        f"A real difference: marked replies {words.lower if both.difference < 0 else words.higher} "
        f"({words.label}: {words.show(both.marked)} against {words.show(both.control)})."
        for words, both in measured
        if both.real
    ]
    if alike := [words.label for words, both in measured if both.low is not None and not both.real]:
        lines.append(
            f"No difference beyond chance in: {', '.join(alike)}. A small or rare one may have "
            "been missed."
        )
    if few := [words.label for words, both in measured if both.low is None]:
        lines.append(
            f"Fewer than {FEWEST_PROMPTS} prompts cannot tell a difference from chance in: "
            f"{', '.join(few)}."
        )
    if cost and not cost.distinct:
        lines.append(
            "Variety was not measured, since no prompt has two replies on both sides. "
            "wmk generate --samples makes several."
        )
    if cost and not cost.counts_limit:
        lines.append("Hitting the limit was not measured, since not every reply says why it ended.")
    return lines


def findings(evaluation: Evaluation) -> list[str]:
    lines = cost_findings(evaluation.cost)
    if evaluation.auc is not None:
        line = f"The AUC under {evaluation.score} is {area(evaluation.auc)} for whole texts"
        if evaluation.roc_auc is not None:
            line += f", and {area(evaluation.roc_auc)} for the first {evaluation.roc_tokens} tokens"
        lines.append(f"{line}.")
    lengths = {found.tokens for found in evaluation.by_length}
    if lengths and CODE_OF_PRACTICE_TOKENS not in lengths:
        lines.append(f"No marked text has {CODE_OF_PRACTICE_TOKENS} tokens, so no row is for that.")
    if any(e.edit == SPLICED and e.detected.low > evaluation.alpha for e in evaluation.after_edits):
        lines.append(
            "Texts that were spliced from marked ones, with no key, were detected too. So a "
            "detection does not show that the model wrote a text as it stands."
        )
    if evaluation.worst_other_key is None:
        return [
            *lines,
            "No unmarked text was given, so false alarms were not measured.",
        ]
    return [
        *lines,
        f"{evaluation.shared_contexts:.1%} of contexts recur across the unmarked texts. The worst "
        f"of the other keys tried flagged {evaluation.worst_other_key.rate:.2%} at this alpha.",
    ]


def limits(evaluation: Evaluation) -> list[str]:
    """What was not read, and what was assumed."""
    lines = [
        f"Records were read with --{name.replace('_', '-')} {value}"
        for name, value in evaluation.flags.items()
    ]
    for source in evaluation.sources:
        if source.is_cut_short:
            lines.append(
                f"Only the first documents of the {source.role} text were read; --max-documents "
                "raises the limit."
            )
        lines += [
            f"Passed over in the {source.role} text, {_LEFT_OUT[reason]}: {count:,}."
            for reason, count in source.passed_over.items()
        ]
    if evaluation.cost and evaluation.cost.left_out:
        lines.append(
            "Replies left out of the cost, which takes as many of a prompt's from each side, and "
            f"at most {MOST_REPLIES}: {evaluation.cost.left_out:,}."
        )
    return list(map(inert_line, [*lines, *evaluation.assumptions]))


def warnings(evaluation: Evaluation) -> list[str]:
    return [inert_line(f"Warning: {warning}") for warning in evaluation.warnings]


def caveats(evaluations: Sequence[Evaluation]) -> list[str]:
    return [
        f"{title(own)}: {line}" if len(evaluations) > 1 else line
        for own in evaluations
        for line in (*limits(own), *warnings(own))
    ]
