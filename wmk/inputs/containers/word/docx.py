"""A Word file: its body, tables, text boxes, notes and comments."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import unescape
from itertools import pairwise
from zipfile import ZipFile

import mammoth
import msgspec

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html.blocks import check_tags, paragraphs
from wmk.inputs.containers.unreadable import Unreadable, damaged
from wmk.inputs.containers.word import pictures, revisions
from wmk.inputs.document import Document, Outside, Rendering

_STYLES = f"""
highlight[color='{revisions.DELETED}'] => del
highlight[color='{revisions.HIDDEN}'] => small
comment-reference => sup
p[style-name='Title'] => h1:fresh
p[style-name='Source Code'] => pre > code:separator('\\n')
r[style-name='Verbatim Char'] => code
r[style-name='Emphasis'] => em
"""
# Files in their own right: what was inserted as an object, or as a page that Word has yet to open.
_EMBEDDED = re.compile(r"word/embeddings/.*|.*\.(?:mht|html?|xhtml|rtf|txt|docx)", re.IGNORECASE)
_PART_WITH_TEXT = re.compile(r"word/(?!glossary|theme|styles|numbering)[\w/]+\.xml")
_PARAGRAPH_START = re.compile(rb"<w:p[ />]")
_PARAGRAPH_END = re.compile(r"</[wa]:p>")
_TEXT = re.compile(r"<[wa]:t(?: [^<>]*+)?>([^<]*+)")
_ROOT = re.compile(r"<w:(\w++)")
_OUTSIDE_BY_ROOT: dict[str, Outside] = {"hdr": "header", "ftr": "header", "comments": "comment"}
_WORD = re.compile("[^\\W\u2e80-\u9fff]++|\\w")
_READ_BESIDE_THE_BODY: dict[Outside, str] = {
    "comment": "comments",
    "header": "long headers or footers",
    "hidden": "hidden text",
}
_TRACKED = "The file has tracked changes, so it was also checked as it was before them."
_BEFORE_THE_CHANGES = (
    "The match is strongest in the text as it was before its tracked changes, and the passages are "
    "quoted from that. The text as it now stands may not match by itself."
)
_PICTURES = "The file has large pictures. Any words in them were not read."
_OCR = "run OCR on them, and give wmk the text"
_FEWEST_NEW_PHRASES = 16  # a running head has fewer


def read(file: File, members: Sequence[Member]) -> Iterator[Document | Member]:
    parts = revisions.with_hidden_text_labelled(_xml_parts(file, members))
    document = _document(parts)
    embedded = [member for member in members if _EMBEDDED.fullmatch(member.name)]
    areas = pictures.picture_areas(parts, members)
    is_mostly_pictures = pictures.is_mostly_pictures(areas, len(document.text or ""))
    if is_mostly_pictures or pictures.has_page_sized_picture(areas):
        document.notes += (_PICTURES,)
    if not (document.text or embedded) and any("/media/" in member.name for member in members):
        raise Unreadable(f"it holds only images; {_OCR}")
    if document.text or not embedded:
        yield document
    if is_mostly_pictures:
        yield Member.unreadable("pictures", f"most of the file is pictures; {_OCR}")
    yield from embedded


def _document(parts: dict[str, bytes]) -> Document:
    written = earlier = _written(parts)
    if revisions.has_tracked_changes(parts):
        earlier = _written(revisions.with_changes_rejected(parts))
    if earlier in (written, ""):
        document = markdown.document("docx", written)
    else:
        others = [_before_the_changes(earlier, written)]
        document = markdown.document("docx", written or earlier, others=others, notes=[_TRACKED])
    kinds = {aside.kind for aside in document.asides}
    if beside := [name for kind, name in _READ_BESIDE_THE_BODY.items() if kind in kinds]:
        document.notes += (
            f"The body was checked together with the file's {' and '.join(beside)}.",
        )
    return document


def _before_the_changes(earlier: str, written: str) -> Rendering:
    name = "the text with its tracked changes rejected"
    rendering = markdown.best_guess(name, earlier, _BEFORE_THE_CHANGES)
    inserted = markdown.body_length(markdown.best_guess("", written)) - markdown.body_length(
        rendering
    )
    return msgspec.structs.replace(rendering, omitted=max(inserted, 0))


def _written(parts: dict[str, bytes]) -> str:
    blocks = paragraphs(_html(parts), from_word=True).everything
    return markdown.written_out(blocks + _left_out(parts, " ".join(block.text for block in blocks)))


def _xml_parts(file: File, members: Sequence[Member]) -> dict[str, bytes]:
    """Read here, within the limits, since mammoth would unpack a part of any size."""
    parts, size, tags = {}, 0, 0
    for member in members:
        if member.name.endswith((".xml", ".rels")):
            parts[member.name] = xml = replace(file, read=member.open(), original=None).whole()
            size, tags = size + len(xml), tags + xml.count(b"<") + xml.count(b"=") // 8
            check_tags(tags)
            if size > limits.MAX_CHARACTERS:
                raise WmkError(limits.TOO_LONG)
            if b"<!ENTITY" in xml.replace(b"\0", b""):
                raise WmkError("it defines XML entities, as Word never does; save it again")
    count = sum(len(_PARAGRAPH_START.findall(xml)) for xml in parts.values())
    if count > limits.MAX_WORD_PARAGRAPHS:
        raise WmkError(
            f"it has more than the limit of {limits.MAX_WORD_PARAGRAPHS:,} paragraphs; split it"
        )
    return parts


def _html(parts: dict[str, bytes]) -> str:
    with ZipFile(stored := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    try:
        converted = mammoth.convert_to_html(
            stored,
            style_map=_STYLES,
            include_embedded_style_map=False,  # which could hide any text
            convert_image=lambda _: [],
        )
    except MemoryError:
        raise
    except Exception as error:  # mammoth has no error of its own for a file that is malformed
        raise damaged(error) from None
    return str(converted.value)


def _left_out(parts: dict[str, bytes], converted: str) -> list[markdown.Block]:
    """Paragraphs of prose that are in the file and that mammoth did not give."""
    known = set(_phrases(converted))
    left_out = []
    for name, xml in parts.items():
        if not _PART_WITH_TEXT.fullmatch(name):
            continue
        source = xml.decode(errors="replace")
        outside = _OUTSIDE_BY_ROOT.get(root.group(1)) if (root := _ROOT.search(source)) else None
        for paragraph in _PARAGRAPH_END.split(source):
            text = markdown.without_controls(unescape("".join(_TEXT.findall(paragraph)))).strip()
            if len(new := set(_phrases(text)) - known) >= _FEWEST_NEW_PHRASES:
                kind = "deleted" if revisions.DELETED in paragraph else outside
                left_out.append(markdown.Block(markdown.set_aside(text, kind)))
                known |= new
    return left_out


def _phrases(text: str) -> Iterator[int]:
    """Each pair of words, or of Chinese characters, as a hash."""
    words = (found.group() for found in _WORD.finditer(text))
    return map(hash, pairwise(words))
