"""A Word file's XML with its tracked changes rejected, and with labels on what is not shown.

A label is a highlight in a colour of our own, since mammoth can map that to a tag.
"""

import re
from collections.abc import Callable
from typing import Any

from lxml import etree

from wmk.inputs.containers.unreadable import damaged

DELETED, HIDDEN = "wmk-deleted", "wmk-hidden"
_TRACKED = re.compile(rb"<(?:\w++:)?(?:ins|del|moveFrom|moveTo)[\s/>]")
_HIDDEN = re.compile(rb"<(?:\w++:)?vanish[\s/>]")
_RENAMED = {
    "del": "ins",
    "moveFrom": "moveTo",
    "delText": "t",
    "delInstrText": "instrText",
}
_OFF = ("0", "false", "off")

Parts = dict[str, bytes]


def with_changes_rejected(parts: Parts) -> Parts:
    """What one person inserted and another deleted is kept, since no other version has it."""
    return _rewritten(parts, _TRACKED, _reject)


def with_hidden_text_labelled(parts: Parts) -> Parts:
    return _rewritten(parts, _HIDDEN, _label_hidden)


def _rewritten(parts: Parts, sign: re.Pattern[bytes], change: Callable[[Any], None]) -> Parts:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    changed = {}
    for name, xml in parts.items():
        if name.startswith("word/") and sign.search(xml):
            try:
                root = etree.fromstring(xml, parser)
            except etree.XMLSyntaxError as error:
                raise damaged(error) from None
            change(root)
            changed[name] = etree.tostring(root, encoding="utf-8")
    return parts | changed


def _reject(root: Any) -> None:
    for run in list(root.iter("{*}r")):
        changes = set(map(_name, run.iterancestors("{*}ins", "{*}del", "{*}moveTo", "{*}moveFrom")))
        if "del" in changes:
            _label(run, DELETED)
        elif changes and "moveFrom" not in changes:
            run.getparent().remove(run)
    for element in list(root.iter("{*}ins", *(f"{{*}}{name}" for name in _RENAMED))):
        name, parent = _name(element), element.getparent()
        if parent is None:
            continue
        if name == "ins":
            if _name(parent) == "rPr":  # a break between paragraphs, which is now the one to go
                element.tag = _beside(element, "del")
        else:
            element.tag = _beside(element, _RENAMED[name])


def _label_hidden(root: Any) -> None:
    for switch in root.findall(".//{*}r/{*}rPr/{*}vanish"):
        if switch.get(_beside(switch, "val")) not in _OFF:
            _label(switch.getparent().getparent(), HIDDEN)


def _label(run: Any, colour: str) -> None:
    if (properties := run.find("{*}rPr")) is None:
        run.insert(0, properties := run.makeelement(_beside(run, "rPr")))
    properties.insert(0, run.makeelement(_beside(run, "highlight"), {_beside(run, "val"): colour}))


def _name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _beside(element: Any, name: str) -> str:
    """`name` in the element's namespace, of which Word has two."""
    return str(element.tag.removesuffix(_name(element))) + name
