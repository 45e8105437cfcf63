"""Config files: wmk.toml, and the JSON or YAML that other engines keep their marks in."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from wmk.config.engine_configs import by_profile, from_vllm_yaml, translate
from wmk.config.engine_fields import YAML_SUFFIXES
from wmk.config.keys import KEY_FORMATS, key_in_format, read_key_file
from wmk.core.errors import WmkError, first_line
from wmk.core.secrets import looks_like_key, without_quoted_keys
from wmk.schemes.keys import KeyLike, tagged_key
from wmk.schemes.parameters import check_settings
from wmk.schemes.registry import BUILT_IN, DEFAULT_SCHEME, scheme_name, scheme_named
from wmk.schemes.tenants import Tenants
from wmk.schemes.watermark import Watermark

T = TypeVar("T")

CONFIG_NAME = "wmk.toml"
_KEY_SOURCES = ("key", "key_file", "key_env")
_STRINGS = ("name", "scheme", "tokenizer", "key_file", "key_env", "tenants")


class DetectDefaults(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[detect]` table, which flags override."""

    alpha: float | None = None
    min_tokens: int | None = None
    score: str | None = None
    expect: Literal["watermarked", "unwatermarked"] | None = None
    healthy: str | None = None
    min_rate: float | None = None
    min_judged: float | None = None
    max_run: int | None = None
    group_by: str | None = None
    where: str | None = None
    field: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    baseline: str | None = None
    allow_predictable: bool | None = None
    background: list[str] | str = []
    fail_on_repetition: bool | None = None
    fail_on_label: bool | None = None


@dataclass(frozen=True)
class Entry:
    """A watermark as a file gives it. Its key is read only if the entry is used."""

    name: str | None = None
    scheme: str = DEFAULT_SCHEME
    tokenizer: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    key: KeyLike | None = field(default=None, repr=False)  # as it was written
    key_file: Path | None = None
    key_env: str | None = None
    names_scheme: bool = False
    key_format: str = "decimal"
    key_tag: bytes | None = None  # what its engine hashes the key with
    tenants: Tenants | None = None
    profile: str | None = None  # of an engine's file that has several sets of settings
    writer: str | None = None  # the less likely program, under which its file means this

    @property
    def label(self) -> str:
        return self.name or self.scheme

    def watermark(self) -> Watermark:
        check_settings(scheme_named(self.scheme), self.params)  # no setting may pass for `name`
        key = self.read_key(lambda written: key_in_format(written, self.key_format))
        if self.key_tag:
            key = tagged_key(key, self.key_tag)
        return Watermark(
            key,
            scheme=self.scheme,
            name=self.name,
            tokenizer=self.tokenizer,
            tenants=self.tenants,
            **self.params,
        )

    def read_key(self, parse: Callable[[KeyLike], T]) -> T:
        if self.key is not None:
            return parse(self.key)
        if self.key_file:
            return read_key_file(self.key_file, parse)
        if not self.key_env:
            raise WmkError(
                "no key: give --key, --key-file or WMK_KEY, or make one with wmk init; to look for "
                "marks that need no key, run wmk inspect"
            )
        if not os.environ.get(self.key_env):
            raise WmkError(f"no key for {self.label!r}: set the variable {self.key_env}")
        return parse(os.environ[self.key_env])


@dataclass(frozen=True)
class Config:
    path: Path | None = None
    entries: tuple[Entry, ...] = ()
    detect: DetectDefaults = field(default_factory=DetectDefaults)
    alternatives: tuple[Entry, ...] = ()  # what else an engine's file may mean; detection tries all
    warning: str | None = None

    @property
    def baseline(self) -> Path | None:
        return self._beside(self.detect.baseline)

    @property
    def healthy(self) -> Path | None:
        return self._beside(self.detect.healthy)

    def _beside(self, named: str | None) -> Path | None:
        return self.path.parent / named if self.path and named else None

    @property
    def background(self) -> list[Path]:
        named = self.detect.background
        folder = self.path.parent if self.path else Path()
        return [folder / name for name in ([named] if isinstance(named, str) else named)]

    @property
    def own_files(self) -> list[Path]:
        """This file and those that it names, which a scan passes over."""
        key_files = (entry.key_file for entry in self.entries)
        lists = (entry.tenants.path for entry in self.entries if entry.tenants)
        return [
            path for path in (self.path, self.baseline, self.healthy, *key_files, *lists) if path
        ]


def nearest_config() -> Path | None:
    candidates = (folder / CONFIG_NAME for folder in (Path.cwd(), *Path.cwd().parents))
    return next(filter(Path.is_file, candidates), None)


def find_config(given: str | os.PathLike[str] | None) -> Config:
    """Read the named file, or else the nearest wmk.toml, if there is one."""
    path = nearest_config() if given is None else Path(given)
    return read_config(path) if path else Config()


def read_config(path: Path) -> Config:
    is_inline = str(path).lstrip().startswith("{") or looks_like_key(str(path))
    if is_inline and not os.path.exists(path):
        raise WmkError("--config takes a file, not settings or a key; save them in one and name it")
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() in YAML_SUFFIXES:
            return _from_engine(from_vllm_yaml(text), path)
        if text.lstrip().startswith("{"):
            return _from_engine(json.loads(text), path)
        return _from_toml(tomllib.loads(text), path)
    except OSError as error:
        cause = f"{error.strerror}; check --config"
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except (ValueError, RecursionError) as error:
        cause = without_quoted_keys(first_line(error))
    raise WmkError(f"{path}: {cause}")


def _from_engine(document: dict[str, Any], path: Path) -> Config:
    entries, warning = [], None
    for profile, settings in by_profile(document).items():
        found = translate(settings, path)
        warning = warning or (found.warning and f"{path}: {found.warning}")
        entries.append(replace(_entry(found.entry, path), name=profile, profile=profile))
        if second := found.second:
            entry = replace(_entry(second.entry, path), key_tag=second.key_tag, profile=profile)
            name = f"{profile}-{entry.label}" if profile else entry.name
            entries.append(replace(entry, name=name, writer=second.writer))
    return Config(path, (entries[0],), alternatives=tuple(entries[1:]), warning=warning)


class _Tables(msgspec.Struct, forbid_unknown_fields=True):
    watermark: list[dict[str, Any]] = []
    detect: DetectDefaults = DetectDefaults()


def _from_toml(document: dict[str, Any], path: Path) -> Config:
    if isinstance(document.get("watermark"), dict):
        raise WmkError("write [[watermark]], with double brackets")
    tables = msgspec.convert(document, _Tables)
    entries = tuple(_entry(table, path) for table in tables.watermark)
    for label, count in Counter(entry.label for entry in entries).items():
        if count > 1:
            raise WmkError(f"two entries are called {label!r}; give each its own name")
    return Config(path, entries, tables.detect)


def _entry(table: dict[str, Any], path: Path) -> Entry:
    if sum(source in table for source in _KEY_SOURCES) > 1:
        raise WmkError(f"an entry takes only one of {', '.join(_KEY_SOURCES)}")
    params = dict(table)
    words = {n: params.pop(n, None) for n in _STRINGS}
    for name, value in words.items():
        if not isinstance(value, str | None):
            raise WmkError(f"{name} must be a string")
    key, key_format = params.pop("key", None), str(params.pop("key_format", "decimal")).lower()
    if key_format not in KEY_FORMATS:
        raise WmkError(f"key_format must be one of {', '.join(KEY_FORMATS)}")
    if key is not None:
        if key_format == "hex" and not isinstance(key, str):
            raise WmkError("a key that is read as hex must be a string; put it in quotes")
        key_in_format(key, key_format)
    scheme = scheme_name(words["scheme"] or DEFAULT_SCHEME)
    if scheme in BUILT_IN:  # a plug-in is loaded only if its entry is used
        check_settings(BUILT_IN[scheme], params)
    tokenizer, key_file = words["tokenizer"], words["key_file"]
    if tokenizer and (path.parent / tokenizer).exists():
        tokenizer = str(path.parent / tokenizer)
    key_path = path.parent / Path(key_file).expanduser() if key_file else None
    listed = words["tenants"]
    if looks_like_key(words["key_env"] or ""):
        raise WmkError('key_env names a variable, and this looks like a key; write key = "..."')
    return Entry(
        name=words["name"],
        scheme=scheme,
        tokenizer=tokenizer,
        params=params,
        key=key,
        key_file=key_path,
        key_env=words["key_env"],
        names_scheme=bool(words["scheme"]),
        key_format=key_format,
        tenants=None if listed is None else Tenants(path.parent / Path(listed).expanduser()),
    )
