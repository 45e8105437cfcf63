"""A trace in plain words, for the terminal and the page alike."""

from wmk.reports.wording.result_wording import counted, place
from wmk.tracing.changes import Change
from wmk.tracing.result import Match, Record

_HEADLINES = {"copy": "Copy found", "edited": "Edited copy found", "similar": "No copy found"}
_CHANGES = {"inserted": "Put in", "deleted": "Taken out", "replaced": "Replaced"}


def headline(record: Record) -> str:
    if record.error:
        return "Could not be read"
    closest = next((match for match in record.matches if match.kind != "similar"), None)
    if closest and closest.equal_matches > 1:
        return f"{closest.equal_matches:,} records match equally"
    is_partial = closest and closest.other_words
    found = _HEADLINES[closest.kind if closest else "similar"]
    return found + (", among other text" if is_partial else "")


def similarity(match: Match) -> str:
    """Only a whole copy rounds to 1."""
    return f"{match.similarity if match.similarity == 1 else min(match.similarity, 0.99):.2f}"


def match_place(match: Match) -> str:
    group = "" if match.group is None else f", group {match.group}"
    equals = f", one of {match.equal_matches:,} equals" if match.equal_matches > 1 else ""
    return f"{place(match)}{group}{equals}"


def notes(record: Record) -> list[str]:
    if not record.in_prompt_of:
        return list(record.notes)
    return [*record.notes, f"The first prompt with these words is at {place(record.in_prompt_of)}."]


def change_label(change: Change) -> str:
    moved = " (most of these words stand elsewhere in the other text)" if change.moved else ""
    return _CHANGES[change.kind] + moved


def searched_line(records: int) -> str:
    return f"Searched {counted(records, 'logged text')}."
