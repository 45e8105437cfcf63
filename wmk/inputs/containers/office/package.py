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
from wmk.core.notes import caveat
from wmk.inputs import limits
from wmk.inputs.containers import is_picture, picture, plain, starts_as_container
from wmk.inputs.containers.file import File, Member, Picture
from wmk.inputs.containers.html import text_nodes
from wmk.inputs.containers.html.blocks import check_tags
from wmk.inputs.containers.plain import Extracted, Piece
from wmk.inputs.containers.unreadable import OLE, Unreadable, holds_no_text, needs_ocr
from wmk.inputs.document import Outside
from wmk.inputs.options import ReadOptions

_XML = (".xml", ".rels", ".opf", ".ncx", ".rdf", ".vml", ".svg")
_CHAPTERS = (".xhtml", ".html", ".htm")
_METAFILES = (".emf", ".wmf", ".svm", ".wdp", ".pct")  # pictures that OCR does not take
_DOCUMENTS = re.compile(r".*/embeddings/.*|.*\.(?:mht|html?|xhtml|rtf|txt)", re.IGNORECASE)
_THUMBNAIL = re.compile(r"(?:docProps|Thumbnails)/thumbnail\.\w+")
_DECLARATION = re.compile(r"<(?:\w+:)?(?:Relationship|Default|Override)\s[^<>]*+")
_ATTRIBUTE = re.compile(r"""\s(\w++)=["']([^"']*+)""")
_INSERTS_A_FILE = ("/aFChunk", "/oleObject", "/package")
_SIZE_OR_PICTURE = re.compile(
    rb'<wp:extent cx="(\d{1,12})" cy="(\d{1,12})"|<a:blip [^<>]*?r:embed="([^"<>]++)"'
)
_UNITS_IN_AN_INCH = 914_400
_CHARACTERS_IN_A_SQUARE_INCH = 50
_LARGE = 10  # square inches
_READ_BESIDE_THE_BODY: dict[Outside, str] = {"comment": "comments", "hidden": "hidden text"}


@dataclass
class Package:
    xml: dict[str, bytes] = field(default_factory=dict)
    chapters: dict[str, bytes] = field(default_factory=dict)  # of a book
    pictures: list[Picture] = field(default_factory=list)
    embedded: list[Member] = field(default_factory=list)  # files in their own right
    others: list[Piece] = field(default_factory=list)  # the text of all other parts

    def plain(self) -> list[Piece]:
        return [
            piece for xml in self.xml.values() for piece in text_nodes.in_xml(xml)
        ] + self.others


def opened(file: File, members: Sequence[Member], most_tags: int, is_book: bool = False) -> Package:
    """Read here, within wmk's limits, before any library sees it."""
    package, size, tags = Package(), 0, 0

    def markup(member: Member) -> bytes:
        nonlocal size, tags
        xml = file.part(member).whole()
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
    inserted, areas = _inserted_files(package.xml), _areas_in_word(package.xml)
    for member in members:
        if member.name in inserted:
            package.embedded.append(replace(member, suffix=inserted[member.name]))
        elif member.name.endswith(_XML) or _THUMBNAIL.fullmatch(member.name):
            continue
        elif is_book and member.name.endswith(_CHAPTERS):
            package.chapters[member.name] = html = markup(member)
            package.others += text_nodes.in_html(html.decode(errors="replace"))
        elif is_picture((opening := file.part(member)).head) or member.name.endswith(_METAFILES):
            shown = picture.of_unknown_size(member)
            package.pictures.append(
                shown._replace(square_inches=areas.get(member.name, shown.square_inches))
            )
            if not is_picture(opening.head):
                package.others += plain.prose_in_bytes(opening.whole())
        elif holds_no_text(member.name, opening.head):
            continue
        elif _is_document(member.name, opening.head):
            package.embedded.append(member)
        else:
            package.others += plain.prose_in_bytes(opening.whole())
    return package


def contents(
    extracted: Extracted, parts: Package, options: ReadOptions
) -> Iterator[Extracted | Member]:
    """The text with its pictures, and the embedded files. A title over scans is not the text."""
    document, members = extracted.document, parts.embedded
    characters = len(extracted.in_members) + len(document.text or "" if document else "")
    kinds = {aside.kind for aside in document.asides} if document else ()
    if document and (beside := [n for kind, n in _READ_BESIDE_THE_BODY.items() if kind in kinds]):
        sentence = f"The body was checked together with the file's {' and '.join(beside)}."
        document.notes += (caveat("beside_the_body", sentence),)
    if not characters and members:
        extracted = replace(extracted, document=None)
    if parts.pictures and not options.ocr:
        if not (characters or members or plain.checked(replace(extracted, document=None))):
            raise Unreadable(needs_ocr("it holds only pictures"))
        area = sum(each.square_inches for each in parts.pictures)
        if area > max(_LARGE, 3 * characters / _CHARACTERS_IN_A_SQUARE_INCH):
            why = needs_ocr("most of the file is pictures")
            members = [Member.unreadable("pictures", why, is_part=bool(characters)), *members]
    yield replace(extracted, pictures=parts.pictures)
    yield from members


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
    for name in xml:
        for path, link in _links(xml, name):
            if link.get("Type", "").endswith(_INSERTS_A_FILE):
                kind = types.get(f"/{path.lower()}") or types.get(path.lower().rpartition(".")[2])
                inserted[path] = mimetypes.guess_extension(kind or "") or ""
    return inserted


def _areas_in_word(xml: dict[str, bytes]) -> dict[str, float]:
    """The square inches that a Word file gives each picture, wherever it shows that one."""
    areas: dict[str, float] = {}
    for name in (name for name in xml if name.startswith("word/")):
        links = _links(xml, "{}/_rels/{}.rels".format(*posixpath.split(name)))
        paths, area = {link.get("Id"): path for path, link in links}, 0.0
        for width, height, link_id in _SIZE_OR_PICTURE.findall(xml[name]):
            if width:
                area = int(width) * int(height) / _UNITS_IN_AN_INCH**2
            elif area and (path := paths.get(link_id.decode(errors="replace"))):
                areas[path] = areas.get(path, 0) + area
    return areas


def _links(xml: dict[str, bytes], name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """If the part is one of relationships, each of them after the part that it points to."""
    folder = PurePosixPath("/", name).parent.parent
    for link in _declarations(xml.get(name, b"") if name.endswith(".rels") else b""):
        yield posixpath.normpath(folder / unquote(link.get("Target", ""))).lstrip("/"), link


def _declarations(xml: bytes) -> Iterator[dict[str, str]]:
    for tag in _DECLARATION.findall(xml.decode(errors="replace")):
        yield dict(_ATTRIBUTE.findall(tag))
