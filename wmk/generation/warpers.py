"""Temperature and truncation for a batch of logits, with settings for each row."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from wmk.core.errors import WmkError
from wmk.generation.sampling import Sampling

# Each truncation takes logits [rows, vocabulary] and columns [rows, 1], and says what to drop.


def _kth_largest(logits: Tensor, k: Tensor) -> Tensor:
    k = k.long().clamp(max=logits.shape[1])
    return logits.topk(int(k.max())).values.gather(1, k - 1)


def _top_k(logits: Tensor, k: Tensor, keep: Tensor) -> Tensor:
    return logits < _kth_largest(logits, torch.maximum(k, keep))


def _top_p(logits: Tensor, dropped_mass: Tensor, keep: Tensor) -> Tensor:
    alive = int((logits > -math.inf).sum(1).max())  # after top-k, far fewer need sorting
    ranked, tokens = logits.topk(alive)
    from_the_bottom = ranked.softmax(1).flip(1).cumsum(1).flip(1)
    drop = (from_the_bottom <= dropped_mass) & (torch.arange(alive, device=logits.device) >= keep)
    return torch.zeros_like(logits, dtype=torch.bool).scatter_(1, tokens, drop)


def _epsilon(logits: Tensor, epsilon: Tensor, keep: Tensor) -> Tensor:
    return (logits.softmax(1) < epsilon) & (logits < _kth_largest(logits, keep))


def _eta(logits: Tensor, eta: Tensor, keep: Tensor) -> Tensor:
    entropy = torch.special.entr(logits.softmax(1)).sum(1, keepdim=True)
    return _epsilon(logits, torch.minimum(eta, eta.sqrt() * torch.exp(-entropy)), keep)


# In the order in which they chain, each with its amount, which is 0 where it is off.
_TRUNCATIONS: list[
    tuple[Callable[[Tensor, Tensor, Tensor], Tensor], Callable[[Sampling], float]]
] = [
    (_top_k, lambda sampling: sampling.top_k),
    (_top_p, lambda sampling: 1 - sampling.top_p),
    (_epsilon, lambda sampling: sampling.epsilon),
    (_eta, lambda sampling: sampling.eta),
]


def warp(
    logits: Tensor, sampling: Sampling | Sequence[Sampling], *, in_place: bool = False
) -> Tensor:
    """Divide `logits` [rows, vocabulary] by the temperature, and set dropped tokens to -inf.

    `sampling` is one for all rows, or one for each.
    """
    rows = [sampling] * len(logits) if isinstance(sampling, Sampling) else sampling
    if logits.ndim != 2 or len(rows) != len(logits):
        raise WmkError("give logits as [rows, vocabulary], and one Sampling or one for each row")

    def column(setting: Callable[[Sampling], float]) -> Tensor:
        values = [float(setting(row)) for row in rows]
        return torch.tensor(values, dtype=torch.float32, device=logits.device)[:, None]

    warped = (logits if in_place else logits.clone()).div_(column(lambda row: row.temperature))
    keep = column(lambda row: row.min_tokens_to_keep)
    chained = column(lambda row: row.truncation == "chained").bool()
    dropped = torch.zeros_like(warped, dtype=torch.bool)
    for truncate, amount in _TRUNCATIONS:
        used = [number for number, row in enumerate(rows) if amount(row)]
        if used:
            at = slice(None) if len(used) == len(rows) else used
            dropped[at] |= truncate(warped[at].float(), column(amount)[at], keep[at])
            warped.masked_fill_(dropped & chained, -math.inf)
    return warped if bool(chained.all()) else warped.masked_fill_(dropped, -math.inf)
