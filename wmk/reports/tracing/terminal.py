"""An account in a terminal. Changed words are in brackets, which need no colour."""

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wmk.reports.escaping import inert_line
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.tracing.account import Account, Entry, Piece
from wmk.reports.wording.result_wording import counted

_LISTED_CHANGES, _QUOTED_CHARACTERS = 20, 180
_COLOURS = {"del": "bold red", "ins": "bold green"}


def shown(console: PlainConsole, account: Account) -> str:
    with console.capture() as captured:
        headline = Text.assemble((account.headline, "bold"), f": {account.place}")
        console.print(headline, soft_wrap=True)
        for entry in account.records:
            _show(console, entry)
        if account.coverage:
            console.print(account.coverage)
        for entry in account.stretches:
            _show(console, entry)
        for note in account.notes:
            console.print(inert_line(note))
        console.print()
    return "".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines())  # rich pads


def _show(console: PlainConsole, entry: Entry) -> None:
    console.print(f"  {entry.title}", soft_wrap=True)
    quote = entry.quote[:_QUOTED_CHARACTERS] + "..." * (len(entry.quote) > _QUOTED_CHARACTERS)
    details: list[Text | Table] = [Text(quote, "dim")] if quote else []
    details += [Text(inert_line(sentence)) for sentence in entry.sentences]
    for difference in entry.differences[:_LISTED_CHANGES]:
        sides = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        sides.add_column(style="dim")
        sides.add_column(overflow="fold")
        for name, pieces in (("logged", difference.logged), ("suspect", difference.suspect)):
            if pieces:
                sides.add_row(name, _bracketed(pieces))
        details += [Text(f"{difference.label}:"), sides]
    if (more := len(entry.differences) - _LISTED_CHANGES) > 0:
        details.append(Text(f"And {counted(more, 'more change')}; see --format html."))
    for detail in details:
        console.print(Padding.indent(detail, 4))


def _bracketed(pieces: list[Piece]) -> Text:
    return Text.assemble(
        *(
            (f"[{text}]", _COLOURS[kind]) if text and kind in _COLOURS else text
            for kind, text in pieces
        )
    )
