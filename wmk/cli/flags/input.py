"""How the input is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from wmk.cli.flags.declaring import INPUT, flag
from wmk.config.files import DetectDefaults
from wmk.inputs.options import INPUT_FORMATS, ReadOptions

Ocr = Annotated[
    bool,
    flag(INPUT, "Read screenshots, scanned pages and documents' pictures, with Tesseract."),
]
Paths = Annotated[
    list[str], typer.Argument(help="Read these files or folders; - reads stdin.", metavar="PATH...")
]


@dataclass(frozen=True, kw_only=True)
class RecordFlags:
    field: Annotated[
        str | None,
        flag(
            INPUT,
            "Read each record's text from this column, dotted path or JMESPath expression, such as "
            "reply.body.",
            metavar="EXPR",
        ),
    ] = None
    where: Annotated[
        str | None,
        flag(
            INPUT,
            "Read only the records for which this JMESPath expression is true, such as "
            "\"status == 'success'\". The others are counted.",
            metavar="EXPR",
        ),
    ] = None
    input_format: Annotated[
        str | None,
        flag(
            INPUT,
            f"Read files as this format, and do not guess: {', '.join(INPUT_FORMATS)}.",
            metavar="FORMAT",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        flag(
            INPUT,
            "Decode text with this encoding, such as utf-16, whatever a page or a mail declares. "
            "The default is UTF-8.",
            metavar="NAME",
        ),
    ] = None

    def read_options(self, own_files: Sequence[Path]) -> ReadOptions:
        return ReadOptions(
            field=self.field,
            where=self.where,
            input_format=self.input_format,
            encoding=self.encoding or "utf-8",
            encoding_is_given=bool(self.encoding),
            own_files=own_files,
        )


@dataclass(frozen=True, kw_only=True)
class InputFlags(RecordFlags):
    include: Annotated[
        list[str] | None,
        flag(INPUT, "In folders, read only the files that match this pattern.", metavar="GLOB"),
    ] = None
    exclude: Annotated[
        list[str] | None,
        flag(INPUT, "In folders, leave out the files that match this pattern.", metavar="GLOB"),
    ] = None

    def read_options(self, own_files: Sequence[Path]) -> ReadOptions:
        options = super().read_options(own_files)
        return replace(options, include=self.include or (), exclude=self.exclude or ())

    def with_saved(self, saved: DetectDefaults) -> "InputFlags":
        return replace(
            self,
            field=flag_or_saved(self.field, saved.field),
            where=flag_or_saved(self.where, saved.where),
            include=self.include or saved.include,
            exclude=self.exclude or saved.exclude,
        )


def flag_or_saved(given: str | None, saved: str | None) -> str | None:
    """An empty flag sets aside what wmk.toml says."""
    return (saved if given is None else given) or None
