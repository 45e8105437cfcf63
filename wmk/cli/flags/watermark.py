"""Which watermark."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from wmk.cli.flags.declaring import MARK, flag, named_values, settings_flag
from wmk.cli.output.streams import warn
from wmk.config.files import find_config
from wmk.config.selection import Selection
from wmk.schemes.registry import BUILT_IN, DEFAULT_SCHEME

Scheme = Annotated[
    str | None,
    flag(
        MARK,
        f"Name the scheme that marks the text: {', '.join(BUILT_IN)}, or a plug-in's. "
        f"The default, {DEFAULT_SCHEME}, is wmk's own and no engine's.",
        metavar="NAME",
    ),
]
Params = Annotated[
    list[str] | None,
    settings_flag(MARK, "Change one of the scheme's settings, as in context_width=3."),
]
Tokenizer = Annotated[
    str | None,
    flag(
        MARK,
        "Name the tokenizer of the model that wrote the text: a hub name (NAME@REVISION pins it), "
        "a folder or a tokenizer.json. The default is SmolLM2's.",
        metavar="NAME",
    ),
]
Config = Annotated[
    Path | None,
    flag(
        MARK,
        "Read watermarks from this wmk.toml, or from an engine's JSON file. The default is the "
        "nearest wmk.toml.",
    ),
]
WatermarkName = Annotated[
    list[str] | None,
    flag(MARK, "Use only the config's entry with this name.", metavar="NAME"),
]
Tenant = Annotated[
    str | None,
    flag(MARK, "Use only this tenant's key, which is derived from the entry's.", metavar="ID"),
]


@dataclass(frozen=True, kw_only=True, repr=False)
class KeyFlags:
    key: Annotated[
        str | None,
        flag(
            MARK,
            "Use this secret key: decimal or 0x hex, with commas and no spaces between a list's "
            "keys. WMK_KEY or --key-file keeps it out of your shell's history.",
            metavar="KEY",
        ),
    ] = None
    key_file: Annotated[Path | None, flag(MARK, "Read the secret key from this file.")] = None


@dataclass(frozen=True, kw_only=True, repr=False)
class WatermarkFlags(KeyFlags):
    """For a command that works with one watermark."""

    scheme: Scheme = None
    param: Params = None
    tokenizer: Tokenizer = None
    config: Config = None
    watermark: WatermarkName = None

    def selection(self, tenant: str | None = None) -> Selection:
        params, config = named_values("--param", self.param), find_config(self.config)
        if config.warning:
            warn(config.warning)
        names = self.watermark or ()
        selection = Selection(
            config, self.key, self.key_file, self.scheme, params, self.tokenizer, names, tenant
        )
        if tenant is not None and (warning := selection.unlisted_tenant_warning()):
            warn(warning)
        return selection


@dataclass(frozen=True, kw_only=True, repr=False)
class WatermarksFlags(WatermarkFlags):
    """For a command that works with several."""

    watermark: Annotated[
        list[str] | None,
        flag(
            MARK, "Use only the config's entry with this name. Repeat it for more.", metavar="NAME"
        ),
    ] = None
