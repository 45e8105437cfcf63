"""LaTeX, as the text that it would print. No macro is expanded, and no other file is opened."""

import re
import unicodedata
from collections.abc import Iterator
from html import escape

from wmk.inputs.containers import markdown, plain
from wmk.inputs.containers.file import File
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.text.line_ends import normalised

_SUFFIXES = (".tex", ".ltx", ".latex")
_ARGUMENT = r"\{(?:[^{}]|\{[^{}]{0,300}+\}){0,300}+\}"
_OPTION = r"(?:\[[^\[\]]{0,300}+\])"
_UNPRINTED = "label|(?:eq|auto|c|page)?ref|[a-z]{0,6}cite[a-z]{0,6}|hypertarget|href|input|include"
_UNPRINTED += "|includegraphics|bibliography(?:style)?|[vh]space|index|textcolor|color"
_TOKEN = re.compile(
    rf"""(?P<comment>%.*+(?:\n(?![ \t]*+\n)[ \t]*+)?)
    | \\begin\{{(?P<listing>verbatim|lstlisting)\}}(?P<code>(?s:.*?))(?:\\end\{{(?P=listing)\}}|\Z)
    | \\(?P<edge>begin|end)\{{(?P<environment>[\w*]++)\}}{_OPTION}?
    | (?P<unprinted>[ ~]?\\(?:{_UNPRINTED})\*?{_OPTION}*+{_ARGUMENT}|\\def\\\w++{_ARGUMENT}
        |\\(?:setcounter|setlength){_ARGUMENT}{_ARGUMENT})
    | \\(?P<accent>['`^"~=.]|[cvuH](?=[ {{]))[ ]?(?:\{{\\?(?P<braced>\w)\}}|(?P<letter>[a-zA-Z]))
    | \\(?P<command>[a-zA-Z]++)\*?(?:(?P<opens>\{{)|[ \t]*+)
    | (?P<blank_line>\n[ \t]*+\n\s*+)
    | (?P<symbol>\\(?s:.)|---?|``?|''|[{{}}~&<])""",
    re.VERBOSE,
)
_TAGS = {"textbf": "b", "emph": "i", "textit": "i", "texttt": "code", "paragraph": "h4"}
_TAGS |= {"chapter": "h1", "section": "h1", "subsection": "h2", "subsubsection": "h3"}
_LISTS = {"itemize": "ul", "enumerate": "ol", "description": "ul"}
_ACCENTS = {"'": "\u0301", "`": "\u0300", "^": "\u0302", '"': "\u0308", "~": "\u0303"}
_ACCENTS |= {"=": "\u0304", ".": "\u0307", "c": "\u0327", "v": "\u030c", "u": "\u0306"}
_ACCENTS |= {"H": "\u030b"}
_COMMANDS = {"item": "<li><p>", "par": "<p>", "newline": "<br>", "ldots": "...", "dots": "..."}
_COMMANDS |= {"textquotesingle": "'", "textquotedbl": '"', "textbackslash": "\\", "textbar": "|"}
_COMMANDS |= {"textless": "&lt;", "textgreater": ">", "textasciitilde": "~", "ss": "\xdf"}
_COMMANDS |= {"textemdash": "\u2014", "textendash": "\u2013", "LaTeX": "LaTeX", "footnote": " "}
_SYMBOLS = {"---": "\u2014", "--": "\u2013", "``": "\u201c", "''": "\u201d", "`": "\u2018"}
_SYMBOLS |= {"~": " ", "&": " | ", "\\\\": "<br>", "\\,": " ", "\\-": "", "\\/": "", "\\@": ""}
_SYMBOLS |= {"\\(": "\\(", "\\)": "\\)", "\\[": "\\[", "\\]": "\\]"}  # models write these too


def read(file: File, options: ReadOptions) -> Iterator[Extracted]:
    source = TextSource(file.stream(), file.encoding).whole()
    text = markdown.without_controls(normalised(source))
    preamble, start, body = text.partition("\\begin{document}")
    preamble, body = (preamble, body) if start else ("", text)
    converter = _AsHtml()
    html = _TOKEN.sub(converter.token, body)
    printed = markdown.written_out(paragraphs(html).everything)
    document = markdown.with_source("latex", source, printed, file.suffix in _SUFFIXES)
    unprinted = "=".join([preamble, "".join(converter.unprinted)])
    unwrapped = re.sub(r"\n(?:%+ ?)?(?=[^\n%])", " ", re.sub(r"(?m)^%+ ?", "", unprinted))
    yield Extracted(document, plain.prose_in(unwrapped, "hidden"))


class _AsHtml:
    def __init__(self) -> None:
        self._closing: list[str] = []  # for each open brace
        self.unprinted: list[str] = []  # comments, and arguments such as labels

    def token(self, found: re.Match[str]) -> str:
        if unprinted := found["comment"] or found["unprinted"]:
            self.unprinted.append(unprinted if unprinted.endswith("\n") else unprinted + "\n")
            return ""
        if found["listing"]:
            return f"<pre><code>{escape(found['code'])}</code></pre>"
        if found["edge"]:
            tag = _LISTS.get(found["environment"])
            return f"<{'/' if found['edge'] == 'end' else ''}{tag}>" if tag else "<p>"
        if found["accent"]:
            letter = found["braced"] or found["letter"]
            return unicodedata.normalize("NFC", letter + _ACCENTS[found["accent"]])
        if name := found["command"]:
            return _COMMANDS.get(name, "") + (self._open(_TAGS.get(name)) if found["opens"] else "")
        return "<p>" if found["blank_line"] else self._symbol(found["symbol"])

    def _open(self, tag: str | None) -> str:
        self._closing.append(f"</{tag}>" if tag else "")
        return f"<{tag}>" if tag else ""

    def _symbol(self, symbol: str) -> str:
        if symbol == "{":
            return self._open(None)
        if symbol == "}":
            return self._closing.pop() if self._closing else ""
        return _SYMBOLS.get(symbol, escape(symbol[-1]))
