"""Known breaches that a gate accepts, each by its rule and a digest of its text."""

import hashlib
import json
from collections.abc import Set
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from wmk.core.errors import WmkError, first_line
from wmk.inputs.document import Document
from wmk.text.line_ends import normalised

Breach: TypeAlias = Literal["watermark-missing", "watermark-found", "repetition"]
Known: TypeAlias = tuple[Breach, str]

FORMAT = "wmk-baseline-1"


class _Entry(msgspec.Struct):
    rule: Breach
    sha256: str


class _File(msgspec.Struct):
    format: Literal["wmk-baseline-1"]
    breaches: list[_Entry]


def text_digest(document: Document) -> str:
    """It holds wherever the text moves, and whichever line ends a checkout gives it."""
    if document.text or document.token_ids is None:
        content = normalised(document.text or "").encode()
    else:
        content = msgspec.json.encode(document.token_ids.tolist())
    return hashlib.sha256(content).hexdigest()


def read_baseline(path: Path) -> frozenset[Known]:
    try:
        saved = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else first_line(error)
        raise WmkError(
            f"cannot read the baseline {path}: {cause}; make one with --write-baseline"
        ) from None
    return frozenset((entry.rule, entry.sha256) for entry in saved.breaches)


def baseline_json(breaches: Set[Known]) -> str:
    """Sorted, and one to a line, so that a change shows in a diff."""
    lines = (json.dumps({"rule": rule, "sha256": digest}) for rule, digest in sorted(breaches))
    return f'{{"format": "{FORMAT}", "breaches": [\n' + ",\n".join(lines) + "\n]}\n"
