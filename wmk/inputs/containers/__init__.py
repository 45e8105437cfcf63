"""Files that hold text in another form. Each kind is a module with `read`, and a line below."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple, TypeAlias

from wmk.inputs.containers.file import File, Member
from wmk.inputs.document import Document

ReadContainer: TypeAlias = Callable[[File], Iterator[Document | Member]]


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
_TABLE = (
    _Container("archive.zip", rb"PK\x03\x04|PK\x05\x06"),
    _Container("pdf", rb"%s\s*+%%PDF-\d" % _BOM),
    _Container("html.page", _PAGE, (".html", ".htm", ".xhtml")),
    _Container("mail.message", _MAIL, (".eml", ".emlx", ".mbox", ".mht", ".mhtml")),
)


def starts_as_container(head: bytes) -> bool:
    return any(re.match(each.signature, head, re.DOTALL) for each in _TABLE)


def container_of(file: File, *, binary_only: bool = False) -> ReadContainer | None:
    """Each module, and so its library, is imported with its first file."""
    table = [each for each in _TABLE if not (binary_only and each.suffixes)]
    by_bytes = (each for each in table if re.match(each.signature, file.head, re.DOTALL))
    by_name = (each for each in table if file.suffix in each.suffixes)
    found = next(by_bytes, None) or next(by_name, None)
    return import_module(f"{__name__}.{found.module}").read if found else None
