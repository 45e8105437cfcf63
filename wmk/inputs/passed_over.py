"""What was in the input and is not a document: counted by reason, and the files named."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, TypeAlias

from wmk.core.notes import Note

Reason: TypeAlias = Literal[
    "unreadable_files",  # may hold text, in a form that wmk cannot read
    "binary_files",  # images, weights and the like
    "pictures",  # inside a document; named only if large enough to hold a paragraph
    "system_files",  # .DS_Store, Thumbs.db and the lock files of office programs
    "textless_sheets",  # of a workbook whose text is on other sheets
    "ignored",  # by .gitignore, --include or --exclude
    "special_files",
    "wmk_files",  # configs, keys and other secrets, and the report itself
    "tool_calls",  # turns that call a tool with no text in its arguments
    "filtered_records",  # by --where
    "other_records",  # of a known log, which hold no model output
    "short_records",  # of no known shape, with no prose of their own
]
NAMED_FOR_EACH_REASON = 50
_MOST_CAUSES = 10_000


@dataclass
class PassedOver:
    counts: Counter[Reason] = field(default_factory=Counter)
    files: dict[Reason, list[str]] = field(default_factory=dict)
    # For a statement, in which every file that was not read has a row.
    causes: dict[str, tuple[Reason, Note | None]] = field(default_factory=dict)
    parts: set[str] = field(default_factory=set)  # those that are part of a document that was read

    def add(self, reason: Reason, file: str | None = None, cause: Note | None = None) -> None:
        self.counts[reason] += 1
        if file is not None:
            self._name(reason, [file])
            self._explain({file: (reason, cause)})

    def merge(self, later: "PassedOver") -> None:
        self.counts.update(later.counts)
        self.parts |= later.parts
        self._explain(later.causes)
        for reason, files in later.files.items():
            self._name(reason, files)

    def _explain(self, causes: dict[str, tuple[Reason, Note | None]]) -> None:
        self.causes.update(islice(causes.items(), _MOST_CAUSES - len(self.causes)))

    def _name(self, reason: Reason, files: list[str]) -> None:
        named = self.files.setdefault(reason, [])
        named += files[: NAMED_FOR_EACH_REASON - len(named)]
