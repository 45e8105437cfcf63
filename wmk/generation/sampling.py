"""How the next token is drawn."""

import math
from dataclasses import dataclass
from typing import Literal

from wmk.core.errors import WmkError


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Temperature, then truncation. Each truncation is off at 0, and `top_p` at 1.

    `chained` truncations each see what the last one left, renormalised. `unioned` ones all see
    the same tempered logits. Each keeps at least `min_tokens_to_keep` of the likeliest tokens.
    """

    temperature: float = 0.8
    top_k: int = 100
    top_p: float = 1.0
    epsilon: float = 0.0
    eta: float = 0.0
    truncation: Literal["chained", "unioned"] = "chained"
    min_tokens_to_keep: int = 1

    def __post_init__(self) -> None:
        rules = {
            "temperature must be above 0": 0 < self.temperature < math.inf,
            "top-k must be 1 or more, or 0 to turn it off": self.top_k >= 0,
            "top-p must be above 0 and at most 1": 0 < self.top_p <= 1,
            "epsilon must be from 0 to below 1": 0 <= self.epsilon < 1,
            "eta must be from 0 to below 1": 0 <= self.eta < 1,
            "truncation must be chained or unioned": self.truncation in ("chained", "unioned"),
            "min_tokens_to_keep must be 1 or more": self.min_tokens_to_keep >= 1,
        }
        for rule, holds in rules.items():
            if not holds:
                raise WmkError(rule)


def require_choice(sampling: Sampling) -> None:
    if sampling.top_k == sampling.min_tokens_to_keep == 1:
        raise WmkError(
            "greedy decoding (temperature 0 or top-k 1) leaves no choice to carry a watermark; "
            "sample, or ask for no watermark"
        )
