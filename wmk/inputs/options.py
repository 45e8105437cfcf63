"""How paths are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.select import Selector, check_field, check_grouping

INPUT_FORMATS = ("text", "jsonl", "json", "events", "log", "csv", "tsv", "parquet")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    field: str | None = None
    where: str | None = None
    group_by: str | None = None
    tenant_field: str | None = None
    input_format: str | None = None
    encoding: str = "utf-8"
    encoding_is_given: bool = False  # so that even UTF-8 overrides a charset label
    ocr: bool = False
    labels_suffice: bool = False  # a file with a label is no error for having no legible words
    trust: str | None = None  # more certificates for C2PA signers, as PEM
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    own_files: Sequence[Path] = ()  # passed over in folders
    unreadable_is_error: bool = False  # under a gate, no file that may hold text is passed over
    scan_other_text: bool = False  # a record's other strings are scanned, and not only named
    needs_answers: bool = False  # a request must have its reply, and nothing may stand in for it

    @property
    def record_expressions(self) -> tuple[str | None, ...]:
        """Those that a `Selector` takes."""
        return self.where, self.group_by, self.tenant_field

    def unused_flags(self, why: str) -> tuple[Note, ...]:
        """A note for each flag that was given, and applies only to records."""
        flags = {"--field": self.field, "--where": self.where}
        given = [flag for flag in flags if flags[flag]]
        return tuple(Note("unused_flag", f"{flag} was not used: {why}.") for flag in given)

    def __post_init__(self) -> None:
        if self.input_format not in (None, *INPUT_FORMATS):
            raise WmkError(
                f"unknown input format {self.input_format!r}; give --input-format one of "
                + ", ".join(INPUT_FORMATS)
            )
        check_field(self.field)
        check_grouping(self.field, self.group_by)
        check_grouping(self.field, self.tenant_field, "--tenant-field")
        Selector(*self.record_expressions)
        try:
            "".encode(self.encoding)
        except LookupError:
            raise WmkError(
                f"unknown encoding {self.encoding!r}; give --encoding a name such as utf-16 or "
                "cp1252"
            ) from None
        if self.ocr:
            from wmk.inputs.containers.pages.ocr import require_tesseract

            require_tesseract()

    @property
    def given_encoding(self) -> str | None:
        return self.encoding if self.encoding_is_given or self.encoding != "utf-8" else None
