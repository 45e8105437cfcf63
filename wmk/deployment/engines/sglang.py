"""SGLang's `--watermark-config`."""

import shlex
from typing import Any

from wmk.config import engine_fields as fields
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

_ALGORITHMS = {"synthid-deepmind": "synthid", "sglang-gumbel": "gumbel"}
# Its limits for SynthID.
_MOST_KEYS, _WIDEST_CONTEXT, _LONGEST_HISTORY = 64, 16, 2048


class Sglang(Engine):
    name = "sglang"
    schemes = tuple(_ALGORITHMS)
    usual_file = "watermark.json"
    port = 30000

    def settings(self, mark: Watermark) -> dict[str, Any]:
        translate = self._gumbel if mark.scheme == "sglang-gumbel" else self._synthid
        return translate(keyed_scheme(mark).key.numbers, mark.params)

    def _gumbel(self, keys: tuple[int, ...], params: dict[str, Any]) -> dict[str, Any]:
        if len(keys) == 1:
            del params["share_a"]  # it means nothing then, and SGLang refuses it
        else:
            self.require(0 < params["share_a"] < 1, "a share_a above 0 and below 1")
        named = {name: f"{key:#018x}" for name, key in zip(("key", "key_b"), keys, strict=False)}
        return named | fields.under_their_names(params, fields.SGLANG_GUMBEL)

    def _synthid(self, keys: tuple[int, ...], params: dict[str, Any]) -> dict[str, Any]:
        self.require(params["leaves"] == 2, "2 leaves")
        self.require(len(set(keys)) == len(keys) <= _MOST_KEYS, f"up to {_MOST_KEYS} distinct keys")
        self.require(
            params["context_width"] <= _WIDEST_CONTEXT, f"a context_width up to {_WIDEST_CONTEXT}"
        )
        return {
            "keys": list(keys),
            "ngram_len": params["context_width"] + 1,
            # wmk's default is past the limit, and detection does not depend on it.
            "context_history_size": min(params["history"], _LONGEST_HISTORY),
        }

    def export(self, mark: Watermark, target: Target) -> Export:
        # Without default_enabled, SGLang marks only the requests that ask for it.
        config = self.settings(mark) | {"default_enabled": True, "enforce_all": target.enforce}
        command = ["sglang", "serve", "--model-path", *model_arguments(served_model(mark, target))]
        command += ["--enable-watermark", "--watermark-algorithm", _ALGORITHMS[mark.scheme]]
        command += ["--watermark-config", str(target.path)]
        own = ", or its own key or context_window" if mark.scheme == "sglang-gumbel" else ""
        notes = ways_out(target, f"temperature 0 or top_k 1{own}")
        return Export(as_json(config), [shlex.join(command)], notes)
