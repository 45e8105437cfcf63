"""A saved web page, or HTML that a model wrote."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from wmk.inputs.containers import embedded, markdown
from wmk.inputs.containers.charsets import codec
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html_blocks import paragraphs
from wmk.inputs.containers.unreadable import refusal_of_zero_bytes
from wmk.inputs.document import Document, Rendering
from wmk.inputs.formats.text_source import TextSource

_CHARSET = re.compile(rb"""<meta\s[^<>]*?charset\s*+=\s*+["']?([\w-]++)""", re.IGNORECASE)
_SUFFIXES_OF_PAGES = ("", ".html", ".htm", ".xhtml")
_WORTH_A_RENDERING = 400  # characters of menus and footers
_IN_THE_SOURCE = (
    "The match is in the page's source code, which also holds text that a reader does not see. "
    "The share and the passages refer to that code."
)


class Written(NamedTuple):
    content: str
    with_menus: list[Rendering]  # if that is much more
    members: list[Member]  # the files that are spelled out in its tags


def read(file: File) -> Iterator[Document | Member]:
    decoded = TextSource(io.BytesIO(file.whole()), _encoding(file))
    if decoded.is_binary:
        raise refusal_of_zero_bytes(file.name, file.head)
    source = decoded.whole()
    content, with_menus, members = written_out(source)
    as_it_is = Rendering("the page's source", source, whole_file=True, caveat=_IN_THE_SOURCE)
    if not content:
        notes = ("The page shows no text without its scripts, so its source was scored.",)
        yield Document(source, whole_file=True, notes=notes if source.strip() else ())
    elif file.suffix in _SUFFIXES_OF_PAGES:
        yield markdown.document("html", content, others=[as_it_is, *with_menus])
    else:  # named as text or code, and so first of all what a model wrote
        shown = markdown.best_guess("the text that its HTML shows", content)
        yield Document(source, whole_file=True, renderings=(shown,))
    file.budget.add_members(len(members))
    yield from members


def written_out(html: str) -> Written:
    found = paragraphs(html)
    content = markdown.written_out(found.content or found.everything)
    everything = markdown.written_out(found.everything)
    members = embedded.in_page(found.data_urls, found.inline_frames)
    if len(everything) - len(content) < _WORTH_A_RENDERING:
        return Written(content, [], members)
    return Written(content, [markdown.best_guess("the page with its menus", everything)], members)


def _encoding(file: File) -> str:
    declared = _CHARSET.search(file.head)
    is_page = file.suffix in _SUFFIXES_OF_PAGES and not file.head.startswith(codecs.BOM_UTF8)
    # --encoding overrules the page, and a declaration that reads as ASCII is not in UTF-16.
    if not (declared and is_page) or file.encoding != "utf-8" or b"16" in declared.group(1)[3:6]:
        return file.encoding
    return codec(declared.group(1).decode(), file.encoding)
