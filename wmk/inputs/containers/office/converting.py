"""A document through anydoc to HTML, which is then laid out as a Word file's is.

This runs in the sandbox. Only `to_document` is called, which has no hosted mode.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape, unescape
from typing import NamedTuple

import anydoc

from wmk.core.errors import WmkError
from wmk.inputs.containers.office import stand_ins
from wmk.inputs.containers.unreadable import LOCKED, OFFICE, Unreadable, damaged

_DRAWN_DASH = "\u2013"  # pandoc's bullet in RTF


class Converted(NamedTuple):
    html: str
    assets: list[tuple[str, bytes]]  # each one's media type and bytes


def converted(data: bytes, kind: anydoc.Format) -> Converted:
    """A zipped file comes with its stand-ins. Any other is read again if it needs some."""
    document = _parsed(data, kind)
    html, copy = _as_html(document), data
    if kind == "rtf":
        copy = stand_ins.in_rtf(data)
    elif kind in ("doc", "ppt"):
        copy = stand_ins.in_binary(data, unescape(re.sub("<[^>]*+>", "", html)))
    if copy != data:
        html = _as_html(_parsed(copy, kind))
    if kind in stand_ins.TELLS_HIDDEN_TEXT:
        html = re.sub("(</?)s>", r"\1small>", html)
    assets = [(each.media_type, each.data) for each in document.assets]
    return Converted(stand_ins.originals(html), assets)


def _parsed(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable(LOCKED) from None
    except anydoc.UnsupportedError:
        raise Unreadable(OFFICE) from None
    except anydoc.ResourceLimitError as error:
        raise WmkError(f"it is past its reader's limit ({error.limit}); split it") from None
    except anydoc.ConvertError as error:
        raise damaged(error) from None


def _as_html(document: anydoc.Document) -> str:
    notes = (block for note in document.notes for block in note.blocks)
    return "".join(_blocks([*document.blocks, *notes]))


def _blocks(blocks: Iterable[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        if block.kind == "heading":
            words = "".join(_inlines(block.content or [], styled=False))
            yield f"<h{block.level}>{words}</h{block.level}>"
        elif block.content:
            words = "".join(_inlines(block.content))
            yield f"<p>{'-' + words[1:] if words.startswith(f'{_DRAWN_DASH} ') else words}</p>"
        elif block.list:
            tag = "ul" if block.list.marker == "bullet" else "ol"
            yield f'<{tag} start="{block.list.start}">'
            for item in block.list.items:
                yield from ("<li>", *_blocks(item.blocks), "</li>")
            yield f"</{tag}>"
        elif block.table:
            yield from _table(block.table)
        elif block.kind == "code_block":
            yield f"<pre><code>{escape(block.text or '')}</code></pre>"
        elif block.text:
            yield f"<p>{escape(block.text)}</p>"
        yield from _blocks(block.blocks or [])


def _table(table: anydoc.Table) -> Iterator[str]:
    rows = [[slot.cell.blocks for slot in row if slot.cell] for row in table.grid]
    if table.kind == "layout":
        yield from _blocks(block for row in rows for cell in row for block in cell)
        return
    yield "<table>"
    for row in rows:
        yield from ("<tr>", *(f"<td>{''.join(_blocks(cell))}</td>" for cell in row), "</tr>")
    yield "</table>"


def _inlines(inlines: Iterable[anydoc.Inline], *, styled: bool = True) -> Iterator[str]:
    for inline in inlines:
        text, style = escape(inline.text or ""), inline.style
        if style and styled:
            for tag, is_set in (("code", style.code), ("i", style.italic), ("b", style.bold)):
                text = f"<{tag}>{text}</{tag}>" if is_set else text
        text = f"<s>{text}</s>" if style and style.strike else text
        yield "<br>" if inline.kind == "line_break" else text
        yield from _inlines(inline.content or [], styled=styled)
