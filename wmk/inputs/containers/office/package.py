"""The parts of a zipped office document: its XML, its pictures, and the files inside it."""

import io
import mimetypes
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from urllib.parse import unquote
from zipfile import ZipFile

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import is_picture, plain, starts_as_container
from wmk.inputs.containers.file import File, Member
from wmk.inputs.containers.html import text_nodes
from wmk.inputs.containers.html.blocks import check_tags
from wmk.inputs.containers.plain import Piece
from wmk.inputs.containers.unreadable import OLE, holds_no_text

_XML = (".xml", ".rels", ".opf", ".ncx", ".rdf", ".vml", ".svg")
_CHAPTERS = (".xhtml", ".html", ".htm")
_DOCUMENTS = re.compile(r".*/embeddings/.*|.*\.(?:mht|html?|xhtml|rtf|txt)", re.IGNORECASE)
_THUMBNAIL = re.compile(r"(?:docProps|Thumbnails)/thumbnail\.\w+")
_DECLARATION = re.compile(r"<(?:\w+:)?(?:Relationship|Default|Override)\s[^<>]*+")
_ATTRIBUTE = re.compile(r"""\s(\w++)=["']([^"']*+)""")
_INSERTS_A_FILE = ("/aFChunk", "/oleObject", "/package")


@dataclass
class Package:
    xml: dict[str, bytes] = field(default_factory=dict)
    pictures: list[Member] = field(default_factory=list)
    embedded: list[Member] = field(default_factory=list)  # files in their own right
    others: list[Piece] = field(default_factory=list)  # the text of all other parts

    def plain(self) -> list[Piece]:
        return [
            piece for xml in self.xml.values() for piece in text_nodes.in_xml(xml)
        ] + self.others


def opened(file: File, members: Sequence[Member], most_tags: int, is_book: bool = False) -> Package:
    """Read here, within wmk's limits, before any library sees it."""
    package, size, tags = Package(), 0, 0

    def part(member: Member) -> File:
        return replace(file, name=member.name, read=member.open(), original=None)

    def markup(member: Member) -> bytes:
        nonlocal size, tags
        xml = part(member).whole()
        size, tags = size + len(xml), tags + xml.count(b"<") + xml.count(b"=") // 8
        check_tags(tags, most_tags)
        if size > limits.MAX_CHARACTERS:
            raise WmkError(limits.TOO_LONG)
        return xml

    for member in members:
        if member.name.endswith(_XML):
            package.xml[member.name] = xml = markup(member)
            if member.name.endswith(".svg"):  # drawing programs do define entities
                del package.xml[member.name]
                package.others += text_nodes.in_html(xml.decode(errors="replace"))
            elif b"<!ENTITY" in xml.replace(b"\0", b""):
                raise WmkError("it defines XML entities, as no office program does; save it again")
    inserted = _inserted_files(package.xml)
    for member in members:
        if member.name in inserted:
            package.embedded.append(replace(member, suffix=inserted[member.name]))
        elif member.name.endswith(_XML) or _THUMBNAIL.fullmatch(member.name):
            continue
        elif is_book and member.name.endswith(_CHAPTERS):
            package.others += text_nodes.in_html(markup(member).decode(errors="replace"))
        elif is_picture((opening := part(member)).head):
            package.pictures.append(member)
        elif holds_no_text(member.name, opening.head):
            continue
        elif _is_document(member.name, opening.head):
            package.embedded.append(member)
        else:
            package.others += plain.prose_in_bytes(opening.whole())
    return package


def zipped(xml: dict[str, bytes]) -> bytes:
    with ZipFile(stored := io.BytesIO(), "w") as archive:
        for name, part in xml.items():
            archive.writestr(name, part)
    return stored.getvalue()


def _is_document(name: str, head: bytes) -> bool:
    """Macros and form controls are in the same wrapping as a .doc, and are none."""
    return bool(_DOCUMENTS.fullmatch(name)) or (starts_as_container(head) and head[:4] != OLE)


def _inserted_files(xml: dict[str, bytes]) -> dict[str, str]:
    """Each part that a relationship inserts as a file, and the suffix for its declared type."""
    types = {
        (each.get("PartName") or each.get("Extension", "")).lower(): each.get("ContentType", "")
        for each in _declarations(xml.get("[Content_Types].xml", b""))
    }
    inserted = {}
    for name in (name for name in xml if name.endswith(".rels")):
        folder = PurePosixPath("/", name).parent.parent
        for each in _declarations(xml[name]):
            if each.get("Type", "").endswith(_INSERTS_A_FILE):
                path = posixpath.normpath(folder / unquote(each.get("Target", "")))
                kind = types.get(path.lower()) or types.get(path.lower().rpartition(".")[2], "")
                inserted[path.lstrip("/")] = mimetypes.guess_extension(kind) or ""
    return inserted


def _declarations(xml: bytes) -> Iterator[dict[str, str]]:
    for tag in _DECLARATION.findall(xml.decode(errors="replace")):
        yield dict(_ATTRIBUTE.findall(tag))
