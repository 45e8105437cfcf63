"""What `wmk init` chooses, and what it warns of. docs/cost.md has the figures behind both."""

from typing import Any

# For an engine, each scheme gets settings under which a second request gives another reply.
# The schemes' own defaults stay, since stored configs rely on them.
ENGINE_PARAMS: dict[str, dict[str, Any]] = {"dual-gumbel": {"mix": 0.25}}
ENGINE_LAYERS = {"synthid-deepmind": 15, "synthid-hf": 15}

_REPEATS = (
    "replies that open alike go on alike, so asking again often gives the same reply. Under "
    "--scheme {}, replies stay varied."
)
COSTS = {
    "gumbel": _REPEATS.format("dual-gumbel"),
    "sglang-gumbel": _REPEATS.format("synthid-deepmind"),
    "kgw": "the mark biases the model's choice of words, which the synthid schemes do not.",
    "synthid-hf": (
        "transformers hashes the whole vocabulary for each token, which on a CPU can take longer "
        "than the model does."
    ),
}
