"""The engines that wmk can configure. A new one is one file, and one line in `ENGINES`."""

from typing import Literal

from wmk.core.errors import WmkError
from wmk.deployment.engines.base import Engine
from wmk.deployment.engines.sglang import Sglang
from wmk.deployment.engines.transformers import Transformers
from wmk.deployment.engines.vllm import Vllm

EngineName = Literal["vllm", "sglang", "transformers"]
ENGINES: dict[str, Engine] = {engine.name: engine for engine in (Vllm(), Sglang(), Transformers())}


def engine_of(scheme: str) -> Engine:
    """No two engines write the same scheme, so wmk.toml need not name one."""
    for engine in ENGINES.values():
        if scheme in engine.schemes:
            return engine
    raise WmkError(
        f"none of {', '.join(ENGINES)} writes the scheme {scheme}; add an entry that one does, as "
        "in wmk init --add prod --engine vllm --tokenizer MODEL"
    )
