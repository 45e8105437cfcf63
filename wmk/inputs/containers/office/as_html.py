"""anydoc's model of a document as HTML, which is then laid out as a Word file's is."""

from collections.abc import Iterable, Iterator
from html import escape

import anydoc

from wmk.inputs.containers.office.stand_ins import originals

_DRAWN_DASH = "\u2013"  # pandoc's bullet in RTF


def as_html(document: anydoc.Document, *, struck_is_hidden: bool = False) -> str:
    notes = (block for note in document.notes for block in note.blocks)
    html = originals("".join(_blocks([*document.blocks, *notes])))
    return html.replace("<s>", "<small>").replace("</s>", "</small>") if struck_is_hidden else html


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
