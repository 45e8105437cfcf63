"""vLLM's `--watermark-config`."""

import shlex
from pathlib import Path
from typing import Any

from wmk.config import engine_fields as fields
from wmk.config.engine_configs import vllm_flags
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.deployment.engines.base import (
    Engine,
    Export,
    Target,
    as_json,
    model_arguments,
    served_model,
    ways_out,
)
from wmk.schemes.watermark import Watermark, keyed_scheme

_ALGORITHMS = {"dual-gumbel": "dual_key_gumbel", "gumbel": "gumbel"}
_IN_PROCESS_LIST = Note(
    "key_in_arguments",
    "vLLM takes this JSON only as an argument, so the machine's other users can see the key in "
    "the process list.",
    "Give -o a name that ends in .yaml, and vLLM reads the file itself.",
)


class Vllm(Engine):
    name = "vllm"
    schemes = tuple(_ALGORITHMS)
    usual_file = "watermark.yaml"

    def settings(self, mark: Watermark) -> dict[str, Any]:
        own = {"algorithm": _ALGORITHMS[mark.scheme], "key": keyed_scheme(mark).key[0]}
        return own | fields.under_their_names(mark.params, fields.VLLM)

    def export(self, mark: Watermark, target: Target) -> Export:
        settings = self.settings(mark) | {"enforce": target.enforce}
        serve = shlex.join(["vllm", "serve", *model_arguments(served_model(mark, target))])
        path = shlex.quote(str(target.path))
        notes = ways_out(target, "temperature 0, top_k 1 or use_beam_search")
        if target.path.suffix.lower() in fields.YAML_SUFFIXES:
            import yaml

            flags = {fields.VLLM_FLAG: settings} | _other_flags(target.path)
            text = yaml.safe_dump(flags, sort_keys=False)
            return Export(text, [f"{serve} --config {path}"], notes)
        command = f'{serve} --watermark-config "$(cat {path})"'
        return Export(as_json(settings), [command], [_IN_PROCESS_LIST, *notes])


def _other_flags(path: Path) -> dict[str, Any]:
    """A new key must not cost the server what its operator added, such as its api-key."""
    try:
        return vllm_flags(path.read_bytes())[1] if path.is_file() else {}
    except WmkError as error:
        raise WmkError(f"{path}: {error}; mend it, or give -o another name") from None
