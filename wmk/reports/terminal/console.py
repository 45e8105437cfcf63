"""A terminal that takes every string literally."""

import os
from typing import Literal, TextIO

from rich.console import Console
from rich.text import Text

from wmk.inputs.document import Document
from wmk.reports.escaping import inert_line
from wmk.reports.wording.result_wording import lines_phrase, repetition_sentence
from wmk.scoring.repetition.tracker import Repetition

_QUOTED = 200
_WIDEST = 100


class PlainConsole(Console):
    def __init__(self, file: TextIO) -> None:
        # rich's own NO_COLOR keeps bold and dim, which a log would still have to strip.
        colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
        super().__init__(
            file=file, markup=False, emoji=False, highlight=False, color_system=colours
        )
        self.width = min(self.width, _WIDEST) if self.is_terminal else _WIDEST

    def paragraph(self, text: Text | str) -> None:
        """It is wrapped only for a person, so that a log can be searched for a phrase."""
        self.print(text, soft_wrap=not self.is_terminal)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a failed gate


def repetition_text(document: Document, found: Repetition) -> Text:
    if not found.hit:
        return Text("none")
    start, end, text = found.start, found.end, document.text or ""
    if start is None or end is None:
        return Text(f"{repetition_sentence(found)}, from token {found.start_index:,}")
    where = lines_phrase(text, start, end) + ("" if document.whole_file else " of its text")
    words = " ".join(text[start : min(end, start + _QUOTED)].split())
    quote = f'"{inert_line(words)}{"..." if end - start > _QUOTED else ""}"'
    return Text.assemble(f"{repetition_sentence(found)}, on {where}:\n", (quote, "italic"))
