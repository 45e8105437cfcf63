"""A saved web page, or HTML that a model wrote."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.containers import markdown, picture
from wmk.inputs.containers.file import File, Member, Picture
from wmk.inputs.containers.html import charsets, embedded, text_nodes
from wmk.inputs.containers.html.blocks import paragraphs
from wmk.inputs.containers.plain import Extracted, Piece
from wmk.inputs.containers.unreadable import refusal_of_zero_bytes
from wmk.inputs.document import Rendering
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.labels.in_file import in_page

_CHARSET = re.compile(rb"""<meta\s[^<>]*?charset\s*+=\s*+["']?\s*+([\w:.-]++)""", re.IGNORECASE)
_SUFFIXES_OF_PAGES = ("", ".html", ".htm", ".xhtml")
_WORTH_A_RENDERING = 400  # characters of menus and footers
_NOTHING_SHOWN = caveat(
    "nothing_shown", "The page shows no text without its scripts, so its source was scored."
)


class Written(NamedTuple):
    content: str
    with_menus: list[Rendering]  # if that is much more
    members: list[Member]  # the files that are spelled out in its tags
    plain: list[Piece]
    pictures: list[Picture]


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    source = _source(file, options)
    file.labels = in_page(source)
    content, with_menus, members, plain, pictures = written_out(source, options)
    is_page = file.suffix in _SUFFIXES_OF_PAGES
    document = markdown.with_source("html", source, content, is_page, with_menus)
    if source.strip() and not content:
        document.notes += (_NOTHING_SHOWN,)
    yield Extracted(document, plain, pictures=pictures)
    file.budget.add_members(len(members) + len(pictures))
    yield from members


def written_out(html: str, options: ReadOptions) -> Written:
    found = paragraphs(html)
    content = markdown.written_out(found.content or found.everything)
    everything = markdown.written_out(found.everything)
    with_menus = []
    if len(everything) - len(content) >= _WORTH_A_RENDERING:
        with_menus.append(markdown.best_guess("the page with its menus", everything))
    members = embedded.in_frames(found.inline_frames)
    members += embedded.in_urls("embedded", found.data_urls, options)
    plain, pictures = text_nodes.in_html(html), []
    for shown in embedded.in_urls("picture", list(dict.fromkeys(found.pictures)), options):
        if shown.name.endswith(".svg"):
            plain += text_nodes.in_html(
                shown.open()(limits.MAX_CHARACTERS).decode(errors="replace")
            )
        else:
            pictures.append(picture.of_unknown_size(shown))
    return Written(content, with_menus, members, plain, pictures)


def _source(file: File, options: ReadOptions) -> str:
    data, declared = file.whole(), _CHARSET.search(file.head)
    # What a mail says of its attachment comes first, and so does --encoding.
    if declared and file.suffix in _SUFFIXES_OF_PAGES and file.encoding == "utf-8":
        encoding = charsets.encoding_of(data, declared.group(1).decode(), options)
        if encoding and not encoding.startswith("utf-16"):  # a label that reads as ASCII is not
            data = charsets.decoded(data, encoding).encode(errors="replace")
    decoded = TextSource(io.BytesIO(data), file.encoding)
    if decoded.is_binary:
        raise refusal_of_zero_bytes(file.name, file.head)
    return decoded.whole()
