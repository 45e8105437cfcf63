"""Files that hold text in another form. Each kind is a module with `read`, and a line below."""

import re
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.unreadable import OLE
from wmk.inputs.document import Document

if TYPE_CHECKING:
    from wmk.inputs.options import ReadOptions


class ReadContainer(Protocol):
    def __call__(self, file: File, options: "ReadOptions") -> Iterator[Document | Member]: ...


class _Container(NamedTuple):
    module: str
    signature: bytes  # a pattern for its first bytes
    suffixes: tuple[str, ...] = ()  # only for those that are text, and so may lack the signature


_BOM = rb"(?:\xef\xbb\xbf)?"
_PAGE = rb"(?i)%s\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype html|html[\s>])" % _BOM
# A letter that a model wrote may have From and Subject, but not what a mail program adds.
_MAIL = (
    rb"(?i)%s(?:From [^\n]*+\n|\d++ *+\r?\n)?(?:[\w-]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?"
    rb"(?:MIME-Version: *1|Message-ID: *<|Received: *(?:from|by) |Content-Transfer-Encoding:)"
    % _BOM
)
_PICTURE = (
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|BM.{4}\0{4}"
    rb"|\0.{3}ftyp(?:avif|hei[cx]|mif1)"
)
_SUBTITLES = rb"%s\s*+(?:WEBVTT\s|\[Script Info]|\d++\s++\d\d:\d\d:\d\d[,.]\d++ *+-->)" % _BOM
_LATEX = rb"%s(?:\s|%%[^\n]*+|\\PassOptions[^\n]*+)*+\\documentclass[\[{]" % _BOM
_TABLE = (
    _Container("archive", rb"PK\x03\x04|PK\x05\x06"),
    _Container("pages.pdf", rb"%s\s*+%%PDF-\d" % _BOM),
    _Container("office.reader", rb"%s|\{\\rtf1" % OLE),
    _Container("picture", _PICTURE),
    _Container("html.page", _PAGE, (".html", ".htm", ".xhtml")),
    _Container("mail", _MAIL, (".eml", ".emlx", ".mbox", ".mht", ".mhtml")),
    _Container("subtitles", _SUBTITLES, (".srt", ".vtt", ".sbv")),
    _Container("latex", _LATEX, (".tex", ".ltx", ".latex")),
)


def starts_as_container(head: bytes) -> bool:
    return any(re.match(each.signature, head, re.DOTALL) for each in _TABLE)


def is_picture(head: bytes) -> bool:
    return bool(re.match(_PICTURE, head, re.DOTALL))


def container_of(file: File, *, binary_only: bool = False) -> ReadContainer | None:
    table = [each for each in _TABLE if not (binary_only and each.suffixes)]
    by_bytes = (each for each in table if re.match(each.signature, file.head, re.DOTALL))
    by_name = (each for each in table if file.suffix in each.suffixes)
    found = next(by_bytes, None) or next(by_name, None)
    return partial(_read, found.module) if found else None


def _read(module: str, file: File, options: "ReadOptions") -> Iterator[Document | Member]:
    """Each module, and so its library, is imported with its first file."""
    from wmk.inputs.containers import picture, plain

    for found in import_module(f"{__name__}.{module}").read(file, options):
        if isinstance(found, Member):
            yield found
            continue
        # What lies around a file's attachments or sheets is no answer that must be marked.
        is_wanted = found.document is not None or not options.needs_answers
        document = plain.checked(found) if is_wanted else None
        yield from picture.with_pictures(document, found.pictures, file, options)
