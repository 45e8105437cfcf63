"""The labels in the XML that describes a file: its XMP packet, or an office file's properties."""

from wmk.labels import aigc, iptc
from wmk.labels.label import Label

_MOST_LABELS = 10


def in_xml(data: bytes, where: str) -> list[Label]:
    labels = []
    for name, value in _properties(data):
        if name == aigc.NAME and value.strip():
            labels.append(aigc.label(value, where))
        elif name == "DigitalSourceType":
            labels += iptc.of_source_type(value, where)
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
