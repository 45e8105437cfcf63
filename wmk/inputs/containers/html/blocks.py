"""HTML to paragraphs. No tree is built, and nothing is fetched."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lxml import etree

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.markdown import BOLD, CODE, ITALIC, Block, StyledRun
from wmk.inputs.document import Outside

_NOT_SHOWN = {"script", "style", "title", "svg", "select", "annotation", "xml"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {"p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "table", "tr", "hr"}
BLOCKS |= {"section", "article", "main", "figure", "figcaption", "details", "summary", "address"}
BLOCKS |= {"form", "fieldset", "center", "caption", "textarea", "body", *_HEADINGS}
_FURNITURE = {
    "nav",
    "header",
    "footer",
    "aside",
    "menu",
    "dialog",
    "button",
    "noscript",
    "template",
}
_FURNITURE_NAMES = {"navigation", "banner", "contentinfo", "complementary", "navbar", "sidebar"}
_FURNITURE_NAMES |= {"breadcrumb", "breadcrumbs", "cookie-banner", "sr-only", *_FURNITURE}
_MARKS = {"b": BOLD, "strong": BOLD, "i": ITALIC, "em": ITALIC, "code": CODE}
_WEIGHT = re.compile(r"font-weight: ?(?:(bold|[6-9]00)|normal|[1-5]00)")
_SPACES = re.compile(r"[ \t\n\xa0]{2,}|[\t\n]")
_AROUND_BREAKS = re.compile(r"[ \xa0]?\n[ \xa0]?")
_NOTE_LINK = ("#footnote-", "#endnote-", "#comment-")
_FRAME_SOURCES = {"iframe": "src", "frame": "src", "embed": "src", "object": "data", "a": "href"}
_FRAME_SOURCES |= {"img": "src"}
# As `word` has mammoth write them. It makes a <dl> of the comments, and of nothing else.
_OUTSIDE_IN_WORD: dict[str, Outside] = {"dl": "comment", "small": "hidden"}
_SHORTEST_PROSE = 160  # a paragraph of this many characters is kept wherever it stands
_DEEPEST_INDENT = 8


@dataclass
class _List:
    next_number: int | None  # None for bullets
    has_items: bool = False


@dataclass(frozen=True)
class _Context:
    """What an element passes down to all that is inside it."""

    marks: str = ""
    heading: int = 0
    shown: bool = True
    furniture: bool = False
    in_article: bool = False
    in_link: bool = False
    in_cell: bool = False
    verbatim: bool = False
    items: _List | None = None
    depth: int = 0
    outside: Outside | None = None


@dataclass
class Paragraphs:
    content: list[Block] = field(default_factory=list)
    everything: list[Block] = field(default_factory=list)  # with menus, footers and the like
    data_urls: list[str] = field(default_factory=list)  # of frames and links, not of pictures
    pictures: list[str] = field(default_factory=list)  # their data URLs
    inline_frames: list[str] = field(default_factory=list)  # their HTML


def paragraphs(html: str, *, from_word: bool = False) -> Paragraphs:
    check_tags(html.count("<"), limits.MAX_TAGS)
    parser: Any = etree.HTMLParser(target=_Collector(from_word), huge_tree=True)  # type: ignore
    parser.feed(markdown.without_controls(html.replace("\r\n", "\n").replace("\r", "\n")) + " ")
    found: Paragraphs = parser.close()
    return found


def check_tags(count: int, most: int) -> None:
    if count > most:
        raise WmkError(f"it has more than the limit of {most:,} tags; split it")


class _Collector:
    """A target for lxml's parser, which calls `start`, `data`, `end` and `close`."""

    def __init__(self, from_word: bool) -> None:
        self._from_word = from_word
        self._found = Paragraphs()
        self._open = [_Context()]
        self._runs: list[StyledRun] = []
        self._first = self._open[0]  # the context of the paragraph's first words
        self._characters = self._linked = self._cells = self._rows = 0
        self._marker, self._tight = "", False
        self._is_cell_empty = False
        self._interrupted: _List | None = None
        self._outside: Outside | None = None  # where the paragraph's last letter stands

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > limits.MAX_TAG_DEPTH:  # libxml2 searches the open tags at every tag
            raise WmkError(
                f"its tags nest past the limit of {limits.MAX_TAG_DEPTH:,}; save its text"
            )
        outer = self._open[-1]
        inner = _inside(outer, tag, attributes) if attributes or tag != "span" else outer
        if self._from_word and tag in _OUTSIDE_IN_WORD:
            inner = replace(inner, outside=outer.outside or _OUTSIDE_IN_WORD[tag])
        if tag in _FRAME_SOURCES:
            self._keep_embedded(tag, attributes)
        opens_cell = tag == "p" and self._is_cell_empty
        if _is_boundary(tag, outer, inner) and not opens_cell:
            self._end_paragraph()
        self._is_cell_empty |= tag in ("td", "th")
        if tag == "br":
            self._runs.append(("\n", ""))
        elif tag in ("td", "th") and self._characters:
            self._runs.append((" | ", ""))
            self._cells += 1
        elif tag == "table":
            self._rows = 0
        elif tag in ("ol", "ul"):
            inner = replace(inner, items=self._new_list(tag, attributes, outer))
        elif tag == "li" and outer.items:
            inner = replace(inner, depth=outer.depth + 1)
            self._start_item(outer.items, _number(attributes.get("value")))
        elif tag == "p":
            self._tight = False
        self._open.append(inner)

    def _keep_embedded(self, tag: str, attributes: Mapping[str, str]) -> None:
        source = attributes.get(_FRAME_SOURCES[tag], "").strip()
        if source[:5].lower() == "data:":
            (self._found.pictures if tag == "img" else self._found.data_urls).append(source)
        if html := attributes.get("srcdoc"):
            self._found.inline_frames.append(html)

    def _new_list(self, tag: str, attributes: Mapping[str, str], outer: _Context) -> _List:
        if tag == "ul":
            return _List(None)
        new = _List(_number(attributes.get("start")) or 1)
        if self._from_word and not outer.depth and new.next_number == 1:
            # mammoth drops numbers, so a list that was not introduced goes on from the last one.
            new.next_number = self._interrupted.next_number if self._interrupted else 1
        if not outer.depth:
            self._interrupted = new
        return new

    def _start_item(self, items: _List, number: int | None) -> None:
        if number and items.next_number is not None:
            items.next_number = number
        self._marker = "- " if items.next_number is None else f"{items.next_number}. "
        # Markdown's renderers put an item in <p> if it had blank lines around it.
        self._tight = items.has_items and not self._from_word
        items.has_items = True
        if items.next_number is not None:
            items.next_number += 1

    def data(self, text: str) -> None:
        context = self._open[-1]
        if not context.shown:
            return
        text = markdown.without_controls(text)
        if not context.verbatim:
            text = _SPACES.sub(" ", text)
            if not self._runs or self._runs[-1][0].endswith((" ", "\xa0")):
                text = text.lstrip(" \xa0")
        if words := text.strip():
            self._first = self._first if self._characters else context
            self._characters += len(words)
            self._is_cell_empty = False
            self._linked += len(words) * context.in_link
        if context.outside != self._outside and markdown.LETTER.search(text):
            text, self._outside = markdown.switched(text, context.outside), context.outside
        if text:
            self._runs.append((text, context.marks))

    def end(self, tag: str) -> None:
        inner = self._open.pop()
        if tag == "p" and inner.in_cell:  # the row goes on, unless another paragraph starts
            self.data(" ")
        elif _is_boundary(tag, self._open[-1], inner):
            self._end_paragraph()
        if tag in ("td", "th"):
            self._is_cell_empty = False
        if tag == "li":
            self._marker, self._tight = "", False

    def close(self) -> Paragraphs:
        self._end_paragraph()
        return self._found

    def _end_paragraph(self) -> None:
        if self._characters and (text := self._text()):
            context, unlinked = self._first, self._characters - self._linked
            depth = min(context.depth - bool(self._marker), _DEEPEST_INDENT)
            written = self._marker + (markdown.back_in_body(text) if self._outside else text)
            block = Block(written, depth, self._tight or bool(self._cells and self._rows))
            self._found.everything.append(block)
            is_menu = unlinked < self._linked / 4 and not context.heading
            if unlinked >= _SHORTEST_PROSE or not (context.furniture or is_menu):
                self._found.content.append(block)
            if not context.depth and (context.heading or text.rstrip(BOLD).endswith(":")):
                self._interrupted = None
            self._rows += bool(self._cells)
            self._marker, self._tight = "", False
        self._runs, self._characters, self._linked, self._cells = [], 0, 0, 0
        self._outside = None

    def _text(self) -> str:
        context = self._first
        if context.verbatim and CODE in context.marks:
            code = "".join(text for text, _ in self._runs).strip("\n")
            return f"{CODE * 3}\n{code}\n{CODE * 3}"
        text = markdown.styled(self._runs)
        text = markdown.trimmed(text if context.verbatim else _AROUND_BREAKS.sub("\n", text))
        if self._cells:
            row = f"| {text} |".replace("  |", " |").replace("|  ", "| ")
            return row if self._rows else f"{row}\n{'|---' * (self._cells + 1)}|"
        return markdown.heading(context.heading, text) if context.heading and text else text


def _is_boundary(tag: str, outer: _Context, inner: _Context) -> bool:
    return tag in BLOCKS or tag in _FURNITURE or inner.furniture != outer.furniture


def _number(attribute: str | None) -> int | None:
    return int(attribute) if attribute and attribute.isdecimal() and len(attribute) < 4 else None


def _inside(outer: _Context, tag: str, attributes: Mapping[str, str]) -> _Context:
    style, classes = attributes.get("style", "").lower(), attributes.get("class", "")
    marks = outer.marks + _MARKS.get(tag, "") + ITALIC * ("italic" in style)
    if weight := _WEIGHT.search(style):
        # Google Docs wraps all that is copied from it in a <b> of normal weight.
        marks = marks + BOLD if weight.group(1) else marks.replace(BOLD, "")
    names = {*classes.split(), attributes.get("id", ""), attributes.get("role", "")}
    is_article = tag in ("article", "main")
    is_title = tag == "header" and outer.in_article
    is_hidden = "hidden" in attributes or "display:none" in style.replace(" ", "")
    is_furniture = is_hidden or tag in _FURNITURE or not names.isdisjoint(_FURNITURE_NAMES)
    furniture = not (is_article or is_title or tag in ("html", "body")) and (
        outer.furniture or is_furniture
    )
    outside = outer.outside if furniture or not outer.furniture else None
    if tag == "del":
        outside = "deleted"
    elif furniture and not outside:
        outside = "hidden" if is_hidden else "menu"
    return _Context(
        marks="".join(sorted(set(marks))),
        heading=_HEADINGS.get(tag, outer.heading),
        shown=(outer.shown or tag == "foreignobject")  # HTML that a drawing shows
        and tag not in _NOT_SHOWN
        and not attributes.get("href", "").startswith(_NOTE_LINK),
        furniture=furniture,
        in_article=outer.in_article or is_article,
        in_link=outer.in_link or (tag == "a" and "href" in attributes),
        in_cell=outer.in_cell or tag in ("td", "th"),
        verbatim=outer.verbatim or tag in ("pre", "textarea") or "pre-wrap" in classes,
        items=outer.items,
        depth=outer.depth,
        outside=outside,
    )
