"""`wmk init`."""

import os
import re
import secrets
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from wmk.cli.flags.declaring import MARK, flag, named_values
from wmk.cli.flags.watermark import Params, Tokenizer
from wmk.cli.flags.watermark import Scheme as SchemeName
from wmk.cli.output.streams import tell
from wmk.config.appending import appended_table
from wmk.config.files import CONFIG_NAME, Config, find_config
from wmk.core.errors import WmkError
from wmk.core.hub import DEFAULT_MODEL
from wmk.deployment.defaults import COSTS, ENGINE_LAYERS, ENGINE_PARAMS
from wmk.deployment.engines import ENGINES, EngineName
from wmk.deployment.engines.base import Engine
from wmk.deployment.secret_files import ignore_in_git
from wmk.schemes.base import Scheme
from wmk.schemes.parameters import check_settings
from wmk.schemes.registry import DEFAULT_SCHEME, scheme_named
from wmk.schemes.watermark import Watermark, keyed_scheme
from wmk.text.other_formats import refuse_other_formats

_KEY_FILE = "wmk.key"
_FILE_STEM = re.compile(r"\w[\w.-]{0,99}")
_LOST_KEY = "and text marked with a lost key cannot be detected"

ForEngine = Annotated[
    EngineName | None,
    flag(MARK, "Pick a scheme and settings for this engine, for wmk export. It needs --tokenizer."),
]
Name = Annotated[
    str | None, flag(MARK, 'Call the first entry this, and not "default".', metavar="NAME")
]
Add = Annotated[
    str | None,
    flag(
        MARK,
        "Add an entry with a new key to the nearest wmk.toml, with the last entry's settings.",
        metavar="NAME",
    ),
]
Target = Annotated[Path | None, flag(MARK, "With --add, add to this file.")]


def init(
    engine: ForEngine = None,
    scheme: SchemeName = None,
    param: Params = None,
    tokenizer: Tokenizer = None,
    watermark: Name = None,
    add: Add = None,
    config: Target = None,
) -> None:
    """Make a random key and a wmk.toml in this folder, or add a new key to one.

    wmk init --engine vllm --tokenizer Qwen/Qwen2.5-7B-Instruct
    wmk init --add next-quarter
    """
    params = named_values("--param", param)
    if tokenizer:
        refuse_other_formats(tokenizer)
    layers = None
    if engine:
        scheme = _scheme_for(ENGINES[engine], scheme, tokenizer, params)
        params, layers = ENGINE_PARAMS.get(scheme, {}) | params, ENGINE_LAYERS.get(scheme)
    if add is None:
        if config:
            raise WmkError(f"--config goes with --add; a new {CONFIG_NAME} is made in this folder")
        kind = scheme_named(scheme or DEFAULT_SCHEME)
        _begin(watermark or "default", kind, tokenizer, params, layers)
    elif watermark:
        raise WmkError("--add names the new entry; drop --watermark")
    else:
        kind = _add(add, find_config(config), scheme, tokenizer, params, layers)
    if kind.name in COSTS:
        tell(f"What {kind.name} costs: {COSTS[kind.name]}")
    if engine:
        chosen = f" --watermark {add}" if add else ""
        tell(f"Next: wmk export -o {ENGINES[engine].usual_file}{chosen}")
    elif add is None:
        tell('Next: wmk generate "Write a story." > story.txt && wmk detect story.txt')


def _scheme_for(
    engine: Engine, scheme: str | None, tokenizer: str | None, params: dict[str, str]
) -> str:
    if not tokenizer:
        raise WmkError(
            "--engine needs --tokenizer, since a wrong one looks like no mark; name the model that "
            "you will serve"
        )
    kind = scheme_named(scheme or engine.schemes[0])
    if kind.name not in engine.schemes:
        written = " or ".join(engine.schemes)
        raise WmkError(f"{engine.name} writes {written}, and not {kind.name}; drop --scheme")
    # A setting that the engine lacks is refused now, before a key is made for it.
    engine.settings(Watermark(1, scheme=kind.name, **check_settings(kind, params)))
    return kind.name


def _checked(kind: type[Scheme], params: dict[str, str]) -> dict[str, Any]:
    """Also against each other, and against a key that none of them can name."""
    settings = check_settings(kind, params)
    Watermark(1, scheme=kind.name, **settings)
    return settings


def _begin(
    name: str, kind: type[Scheme], tokenizer: str | None, params: dict[str, str], layers: int | None
) -> None:
    entry = {"name": name, "scheme": kind.name, "tokenizer": tokenizer or DEFAULT_MODEL}
    entry |= {"key_file": _KEY_FILE} | _checked(kind, params)
    for file in (CONFIG_NAME, _KEY_FILE):
        if os.path.lexists(file):
            raise WmkError(
                f"{file} exists already, {_LOST_KEY}; add a key with --add NAME, or use another "
                "folder"
            )
    _write_key(Path(_KEY_FILE), kind, layers)
    Path(CONFIG_NAME).write_bytes(appended_table(b"", "watermark", entry))
    tell(
        f"Wrote {CONFIG_NAME} and {_KEY_FILE}. Git ignores the key: keep it secret, and back it up."
    )


def _add(
    name: str,
    config: Config,
    scheme: str | None,
    tokenizer: str | None,
    params: dict[str, str],
    layers: int | None,
) -> type[Scheme]:
    if not config.path:
        raise WmkError(f"there is no {CONFIG_NAME} to add to; make one with wmk init")
    if not _FILE_STEM.fullmatch(name):
        raise WmkError("the name is also the key file's; use letters, digits, dots and dashes")
    if name in (entry.label for entry in config.entries):
        raise WmkError(f"{config.path} has an entry of that name already; choose another")
    key_path = config.path.parent / f"{name}.key"
    if os.path.lexists(key_path) or key_path.resolve() in map(Path.resolve, config.own_files):
        raise WmkError(f"{key_path} is in use already, {_LOST_KEY}; choose another name")

    before = config.path.read_bytes()
    last = (_tables(before, config.path) or [{}])[-1]  # as written, with its paths still relative
    last_kind = scheme_named(last.get("scheme") or DEFAULT_SCHEME)
    kind = scheme_named(scheme) if scheme else last_kind
    inherited = config.entries[-1].params if config.entries and kind is last_kind else {}
    if config.entries and kind is last_kind and kind.new_keys > 1 and not layers:
        with suppress(WmkError):  # a retired key may be out of reach
            layers = len(keyed_scheme(config.entries[-1].watermark()).key.numbers)
    entry = {"name": name, "scheme": kind.name, "tokenizer": tokenizer or last.get("tokenizer")}
    entry |= {"key_file": key_path.name} | inherited | _checked(kind, params)
    added = appended_table(before, "watermark", entry)
    _tables(before + added, config.path)
    with config.path.open("ab") as file:  # first, so that a read-only file leaves no stray key
        _write_key(key_path, kind, layers)
        file.write(added)
    tell(
        f"Added {name} to {config.path}, and wrote {key_path}. Git ignores the key: keep it "
        "secret, and back it up."
    )
    tell(f"Detection tries every entry. To mark with this one, give --watermark {name}.")
    return kind


def _tables(data: bytes, path: Path) -> list[dict[str, Any]]:
    try:
        return list(tomllib.loads(data.decode("utf-8-sig")).get("watermark", []))
    except tomllib.TOMLDecodeError:
        raise WmkError(
            f"{path} does not keep its entries as [[watermark]] tables of TOML, so none can be "
            "added; rewrite it so"
        ) from None


def _write_key(path: Path, kind: type[Scheme], layers: int | None) -> None:
    numbers = [secrets.randbits(kind.key_bits) for _ in range(layers or kind.new_keys)]
    ignore_in_git(path)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        print(*numbers, sep=",", file=file)
