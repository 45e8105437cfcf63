"""The plain extraction of HTML and XML: every text node, and any prose in the rest."""

import re
from collections.abc import Mapping, Set
from typing import Any

from lxml import etree

from wmk.inputs.containers import markdown
from wmk.inputs.containers.html.blocks import BLOCKS
from wmk.inputs.containers.plain import Piece, prose_in
from wmk.inputs.containers.unreadable import damaged
from wmk.inputs.document import Outside

# By their local names, so these serve Word, slides, spreadsheets and OpenDocument alike.
_XML_PARAGRAPHS = {"p", "h", "si", "is", "text"}
_NOT_TEXT = {"script", "style", "instrText", "delInstrText", "delText", "binary-data"}
_SPACES = {"br": "\n", "line-break": "\n", "tab": " ", "s": " ", "td": " ", "th": " "}
_OUTSIDE: dict[str, Outside] = {
    **dict.fromkeys(("hdr", "ftr", "header", "footer"), "header"),
    **dict.fromkeys(("comments", "annotation", "cmLst"), "comment"),
    **dict.fromkeys(("del", "deletion", "moveFrom"), "deleted"),
    **dict.fromkeys(("script", "style", "instrText"), "hidden"),
}
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-cA-CeEfF][0-9a-fA-F]{3})|(.))")


def in_html(html: str) -> list[Piece]:
    parser: Any = etree.HTMLParser(target=_Nodes(BLOCKS), huge_tree=True)  # type: ignore
    parser.feed(markdown.without_controls(html) + " ")
    pieces: list[Piece] = parser.close()
    return pieces


def in_xml(xml: bytes) -> list[Piece]:
    target: Any = _Nodes(_XML_PARAGRAPHS)
    parser = etree.XMLParser(target=target, resolve_entities=False, huge_tree=True)
    try:
        pieces: Any = etree.fromstring(xml, parser) if xml.strip() else []
    except etree.XMLSyntaxError as error:
        raise damaged(error) from None
    return list(pieces)


class _Nodes:
    """A target for lxml's parsers. The nodes of one paragraph are joined."""

    def __init__(self, paragraphs: Set[str]) -> None:
        self._paragraphs = paragraphs
        self._open: list[tuple[bool, Outside | None]] = [(False, None)]  # in a paragraph? where?
        self._words: list[str] = []
        self._kind: Outside | None = None  # of the paragraph's first words
        self._code: list[str] = []
        self._pieces: list[Piece] = []
        self._apart: list[Piece] = []  # kept for the end, where they part no paragraphs

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name = tag.rpartition("}")[2]
        self._end_node(name)
        if self._words and name in _SPACES:
            self._words.append(_SPACES[name])
        in_paragraph, outside = self._open[-1]
        in_paragraph = (in_paragraph or name in self._paragraphs) and name not in _NOT_TEXT
        self._open.append((in_paragraph, _OUTSIDE.get(name, outside)))
        for key, value in attributes.items():
            if key != "srcdoc" and not value.startswith("data:"):  # those are members
                self.comment(value)

    def data(self, text: str) -> None:
        in_paragraph, outside = self._open[-1]
        if not in_paragraph:
            self._code.append(text)
        elif self._words or text.strip():
            self._kind = self._kind if self._words else outside
            self._words.append(_WHITE_SPACE.sub(" ", text))

    def comment(self, text: str) -> None:
        self._apart += prose_in(_unescaped(text), "hidden")

    def end(self, tag: str) -> None:
        self._end_node(tag.rpartition("}")[2])
        self._open.pop()

    def close(self) -> list[Piece]:
        self._end_node("p")
        return self._pieces + self._apart

    def _end_node(self, name: str) -> None:
        if self._code:
            self._apart += prose_in(_unescaped("".join(self._code)), self._open[-1][1])
            self._code = []
        if self._words and name in self._paragraphs:
            self._pieces.append(Piece("".join(self._words).strip() + "\n\n", self._kind))
            self._words = []


def _unescaped(code: str) -> str:
    """Pages keep whole answers in scripts, as JSON, and often as JSON within JSON."""

    def character(escape: re.Match[str]) -> str:
        number, letter = escape.groups()
        return (
            chr(int(number, 16)) if number else {"n": "\n", "r": "", "t": " "}.get(letter, letter)
        )

    return _ESCAPE.sub(character, code) if "\\" in code else code
