"""Traces in each format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TextIO

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wmk.inputs.options import ReadOptions
from wmk.reports.escaping import inert_line, to_json, to_json_lines
from wmk.reports.signing.signature import Signer, provenance
from wmk.reports.templates import render
from wmk.reports.terminal.console import PlainConsole
from wmk.reports.tracing.account import Account, Entry, Piece, account
from wmk.reports.wording.result_wording import counted
from wmk.reports.wording.summary_wording import passed_over_lines
from wmk.tracing.result import Traced
from wmk.tracing.search import Searched

_PAGE = "tracing/page.html"  # a statement is the page with `made`
_LISTED_CHANGES, _QUOTED_CHARACTERS = 20, 180
_COLOURS = {"del": "bold red", "ins": "bold green"}


@dataclass(frozen=True)
class TraceReport:
    traces: Sequence[Traced]
    searched: Searched
    logs: Sequence[str]
    read_options: ReadOptions
    operator: str | None
    signer: Signer | None

    def write(self, chosen: str, out: TextIO) -> None:
        if chosen == "text":
            console = PlainConsole(out)
            out.writelines(_for_terminal(console, account(one)) for one in self.traces)
            console.print("\n".join(map(inert_line, self._searched())), soft_wrap=True)
        elif chosen == "html":
            accounts = map(account, self.traces)
            out.write(render(_PAGE, accounts=accounts, searched=self._searched(), made=None))
        elif chosen == "statement":
            out.write(self._statement())
        elif chosen == "jsonl":
            out.write(to_json_lines([one.record for one in self.traces]))
        else:
            out.write(self._json())

    def _searched(self) -> list[str]:
        options = self.read_options
        chosen_by = {"field": options.field, "where": options.where}
        chosen_by |= {"include": " ".join(options.include), "exclude": " ".join(options.exclude)}
        return [
            f"Searched {counted(self.searched.records, 'logged text')} in {', '.join(self.logs)}.",
            *(f"They were chosen by --{flag} {own}" for flag, own in chosen_by.items() if own),
            *passed_over_lines(self.searched.passed_over),
        ]

    def _json(self) -> str:
        records = [one.record for one in self.traces]
        summary = {
            "suspects": len(records),
            "searched": self.searched.records,
            "errors": self.searched.errors + sum(bool(record.error) for record in records),
            "passed_over": dict(self.searched.passed_over.counts),
        }
        listed = ",\n".join(map(to_json, records))
        plain = f'{{"results": [\n{listed}\n], "summary": {to_json(summary)}}}\n'
        if not self.signer:
            return plain
        made = provenance(self.operator, self.searched.digests) | {"searched": self._searched()}
        signed = self.signer.signed(json.loads(plain) | {"provenance": made})
        return json.dumps(signed, indent=1) + "\n"

    def _statement(self) -> str:
        accounts = [account(one, to_hand_over=True) for one in self.traces]
        results: list[dict[str, Any]] = []
        for one, own in zip(self.traces, accounts, strict=True):
            records = [entry.record for entry in (*own.records, *own.stretches) if entry.record]
            found = {"finding": one.record.finding, "sha256": own.sha256, "records": records}
            results.append({"source": one.record.source} | found)
        # The other files in a folder of logs may be named for other people.
        cited = {own["source"] for result in results for own in (result, *result["records"])}
        holders = {str(path) for source in cited for path in PurePath(source).parents}
        named = {*cited, *holders, *self.logs}
        files = {name: digest for name, digest in self.searched.digests.items() if name in named}
        made = provenance(self.operator, files)
        page = render(
            _PAGE, accounts=accounts, searched=self._searched(), made=made, signed=bool(self.signer)
        )
        body = json.loads(to_json({"results": results, "provenance": made}))
        return self.signer.sealed(page, body) if self.signer else page


def _for_terminal(console: PlainConsole, told: Account) -> str:
    """Changed words are in brackets, which need no colour."""
    with console.capture() as captured:
        headline = Text.assemble((told.headline, "bold"), f": {told.place}")
        console.print(headline, soft_wrap=True)
        for entry in told.records:
            _show(console, entry)
        if told.coverage:
            console.print(told.coverage)
        for entry in told.stretches:
            _show(console, entry)
        for note in told.notes:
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
