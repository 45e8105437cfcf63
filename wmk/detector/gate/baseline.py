"""Known breaches that a gate accepts, each by its rule and a digest of what was scored."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from wmk.core.errors import WmkError, first_line
from wmk.core.files import output
from wmk.detector.result import Finding
from wmk.inputs.document import Document
from wmk.text.line_ends import normalised

Breach: TypeAlias = Literal["watermark-missing", "watermark-found", "repetition", "label"]
Known: TypeAlias = tuple[Breach, str]

FORMAT = "wmk-baseline-1"
_LONGEST_PLACEHOLDER = 100  # characters
_IN_A_SHEET = re.compile(r"/sheet-\d+$")
_UNSEEN = re.compile("(?<= )[\u200b\ufeff]++ |(?<=\n)[\u200b\ufeff]++\n\n|[\u200b\ufeff]")


class _Entry(msgspec.Struct):
    rule: Breach
    sha256: str


class _File(msgspec.Struct):
    format: Literal["wmk-baseline-1"]
    breaches: list[_Entry]


def text_digest(text: str) -> str:
    """It holds wherever the text moves, and whichever line ends a checkout gives it."""
    return hashlib.sha256(normalised(text).encode()).hexdigest()


def scored_digest(finding: Finding) -> str:
    """Of what was scored. Many records may have one placeholder, such as [REDACTED], for a text."""
    text, ids = finding.document.text, finding.document.token_ids
    if ids is None or (text and finding.scored == "text"):
        return text_digest(text or "")
    spelled = msgspec.json.encode(ids.tolist()).decode()
    return text_digest(f"{text}\0{spelled}" if finding.scored == "both" else spelled)


def accepts(baseline: Set[Known], rule: Breach, finding: Finding) -> bool:
    """A stored baseline may name only a record's text, which will do if that is no placeholder."""
    text = finding.document.text or ""
    if (rule, scored_digest(finding)) in baseline:
        return True
    if finding.scored != "text":
        return len(text) > _LONGEST_PLACEHOLDER and (rule, text_digest(text)) in baseline
    return any((rule, text_digest(each)) in baseline for each in _as_first_read(finding.document))


def _as_first_read(document: Document) -> Iterator[str]:
    """The texts that a baseline of 0.1.0 may name, since its readers lost some characters."""
    text = (document.text or "").replace("\xad", "").replace("\xa0", " ")
    if document.container:
        yield text
        yield (text := _UNSEEN.sub("", text))  # in office documents
        yield re.sub("[\u1680\u2000-\u200a\u202f\u205f\u3000]", " ", text)  # in OpenDocument
    elif _IN_A_SHEET.search(document.source or ""):
        text = re.sub("[\u200b\ufeff]", "", text)
        for cell in (text, text.replace("\n", " ")):  # Excel's line ends were lost, and guessed
            cell = re.sub(r"(?<=\S)  (?=\S)", "\n\n", cell)
            yield re.sub(r"(?<=[.:!?*]) ( *+(?:-|\d{1,2}\.) )(?=[A-Z*])", r"\n\1", cell).strip()


def read_baseline(path: Path) -> frozenset[Known]:
    try:
        saved = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else first_line(error)
        raise WmkError(
            f"cannot read the baseline {path}: {cause}; make one with --write-baseline"
        ) from None
    return frozenset((entry.rule, entry.sha256) for entry in saved.breaches)


def refuse_unwritable(path: Path) -> None:
    """Before the scan, which may be long."""
    if path.is_dir():
        raise WmkError(f"{path} is a folder; give --write-baseline a file")
    if str(path) == "-" or (path.exists() and not path.is_file()):
        return
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise WmkError(f"cannot write {path}: {error.strerror}; check --write-baseline") from None


def write_baseline(path: Path, breaches: Set[Known]) -> None:
    """Sorted, and one to a line, so that a change shows in a diff."""
    lines = (json.dumps({"rule": rule, "sha256": digest}) for rule, digest in sorted(breaches))
    with output(path, "--write-baseline") as out:
        out.write(f'{{"format": "{FORMAT}", "breaches": [\n' + ",\n".join(lines) + "\n]}\n")
