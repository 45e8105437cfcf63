"""Logprobs in vLLM's types and order. They are the model's own, from before warpers and mark."""

from collections.abc import Callable
from typing import TypeAlias

import msgspec
from torch import Tensor

LOWEST = -9999.0  # JSON has no -inf


class Logprob(msgspec.Struct, frozen=True):
    logprob: float
    rank: int
    decoded_token: str | None


Position: TypeAlias = dict[int, Logprob]


def position_logprobs(logits: Tensor, token: int, k: int, spell: Callable[[int], str]) -> Position:
    """`token` first, then the `k` likeliest (-1 for all). In both, it keeps its first place."""
    logprobs = logits.log_softmax(0)
    values, tokens = logprobs.topk(len(logprobs) if k < 0 else min(k, len(logprobs)))
    ranked = zip(tokens.tolist(), values.tolist(), range(1, len(tokens) + 1), strict=True)
    own = (token, float(logprobs[token]), int((logprobs >= logprobs[token]).sum()))
    return {i: Logprob(max(value, LOWEST), rank, spell(i)) for i, value, rank in (own, *ranked)}
