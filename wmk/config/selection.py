"""Which watermarks are in play: flags beat the environment, which beats the config file."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wmk.config.files import Config, Entry, find_config
from wmk.config.keys import key_readings
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.schemes.keys import KeyLike
from wmk.schemes.registry import DEFAULT_SCHEME
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.watermark import Watermark, tenants_of

KEY_VARIABLE = "WMK_KEY"
_ASSUMED_SCHEME = Note(
    "assumed_scheme",
    f"No scheme was named, so {DEFAULT_SCHEME} was assumed, which is wmk's own and no engine's.",
    "For text that an engine marked, give --scheme or its --config.",
)
_ASSUMED_DECIMAL = Note(
    "assumed_decimal",
    "The key was read as decimal, but SGLang reads the same digits as hex. If that is where it "
    "comes from, write 0x before each key.",
)


@dataclass(frozen=True)
class Selection:
    """A config file, and the flags that choose among its entries or override them."""

    config: Config
    key: KeyLike | None = field(default=None, repr=False)  # as it was typed
    key_file: Path | None = None
    scheme: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    tokenizer: str | None = None
    names: Sequence[str] = ()
    tenant: str | None = None

    @property
    def own_files(self) -> list[Path]:
        """The config and every key file, which must be neither scanned nor overwritten."""
        return [*self.config.own_files, *filter(None, [self.key_file])]

    def watermarks(self) -> list[Watermark]:
        entries = self.entries()
        if len(entries) > 1 and (self._key_source() or self.scheme or self.params):
            raise WmkError(
                f"{self.config.path} has several entries, so a key (by flag or {KEY_VARIABLE}), "
                f"--scheme or --param needs one --watermark, of: {self._names()}"
            )
        marks = [self.overridden(entry).watermark() for entry in entries]
        for alternative in self._undecided():
            with suppress(WmkError):  # a setting that only the first engine has decides for it
                marks.append(self.overridden(alternative).watermark())
        return marks if self.tenant is None else _for_tenant(marks, self.tenant)

    def unlisted_tenant_warning(self) -> str | None:
        lists = [entry.tenants for entry in self.entries() if entry.tenants]
        if self.tenant is None or not lists or any(self.tenant in tenants for tenants in lists):
            return None
        return (
            f"the id given to --tenant is not in {lists[0].path}, so a search would not find its "
            "text; check the id, or add it there"
        )

    def watermarks_for_library(self) -> list[Watermark]:
        """The command prints the config's warning itself."""
        if self.config.warning:
            warnings.warn(self.config.warning, stacklevel=3)
        return self.watermarks()

    def one_watermark(self) -> Watermark:
        if len(self.entries()) > 1:
            raise WmkError(f"choose one watermark with --watermark, of: {self._names()}")
        return self.watermarks()[0]

    def _undecided(self) -> list[Entry]:
        """The other things that an engine's file may mean, which no flag has ruled out."""
        chosen = self.entries()
        return [entry for entry in self._readings() if entry not in chosen]

    def _readings(self) -> list[Entry]:
        if not self.config.alternatives:
            return []
        named = [*self.config.entries, *self.config.alternatives]
        if self.names:
            named = [e for e in named if e.label in self.names or e.profile in self.names]
        if not self.scheme:
            return named
        return [entry for entry in named if entry.scheme == self.scheme.lower()] or named[:1]

    def one_watermark_warning(self) -> str | None:
        chosen = self.entries()[0]
        for other in self._undecided():
            if other.profile == chosen.profile:
                return (
                    f"{self.config.path} was read as {chosen.scheme}, but {other.writer} could "
                    f"have written it too; if it did, add --watermark {other.label}"
                )
        return None

    def assumptions(self) -> list[Note]:
        """What was chosen without being asked for, and so could hide a mark."""
        notes, entries = [], self.entries()
        has_own_key = any(e.key is not None or e.key_file or e.key_env for e in entries)
        if "key_env" in self._key_source() and has_own_key:
            sentence = (
                f"The key came from {KEY_VARIABLE}, which replaced the one in {self.config.path}. "
                "Unset it to use the file's."
            )
            notes.append(Note("assumed_key", sentence))
        if not self.scheme and not all(entry.names_scheme for entry in entries):
            notes.append(_ASSUMED_SCHEME)
        if any(_may_mean_hex(self.overridden(entry)) for entry in entries):
            notes.append(_ASSUMED_DECIMAL)
        return notes

    def _labels(self) -> list[str]:
        return [entry.label for entry in (*self.config.entries, *self.config.alternatives)]

    def _names(self) -> str:
        return ", ".join(self._labels())

    def entries(self) -> list[Entry]:
        if self.names and not self.config.entries:
            raise WmkError("no wmk.toml has entries to choose from; give --config, or run wmk init")
        for name in self.names:
            if name not in self._labels():
                raise WmkError(f"no watermark is called {name!r}; choose from: {self._names()}")
        readings = self._readings()
        named = [e for e in readings or self.config.entries if e.label in self.names]
        return named or readings[:1] or list(self.config.entries) or [Entry()]

    def _key_source(self) -> dict[str, Any]:
        """The field of an entry that a flag or the environment sets, if any."""
        if self.key is not None and self.key_file:
            raise WmkError("give --key or --key-file, not both")
        if self.key is not None:
            return {"key": self.key}
        if self.key_file:
            return {"key_file": self.key_file}
        overrides = os.environ.get(KEY_VARIABLE) and not self._is_an_entrys_own_variable
        return {"key_env": KEY_VARIABLE} if overrides else {}

    @cached_property
    def _is_an_entrys_own_variable(self) -> bool:
        return any(entry.key_env == KEY_VARIABLE for entry in self.config.entries)

    def overridden(self, entry: Entry) -> Entry:
        if source := self._key_source():
            entry = replace(replace(entry, key=None, key_file=None, key_env=None), **source)
        scheme = (self.scheme or entry.scheme).lower()
        inherited = entry.params if scheme == entry.scheme else {}
        if "gpu" in self.params:  # it stands for the other two
            inherited = {n: v for n, v in inherited.items() if n not in ("rng", "cuda_threads")}
        return replace(
            entry,
            scheme=scheme,
            params=inherited | self.params,
            tokenizer=self.tokenizer or entry.tokenizer,
        )


def _for_tenant(marks: list[Watermark], tenant: str) -> list[Watermark]:
    """It applies to the entries that list tenants, or to all if none does."""
    listing = any(map(tenants_of, marks))
    return [mark.for_tenant(tenant) if tenants_of(mark) or not listing else mark for mark in marks]


def _may_mean_hex(entry: Entry) -> bool:
    def has_two_readings(written: KeyLike) -> bool:
        return isinstance(written, str) and len(key_readings(written)) > 1

    is_sglangs = entry.scheme == SglangGumbel.name and entry.key_format == "decimal"
    is_a_pipe = entry.key_file and not entry.key_file.is_file()  # which can be read only once
    return is_sglangs and not is_a_pipe and entry.read_key(has_two_readings)


def load_watermarks(
    config: str | os.PathLike[str] | None = None, *, name: str | None = None
) -> list[Watermark]:
    """The watermarks that the command would use, or only the one called `name`.

    `config` is a wmk.toml or an engine's JSON; by default, the nearest wmk.toml. `WMK_KEY`
    applies as it does on the command line. A JSON file that two programs could have written gives
    both readings.
    """
    selection = Selection(find_config(config), names=() if name is None else [name])
    return selection.watermarks_for_library()
