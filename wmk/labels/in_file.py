"""The labels in a file's metadata. Those in its text are found when that is scored."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from wmk.labels import aigc
from wmk.labels.c2pa_verifier import unread, verified
from wmk.labels.label import Label, detail, is_generated

ZIP_MANIFEST = "META-INF/content_credential.c2pa"
PROPERTIES = re.compile(r"docProps/custom\.xml|meta\.xml|.*\.opf")  # Office, OpenDocument, EPUB

_SIGNS_OF_C2PA = (b"jumdc2pa", b"#2Fc2pa", b"/C2PA_Manifest", b":provenance")
_DECLARED_IN_PDF = re.compile(rb"/AFRelationship\s*/C2PA_Manifest")
_PICTURES = (
    (b"\x89PNG", "image/png"),
    (b"\xff\xd8", "image/jpeg"),
    (b"GIF", "image/gif"),
    (b"RIFF", "image/webp"),
    ((b"II", b"MM"), "image/tiff"),
)
_XMP_START, _XMP_END = b"<x:xmpmeta", b"</x:xmpmeta>"
_MOST_LABELS = 10
_JSON_LD = re.compile(
    r"<script\s[^<>]{0,200}?ld\+json[^<>]{0,200}+>((?:[^<]++|<(?!/script))*+)", re.I
)
_NOT_THE_TEXT = ("ImageObject", "VideoObject", "AudioObject")


def in_pdf(data: bytes, aigc_entry: str, xmp: bytes, trust: str | None) -> list[Label]:
    """`xmp` is the catalog's. A picture inside may have its own, which says nothing of the text."""
    labels = _manifest(data, "application/pdf", trust)
    if not labels and _DECLARED_IN_PDF.search(data):
        reason = "the PDF names a manifest that is damaged, or that covers only a part of it"
        labels.append(unread("file", "unverified", reason))
    if aigc_entry.strip():
        labels.append(aigc.label(aigc_entry, "document properties"))
    return labels + in_xml(xmp, "XMP metadata")


def in_picture(data: bytes, trust: str | None) -> list[Label]:
    media_type = next((kind for start, kind in _PICTURES if data.startswith(start)), "image/avif")
    _, start, rest = data.partition(_XMP_START)
    xmp = start + b"".join(rest.partition(_XMP_END)[:2])
    return _manifest(data, media_type, trust) + in_xml(xmp, "XMP metadata")


def _manifest(data: bytes, media_type: str, trust: str | None) -> list[Label]:
    has_sign = any(sign in data for sign in _SIGNS_OF_C2PA)
    return [label] if has_sign and (label := verified(data, media_type, "file", trust)) else []


def of_signed_zip(data: bytes, trust: str | None) -> Label:
    """For a zip, or a document that is one, which has a `ZIP_MANIFEST`."""
    reason = "its manifest is damaged, or the zip was packed in a way that C2PA does not allow"
    return verified(data, "application/zip", "file", trust) or unread("file", "unverified", reason)


def is_manifest(attachment: bytes) -> bool:
    """A PDF holds its manifest as an attachment, which is no document."""
    return attachment.startswith(b"\0") and attachment[4:8] == b"jumb"


def _of_source_type(source_type: str, where: str) -> list[Label]:
    details = {"digital_source_type": detail(source_type.strip())}
    return [Label("iptc", "unsigned", where, True, details)] if is_generated(source_type) else []


def in_page(html: str) -> list[Label]:
    labels = []
    for script in _JSON_LD.findall(html) if "igitalSourceType" in html else ():
        with suppress(ValueError, RecursionError):
            for source_type in _source_types(msgspec.json.decode(script)):
                labels += _of_source_type(source_type, "page's source")
    return labels[:1]


def _source_types(value: object, is_one: bool = False) -> Iterator[str]:
    """One may be a string, a list or an object. That of a picture says nothing of the text."""
    if isinstance(value, list):
        yield from (found for item in value for found in _source_types(item, is_one))
    elif isinstance(value, dict) and value.get("@type") not in _NOT_THE_TEXT:
        for name, item in value.items():
            yield from _source_types(item, is_one or name.lower().endswith("digitalsourcetype"))
    elif isinstance(value, str) and is_one:
        yield value


def in_xml(data: bytes, where: str) -> list[Label]:
    labels = []
    for name, value in _properties(data):
        if name == aigc.NAME and value.strip():
            labels.append(aigc.label(value, where))
        elif name == "DigitalSourceType":
            labels += _of_source_type(value, where)
        if len(labels) == _MOST_LABELS:
            break
    return labels


def _properties(data: bytes) -> list[tuple[str, str]]:
    """XMP writes one as an element or an attribute. Office files give its name in `name`."""
    if aigc.NAME.encode() not in data and b"DigitalSourceType" not in data and b"\0" not in data:
        return []
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    try:
        root = etree.fromstring(data.strip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError:
        return []
    found: list[tuple[str, str]] = []
    for element in root.iter(etree.Element) if root is not None else ():
        attributes = {_local(str(name)): str(value) for name, value in element.items()}
        found += attributes.items()
        name = attributes.get("name") or _local(element.tag)
        if name in (aigc.NAME, "DigitalSourceType"):
            text = "".join(map(str, element.itertext()))
            found.append((name, attributes.get("resource") or attributes.get("content") or text))
    return found


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]
