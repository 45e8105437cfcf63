"""A label: something in a file's bytes that says where it came from, and that anyone can read."""

import re
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec.structs import replace

Kind: TypeAlias = Literal["c2pa", "microsoft", "aigc", "iptc", "hidden-text"]
Status: TypeAlias = Literal["unsigned", "valid", "invalid", "unverified"]
Range: TypeAlias = tuple[int, int]

_LONGEST_DETAIL = 1000  # characters
# IPTC's digital source types, which XMP, C2PA and schema.org all use.
_BY_A_MODEL = ("trainedalgorithmicmedia", "compositewithtrainedalgorithmicmedia")
_WITHOUT_A_MODEL = ("digitalcapture", "digitalcreation", "humanedits")


class Label(msgspec.Struct, frozen=True):
    """`ai_generated` is what the label says, which only a trusted signer vouches for."""

    kind: Kind
    status: Status
    where: str
    ai_generated: bool | None
    details: dict[str, Any]  # its strings are the document's own text, and may be hostile

    def censored(self, conceal: Callable[[str], str]) -> "Label":
        details = {
            conceal(name): conceal(value) if isinstance(value, str) else value
            for name, value in self.details.items()
        }
        return replace(self, details=details)


def detail(value: object) -> str | None:
    """A value that a document gave, if it is text, cut to a length that a report can show."""
    if not isinstance(value, str):
        return None
    return value if len(value) <= _LONGEST_DETAIL else f"{value[:_LONGEST_DETAIL]}..."


def is_generated(source_type: str) -> bool | None:
    term = re.split("[/:]", source_type.strip())[-1].lower().removesuffix("digitalsource")
    if term in _BY_A_MODEL:
        return True
    return False if term in _WITHOUT_A_MODEL else None
