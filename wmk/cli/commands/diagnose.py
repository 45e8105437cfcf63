"""`wmk diagnose`."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Annotated

import typer

from wmk.cli.flags.declaring import MARK, SCORING, flag, settings_flag
from wmk.cli.flags.input import InputFlags, Paths
from wmk.cli.flags.watermark import Config, KeyFlags, WatermarkFlags, WatermarkName
from wmk.cli.output.streams import tell, warn
from wmk.config.files import Entry
from wmk.config.keys import key_readings
from wmk.config.selection import Selection
from wmk.core.errors import WmkError
from wmk.core.notes import at_line
from wmk.detector import DEFAULT_ALPHA, Settings
from wmk.evaluation.diagnosis.tokenizers import find_settings
from wmk.inputs.document import Document
from wmk.inputs.reader import Reader
from wmk.reports.terminal.diagnosis import explain_fit, explain_miss, toml_entry
from wmk.reports.wording.summary_wording import passed_over_lines
from wmk.schemes.keys import Key
from wmk.schemes.parameters import check_settings
from wmk.schemes.registry import BUILT_IN, scheme_name

_MOST_TOKENS = 200_000  # several times what is tested, so that the sample is spread out
_LISTED_ERRORS = 10


def diagnose(
    paths: Paths,
    key_flags: KeyFlags,
    *,
    tokenizer: Annotated[
        list[str] | None,
        flag(
            MARK,
            "Try this tokenizer before those in the hub's local cache. Repeat it for more.",
        ),
    ] = None,
    scheme: Annotated[
        str | None, flag(MARK, "Compare what is found with this scheme. All are searched.")
    ] = None,
    param: Annotated[
        list[str] | None, settings_flag(MARK, "Try this setting too, and compare with it.")
    ] = None,
    config: Config = None,
    watermark: WatermarkName = None,
    inputs: InputFlags,
    alpha: Annotated[
        float,
        flag(SCORING, "Accept this chance that the whole search finds a mark that is not there."),
    ] = DEFAULT_ALPHA,
) -> None:
    """Find the settings of text that you believe is marked, and print a wmk.toml entry.
    The key is read both as decimal and as hex.

    wmk diagnose marked.jsonl --key-file wmk.key > found.toml
    """
    Settings(alpha=alpha)  # refuses a bad alpha before the files are read
    first_tokenizer = tokenizer[0] if tokenizer else None
    selection = WatermarkFlags(
        **asdict(key_flags),
        scheme=scheme,
        param=param,
        tokenizer=first_tokenizer,
        config=config,
        watermark=watermark,
    ).selection()
    keys = _keys(selection)
    present = [_checked(selection.overridden(entry)) for entry in selection.entries()]
    reader = Reader(inputs.read_options(selection.own_files))
    documents, unread = _opening(reader.read(paths))
    tell(*passed_over_lines(reader.passed_over))
    if not documents:
        raise WmkError("found no document that could be read; check the paths")

    diagnosis = find_settings(documents, keys, tokenizer or (), present, alpha, _announce)
    for cause in diagnosis.unavailable.values():
        warn(f"a tokenizer was not tried: {cause}")
    fits = diagnosis.fits
    tell(*(explain_fit(diagnosis, present) if fits else explain_miss(diagnosis, alpha)))
    if not fits:
        raise typer.Exit(2 if unread else 1)  # the mark may be in what was not read
    print(toml_entry(diagnosis.best), end="")


def _checked(entry: Entry) -> Entry:
    if (scheme := scheme_name(entry.scheme)) not in BUILT_IN:
        raise WmkError(f"{scheme} is a plug-in, with no settings to search; use wmk detect")
    return replace(entry, params=check_settings(BUILT_IN[scheme], entry.params))


def _keys(selection: Selection) -> dict[str, Key]:
    readings = [selection.overridden(entry).read_key(key_readings) for entry in selection.entries()]
    if any(reading != readings[0] for reading in readings):
        raise WmkError("the config has several keys; choose one with --watermark, or give --key")
    return readings[0]


def _opening(documents: Iterable[Document]) -> tuple[list[Document], int]:
    """The first documents that can be read, and how many could not."""
    kept: list[Document] = []
    unread = size = 0
    for document in documents:
        if document.error:
            unread += 1
            if unread <= _LISTED_ERRORS:
                tell(f"wmk: {at_line(document.source, document.line)}: {document.error}")
        elif size > _MOST_TOKENS:
            tell(f"Using only the first {len(kept):,} documents.")
            break
        else:
            kept.append(document)
            size += document.size + 1
    if unread > _LISTED_ERRORS:
        tell(f"wmk: in all, {unread:,} documents could not be read")
    return kept, unread


def _announce(tokenizer: str | None) -> None:
    tell(f"Searching with {tokenizer or 'the saved token ids alone'}...")
