"""`transformers serve`, which reads the mark from a local model's generation_config.json."""

import json
import shlex
from pathlib import Path
from typing import Any

from wmk.config import engine_fields as fields
from wmk.core.errors import WmkError
from wmk.core.hub import model_file
from wmk.core.notes import Note
from wmk.deployment.engines.base import (
    Engine,
    Export,
    Target,
    as_json,
    model_arguments,
    served_model,
)
from wmk.schemes.watermark import Watermark, keyed_scheme

_FILE = "generation_config.json"
_REMEDY = "give -o a path in a local copy of the model, or name the model with --model"
_TOKEN_IDS = ("bos_token_id", "eos_token_id", "pad_token_id")
_HOW_TO_SERVE = Note(
    "transformers_serve",
    'The server needs pip install "transformers[serving]" accelerate. Do not give it '
    "--continuous-batching, which fails with a watermark. Never publish the "
    "model's folder with the key in it.",
)


class Transformers(Engine):
    name = "transformers"
    schemes = ("synthid-hf", "kgw")
    usual_file = _FILE

    def settings(self, mark: Watermark) -> dict[str, Any]:
        keys, params = keyed_scheme(mark).key.numbers, mark.params
        if mark.scheme == "kgw":
            self.require(
                params["seeding"] in ("lefthash", "selfhash"), "the seedings lefthash and selfhash"
            )
            return fields.under_their_names(params | {"key": keys[0]}, fields.TRANSFORMERS_KGW)
        self.require(params["leaves"] == 2, "2 leaves")
        settings = fields.under_their_names(params, fields.TRANSFORMERS_SYNTHID)
        return settings | {"ngram_len": params["context_width"] + 1, "keys": list(keys)}

    def export(self, mark: Watermark, target: Target) -> Export:
        if target.enforce:
            raise WmkError("transformers has no setting that stops opting out; drop --enforce")
        settings, folder = self.settings(mark), target.path.parent
        has_settings = _holds_a_model(folder) or (folder / _FILE).is_file()
        model = str(folder) if has_settings and not target.model else served_model(mark, target)
        if not model:
            raise WmkError(f"the model's own generation settings are needed; {_REMEDY}")
        own, kept = _own_settings(model)
        greedy = _greedy_settings(own)
        config = {name: value for name, value in own.items() if name not in greedy}
        # Without do_sample, the server is greedy whatever temperature a request gives.
        config |= {"do_sample": True, "watermarking_config": settings}
        dropped = [
            Note("greedy_setting", f"the model's {name} was dropped, since it rules out sampling")
            for name in greedy
        ]
        commands = _commands(target.path, model, served_model(mark, target))
        return Export(as_json(config), commands, [kept, _HOW_TO_SERVE], dropped)


def _holds_a_model(folder: Path) -> bool:
    """Many a project has a config.json of its own."""
    config = folder / "config.json"
    return config.is_file() and b'"model_type"' in config.read_bytes()


def _own_settings(model: str) -> tuple[dict[str, Any], Note]:
    """The exported file replaces them, and with no eos_token_id a reply would never end."""
    try:
        path = model_file(model, _FILE, _REMEDY)
    except WmkError:
        config = _json_object(model_file(model, "config.json", _REMEDY))
        config = (config.get("text_config") or {}) | config
        token_ids = {name: config[name] for name in _TOKEN_IDS if config.get(name) is not None}
        sentence = f"No {_FILE} was found for {model}, so only its special tokens were kept."
        return token_ids, Note("kept_token_ids", sentence)
    sentence = f"The generation settings of {model} were kept, and sampling was turned on."
    return _json_object(path), Note("kept_settings", sentence)


def _json_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()).items())
    except (ValueError, AttributeError):
        raise WmkError(f"{path} is not a JSON object; restore the model's own file") from None


def _greedy_settings(own: dict[str, Any]) -> list[str]:
    is_greedy = {
        "temperature": own.get("temperature") == 0,
        "top_k": own.get("top_k") == 1,
        "num_beams": own.get("num_beams") not in (None, 1),
    }
    return [name for name in is_greedy if is_greedy[name]]


def _commands(path: Path, *models: str | None) -> list[str]:
    """Serves the first folder that holds a model, or else a new copy of the last of `models`."""
    folders = [path.parent, *(Path(model) for model in models if model)]
    folder = next(filter(_holds_a_model, folders), None)
    commands = []
    if folder is None:
        # The download would overwrite an export that lies in its way.
        folder = Path("served-model" if path.parent.resolve().name == "model" else "model")
        commands.append(
            ["hf", "download", *model_arguments(models[-1]), "--local-dir", str(folder)]
        )
    if (folder / _FILE).absolute() != path.absolute():
        commands.append(["install", "-m", "600", str(path), str(folder / _FILE)])
    commands.append(["transformers", "serve", str(folder)])
    return [shlex.join(command) for command in commands]
