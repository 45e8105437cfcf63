"""A Word file: its body, tables, text boxes, notes and comments."""

import io
import re
from collections.abc import Iterator, Sequence

import mammoth
import msgspec

from wmk.core.errors import WmkError
from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html import text_nodes
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.office import package
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.containers.unreadable import TOO_MANY_PARAGRAPHS, damaged
from wmk.inputs.containers.word import revisions
from wmk.inputs.document import Document, Rendering
from wmk.inputs.options import ReadOptions

_STYLES = f"""
highlight[color='{revisions.DELETED}'] => del
highlight[color='{revisions.HIDDEN}'] => small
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


def read(
    file: File, members: Sequence[Member], options: ReadOptions
) -> Iterator[Extracted | Member]:
    parts = package.opened(file, members, limits.MAX_TAGS)
    count = sum(len(_PARAGRAPH_START.findall(xml)) for xml in parts.xml.values())
    if count > limits.MAX_WORD_PARAGRAPHS:
        raise WmkError(TOO_MANY_PARAGRAPHS)
    now = revisions.with_hidden_text_labelled(parts.xml)
    before = revisions.with_changes_rejected(now)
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
    inserted = markdown.body_length(markdown.best_guess("", written)) - markdown.body_length(
        rendering
    )
    return msgspec.structs.replace(rendering, omitted=max(inserted, 0))


def _written(parts: dict[str, bytes]) -> str:
    return markdown.written_out(paragraphs(_html(parts), from_word=True).everything)


def _html(parts: dict[str, bytes]) -> str:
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
