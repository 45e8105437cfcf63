"""The labels in what describes a file: its XMP, an office file's properties, a page's JSON-LD."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from wmk.labels import aigc
from wmk.labels.label import Label, detail

_MOST_LABELS = 10
# IPTC's digital source types, which XMP, C2PA and schema.org all use.
_BY_A_MODEL = ("trainedalgorithmicmedia", "compositewithtrainedalgorithmicmedia")
_WITHOUT_A_MODEL = ("digitalcapture", "digitalcreation", "humanedits")
_JSON_LD = re.compile(
    r"<script\s[^<>]{0,200}?ld\+json[^<>]{0,200}+>((?:[^<]++|<(?!/script))*+)", re.I
)
_NOT_THE_TEXT = ("ImageObject", "VideoObject", "AudioObject")


def is_generated(source_type: str) -> bool | None:
    term = re.split("[/:]", source_type.strip())[-1].lower().removesuffix("digitalsource")
    if term in _BY_A_MODEL:
        return True
    return False if term in _WITHOUT_A_MODEL else None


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
