"""A Word file: its body, tables, text boxes, notes, comments and tracked changes.

What is deleted or hidden is highlighted in a colour of our own, which mammoth can map to a tag.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mammoth
import msgspec
from lxml import etree

from wmk.core.errors import WmkError
from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html import text_nodes
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.office import package
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import damaged
from wmk.inputs.document import Document, Rendering
from wmk.inputs.options import ReadOptions

_DELETED, _HIDDEN = "wmk-deleted", "wmk-hidden"
_STYLES = f"""
highlight[color='{_DELETED}'] => del
highlight[color='{_HIDDEN}'] => small
comment-reference => sup
p[style-name='Title'] => h1:fresh
p[style-name='Source Code'] => pre > code:separator('\\n')
r[style-name='Verbatim Char'] => code
r[style-name='Emphasis'] => em
"""
_PARAGRAPH_START = re.compile(rb"<w:p[ />]")
_TRACKED = caveat(
    "tracked_changes", "The file has tracked changes, so it was also checked as it was before them."
)
_BEFORE_THE_CHANGES = (
    "The match is strongest in the text as it was before its tracked changes, and the passages are "
    "quoted from that. The text as it now stands may not match by itself."
)

_CHANGE = re.compile(rb"<(?:\w++:)?(?:ins|del|moveFrom|moveTo)[\s/>]")
_HIDING = re.compile(rb"<(?:\w++:)?vanish[\s/>]")
_RENAMED = {"del": "ins", "moveFrom": "moveTo", "delText": "t", "delInstrText": "instrText"}
_OFF = ("0", "false", "off")

_Parts = dict[str, bytes]


def read(
    file: File, members: Sequence[Member], options: ReadOptions
) -> Iterator[Extracted | Member]:
    parts = package.opened(file, members, limits.MAX_TAGS)
    count = sum(len(_PARAGRAPH_START.findall(xml)) for xml in parts.xml.values())
    if count > (most := limits.MAX_WORD_PARAGRAPHS):
        raise WmkError(f"it has more than the limit of {most:,} paragraphs; split it")
    now = _rewritten(parts.xml, _HIDING, _label_hidden)
    before = _rewritten(now, _CHANGE, _reject)
    changed = [xml for name, xml in before.items() if xml is not now[name]]
    written = _written(now)
    document = _document(written, _written(before) if changed else written)
    plain = parts.plain() + [piece for xml in changed for piece in text_nodes.in_xml(xml)]
    yield from package.contents(Extracted(document, plain), parts, options)


def _document(written: str, earlier: str) -> Document:
    """`earlier` is the text with its tracked changes rejected."""
    if earlier in (written, ""):
        return markdown.document("docx", written)
    others = [_before_the_changes(earlier, written)]
    return markdown.document("docx", written or earlier, others=others, notes=[_TRACKED])


def _before_the_changes(earlier: str, written: str) -> Rendering:
    name = "the text with its tracked changes rejected"
    rendering = markdown.best_guess(name, earlier, _BEFORE_THE_CHANGES)
    now, then = map(markdown.body_length, (markdown.best_guess("", written), rendering))
    return msgspec.structs.replace(rendering, omitted=max(now - then, 0))


def _written(parts: _Parts) -> str:
    return markdown.written_out(paragraphs(_html(parts), from_word=True).everything)


def _html(parts: _Parts) -> str:
    try:
        converted = mammoth.convert_to_html(
            io.BytesIO(package.zipped(parts)),
            style_map=_STYLES,
            include_embedded_style_map=False,  # which could hide any text
            convert_image=lambda _: [],
        )
    except MemoryError:
        raise
    except Exception as error:  # mammoth has no error of its own for a file that is malformed
        raise damaged(error) from None
    return str(converted.value)


def _rewritten(parts: _Parts, sign: re.Pattern[bytes], change: Callable[[Any], None]) -> _Parts:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    changed = {}
    for name, xml in parts.items():
        if name.startswith("word/") and sign.search(xml):
            try:
                root = etree.fromstring(xml, parser)
            except etree.XMLSyntaxError as error:
                raise damaged(error) from None
            change(root)
            changed[name] = etree.tostring(root, encoding="utf-8")
    return parts | changed


def _reject(root: Any) -> None:
    """What one person inserted and another deleted is kept, since no other version has it."""
    for run in list(root.iter("{*}r")):
        changes = set(map(_name, run.iterancestors("{*}ins", "{*}del", "{*}moveTo", "{*}moveFrom")))
        if "del" in changes:
            _label(run, _DELETED)
        elif changes and "moveFrom" not in changes:
            run.getparent().remove(run)
    for element in list(root.iter("{*}ins", *(f"{{*}}{name}" for name in _RENAMED))):
        name, parent = _name(element), element.getparent()
        if parent is None:
            continue
        if name == "ins":
            if _name(parent) == "rPr":  # a break between paragraphs, which is now the one to go
                element.tag = _beside(element, "del")
        else:
            element.tag = _beside(element, _RENAMED[name])


def _label_hidden(root: Any) -> None:
    for switch in root.findall(".//{*}r/{*}rPr/{*}vanish"):
        if switch.get(_beside(switch, "val")) not in _OFF:
            _label(switch.getparent().getparent(), _HIDDEN)


def _label(run: Any, colour: str) -> None:
    if (properties := run.find("{*}rPr")) is None:
        run.insert(0, properties := run.makeelement(_beside(run, "rPr")))
    properties.insert(0, run.makeelement(_beside(run, "highlight"), {_beside(run, "val"): colour}))


def _name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _beside(element: Any, name: str) -> str:
    """`name` in the element's namespace, of which Word has two."""
    return str(element.tag.removesuffix(_name(element))) + name
