"""A trace in a terminal: each suspect's matches, and each change beside the logged words."""

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wmk.reports.escaping import inert_line
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.tracing import wording
from wmk.reports.wording.result_wording import counted, place
from wmk.tracing.changes import Change
from wmk.tracing.result import Traced

_CONTEXT_CHARACTERS = 30
_LISTED_CHANGES = 20


def shown(console: PlainConsole, traced: Traced) -> str:
    with console.capture() as captured:
        _show(console, traced)
    return "".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines())  # rich pads


def _show(console: PlainConsole, traced: Traced) -> None:
    record = traced.record
    headline = Text.assemble((wording.headline(record), "bold"), f": {place(record)}")
    console.print(headline, soft_wrap=True)
    if record.error:
        console.print(inert_line(record.error))
    for match, logged in zip(record.matches, traced.logged, strict=True):
        row = f"  {match.kind:<7}  {wording.similarity(match)}  {wording.match_place(match)}"
        console.print(inert_line(row), soft_wrap=True)
        details: list[Text | Table] = [Text(inert_line(note)) for note in match.notes]
        for change in match.changes[:_LISTED_CHANGES]:
            details += [
                Text(wording.change_label(change) + ":"),
                _sides(change, logged, traced.text),
            ]
        if (more := len(match.changes) - _LISTED_CHANGES) > 0:
            details.append(Text(f"And {counted(more, 'more change')}; see --format html."))
        for detail in details:
            console.print(Padding.indent(detail, 4))
    for note in wording.notes(record):
        console.print(inert_line(note))
    console.print()


def _sides(change: Change, logged: str, suspect: str) -> Table:
    sides = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    sides.add_column(style="dim")
    sides.add_column(overflow="fold")
    sides.add_row("logged", _in_context(logged, change.logged_start, change.logged_end, "red"))
    sides.add_row("suspect", _in_context(suspect, change.start, change.end, "green"))
    return sides


def _in_context(text: str, start: int, end: int, colour: str) -> Text:
    """The changed words are in brackets, which need no colour."""
    first, last = max(start - _CONTEXT_CHARACTERS, 0), end + _CONTEXT_CHARACTERS
    before, changed, after = (
        inert_line(" ".join(f"|{part}|".split())[1:-1])
        for part in (text[first:start], text[start:end], text[end:last])
    )
    return Text.assemble(
        "..." + before.partition(" ")[2] if first and " " in before else before,
        (f"[{changed}]" if changed else "", f"bold {colour}"),
        after.rpartition(" ")[0] + "..." if last < len(text) and " " in after else after,
    )
