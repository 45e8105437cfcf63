"""Whether a text is worth trying to restore. Few of those that `prefiltered` lets through are."""

import re

from wmk.text.restoring import spacing, typography
from wmk.text.restoring.edits import is_worth_a_reading
from wmk.text.restoring.lost_markup import BULLETS

# The start of a line that is not as Markdown has it.
_ODD_LINE = re.compile(
    rf"""\n(?!\n)(?:
        (?P<unmarked>[A-Z][^\n.:]{{1,79}}+(?:
            (?<!\d):[ ]  # a label
            | (?<![,!"])(?=\n\n?[^\n]{{60}})  # a heading
        ))
        | (?P<drawn>[ \t]*+(?:[{BULLETS}>]|\d++\.(?:\t|[ ][ ])))  # as a list or a quote is shown
        | (?<!\n\n)[ ]{{0,3}}+(?P<adjacent>[^\s\d*`|#-])  # with no blank line before it
    )""",
    re.VERBOSE,
)
FEWEST_DASHES = 4
CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


def has_signs_of_handling(text: str, rare: str) -> bool:
    """`rare` has the text's characters beyond ASCII."""
    return (
        ("\n" in text and _has_odd_lines(text))
        or (len(rare) > 1 and _is_typeset(text, rare))
        or bool(spacing.doubled_spaces(text))
        or bool(spacing.tabs_for_spaces(text))
    )


def has_spaced_dashes(text: str) -> bool:
    return len(typography.spaced_dashes(text)) >= FEWEST_DASHES


def _has_odd_lines(text: str) -> bool:
    if text.rfind("\n\n", 0, -2) < 0 and text.count("\n") > 1:
        return True
    if len(odd := _ODD_LINE.findall(text)) < 2:
        return False
    unmarked, drawn, adjacent = (list(filter(None, each)) for each in zip(*odd, strict=True))
    if len(drawn) > 1 or sum(map(str.islower, adjacent)) > 2:
        return True
    return "**" not in text and (len(unmarked) > 1 or len(odd) > 2 * text.count("\n\n"))


def _is_typeset(text: str, rare: str) -> bool:
    if "\u2019" in rare or "\u201c" in rare:
        if not is_worth_a_reading(sum(map(rare.count, CURLY_QUOTES)), len(text)):
            return False
        return is_worth_a_reading(len(typography.curly_quotes(text)), len(text))
    return rare.count("\u2013") >= FEWEST_DASHES and has_spaced_dashes(text)
