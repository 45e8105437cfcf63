"""A range of a document's text, for a reader who cannot count characters."""

import re
from bisect import bisect_right

from wmk.inputs.document import Document

_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")


class Places:
    def __init__(self, document: Document) -> None:
        self._text, self._pages = document.text or "", document.page_starts
        self._own = document.own_characters or {}
        self._paragraphs = [0, *(gap.end() for gap in _PARAGRAPH_BREAK.finditer(self._text))]

    def page_and_paragraph(self, start: int, end: int) -> tuple[int | None, int]:
        """Of its first visible character. Only a PDF has pages."""
        visible = end - len(self._text[start:end].lstrip())
        return bisect_right(self._pages, visible) or None, bisect_right(self._paragraphs, visible)

    def characters(self, start: int, end: int) -> str:
        """As the exhibit has them. Every quotation comes from here."""
        text = self._text[start:end]
        return "".join(map(self._own.get, range(start, end), text)) if self._own else text
