"""`wmk export`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from wmk.cli.flags.declaring import OUTPUT, flag
from wmk.cli.flags.watermark import Tenant, WatermarkFlags
from wmk.cli.output.streams import show, warn
from wmk.core.files import refuse_overwriting
from wmk.deployment.engines import engine_of
from wmk.deployment.engines.base import Target
from wmk.deployment.secret_files import write_secret
from wmk.deployment.weak_keys import key_warning
from wmk.schemes.watermark import keyed_scheme


def export(
    *,
    output_path: Annotated[
        Path,
        flag(
            OUTPUT,
            "Write the config to this file, which only its owner can read. It is required.",
            "-o",
            "--output",
        ),
    ],
    model: Annotated[
        str | None,
        flag(
            OUTPUT,
            "Name the model to serve: a hub name or a folder. The default is the tokenizer's.",
            metavar="NAME",
        ),
    ] = None,
    enforce: Annotated[
        bool,
        flag(OUTPUT, "Disable vLLM's or SGLang's opt-out. Other ways out remain.", "--enforce"),
    ] = False,
    marks: WatermarkFlags,
    tenant: Tenant = None,
) -> None:
    """Write the config that makes vLLM, SGLang or transformers mark its replies.

    wmk export -o watermark.json
    wmk export -o model/generation_config.json --watermark prod
    """
    selection = marks.selection(tenant)
    # A tenant's key looks random, and is only as safe as the one that it comes from.
    original = replace(selection, tenant=None).one_watermark()
    doubts = [key_warning(keyed_scheme(original).key), selection.one_watermark_warning()]
    mark = original if tenant is None else original.for_tenant(tenant)
    engine = engine_of(mark.scheme)
    exported = engine.export(mark, Target(output_path, model, enforce))
    refuse_overwriting(output_path, selection.own_files)
    write_secret(output_path, exported.text)

    for warning in filter(None, [*doubts, *selection.assumptions(), *exported.warnings]):
        warn(warning)
    probe = ["wmk", "probe", f"http://localhost:{engine.port}"]
    if marks != WatermarkFlags() or tenant is not None:  # wmk.toml alone would not give this mark
        tokenizer = mark.tokenizer or model or "MODEL"
        probe += ["--config", str(output_path), "--tokenizer", tokenizer]
    show(
        f"Wrote {output_path} for {engine.name}. It holds the key, so only you can read it.",
        *map(str, exported.notes),
        "Start the server:",
        *(f"  {command}" for command in exported.commands),
        "Then test it:",
        f"  {shlex.join(probe)}",
    )
