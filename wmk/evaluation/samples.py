"""The texts that an evaluation is run on, and which watermark each set belongs to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from wmk.core.errors import WmkError
from wmk.core.notes import at_line
from wmk.evaluation.figures import Source
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

MAX_DOCUMENTS = 20_000
_CHOOSING = ("where", "field", "group_by", "input_format")


@dataclass(frozen=True)
class Sample:
    documents: Sequence[Document] = ()
    files: Mapping[str, str | None] = field(default_factory=dict)
    passed_over: Mapping[str, int] = field(default_factory=dict)
    is_cut_short: bool = False
    flags: Mapping[str, str] = field(default_factory=dict)  # those that chose its documents

    def source(self, role: str) -> Source:
        passed_over = {reason: n for reason, n in sorted(self.passed_over.items()) if n}
        return Source(role, len(self.documents), dict(self.files), passed_over, self.is_cut_short)


@dataclass(frozen=True)
class Marked:
    """One watermark's own text, and sets of edited copies of it by name."""

    original: Sample = Sample()
    edited: Mapping[str, Sample] = field(default_factory=dict)


def read_sample(
    paths: Sequence[str], read_options: ReadOptions, most: int, *, only_answers: bool
) -> Sample:
    """In a log of marked text, the reasoning and the history need not be marked."""
    reader, skipped = Reader(read_options, digests={}), Counter[Any]()

    def wanted() -> Iterable[Document]:
        for document in reader.read(paths):
            if document.error:
                raise WmkError(f"{at_line(document.source, document.line)}: {document.error}")
            if only_answers and document.part != "answer":
                skipped["not_answers"] += 1
            else:
                yield document

    found = list(islice(wanted(), most + 1))
    if paths and not found:
        kind = "answer" if skipped else "document"
        raise WmkError(f"found no {kind} in {', '.join(paths)}; check the paths and --where")
    digests = reader.digests or {}
    names = dict.fromkeys([*digests, *(d.source for d in found[-1:] if d.source and found[most:])])
    files = {name: digests.get(name) for name in names}
    flags = {name: value for name in _CHOOSING if (value := getattr(read_options, name))}
    passed_over = skipped + reader.passed_over.counts
    return Sample(found[:most], files, passed_over, len(found) > most, flags)


def owner_of(label: str | None, names: Sequence[str], what: str, form: str) -> str:
    """Which of the watermarks `names` a set of texts belongs to. `form` shows how to say so."""
    if label is None and len(names) == 1:
        return names[0]
    if label is None or label not in names:
        raise WmkError(
            f"it is not clear which watermark {what} belongs to; write {form}, where WATERMARK is "
            f"one of: {', '.join(names)}"
        )
    return label


def edited_set(label: str, names: Sequence[str]) -> tuple[str, str]:
    """The watermark and the set's name, from NAME or WATERMARK:NAME."""
    owner, colon, name = label.rpartition(":")
    if not colon or (len(names) == 1 and owner not in names):
        return owner_of(None, names, f"the edited set {label!r}", "WATERMARK:NAME"), label
    return owner_of(owner, names, f"the edited set {label!r}", "WATERMARK:NAME"), name
