"""The labels in a file's metadata. Those in its text are found when that is scored."""

import re

from wmk.labels import aigc, metadata
from wmk.labels.c2pa_verifier import unread, verified
from wmk.labels.label import Label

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


def in_pdf(data: bytes, aigc_entry: str, xmp: bytes, trust: str | None) -> list[Label]:
    """`xmp` is the catalog's. A picture inside may have its own, which says nothing of the text."""
    labels = _manifest(data, "application/pdf", trust)
    if not labels and _DECLARED_IN_PDF.search(data):
        reason = "the PDF names a manifest that is damaged, or that covers only a part of it"
        labels.append(unread("file", "unverified", reason))
    if aigc_entry.strip():
        labels.append(aigc.label(aigc_entry, "document properties"))
    return labels + metadata.in_xml(xmp, "XMP metadata")


def in_picture(data: bytes, trust: str | None) -> list[Label]:
    media_type = next((kind for start, kind in _PICTURES if data.startswith(start)), "image/avif")
    _, start, rest = data.partition(_XMP_START)
    xmp = start + b"".join(rest.partition(_XMP_END)[:2])
    return _manifest(data, media_type, trust) + metadata.in_xml(xmp, "XMP metadata")


def _manifest(data: bytes, media_type: str, trust: str | None) -> list[Label]:
    has_sign = any(sign in data for sign in _SIGNS_OF_C2PA)
    return [label] if has_sign and (label := verified(data, media_type, "file", trust)) else []


def in_properties(xml: bytes) -> list[Label]:
    """For a part whose name `PROPERTIES` matches."""
    return metadata.in_xml(xml, "document properties")


def of_signed_zip(data: bytes, trust: str | None) -> Label:
    """For a zip, or a document that is one, which has a `ZIP_MANIFEST`."""
    reason = "its manifest is damaged, or the zip was packed in a way that C2PA does not allow"
    return verified(data, "application/zip", "file", trust) or unread("file", "unverified", reason)


def is_manifest(attachment: bytes) -> bool:
    """A PDF holds its manifest as an attachment, which is no document."""
    return attachment.startswith(b"\0") and attachment[4:8] == b"jumb"
