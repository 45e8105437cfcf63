"""Temperature and truncation for a batch of logits, with settings for each row."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from wmk.core.arrays import Array
from wmk.core.devices import is_on_card, upload
from wmk.core.errors import WmkError
from wmk.generation.sampling import Sampling

# Each truncation takes logits [rows, vocabulary] and two arrays [rows, 1], and says what to drop.
# The arrays are the host's, so that nothing has to be read back from a GPU.


def _beside(logits: Tensor, values: Array) -> Tensor:
    return upload(values, logits.device)


def _kth_largest(logits: Tensor, k: Array) -> Tensor:
    k = np.minimum(k, logits.shape[1]).astype(np.int64)
    return logits.topk(int(k.max())).values.gather(1, _beside(logits, k - 1))


def _top_k(logits: Tensor, k: Array, keep: Array) -> Tensor:
    return logits < _kth_largest(logits, np.maximum(k, keep))


def _top_p(logits: Tensor, dropped_mass: Array, keep: Array) -> Tensor:
    # After top-k far fewer need sorting, but to count them would be to wait for a card.
    alive = logits.shape[1] if is_on_card(logits) else int((logits > -math.inf).sum(1).max())
    ranked, tokens = logits.topk(alive)
    from_the_bottom = ranked.softmax(1).flip(1).cumsum(1).flip(1)
    may_go = torch.arange(alive, device=logits.device) >= _beside(logits, keep)
    drop = (from_the_bottom <= _beside(logits, dropped_mass)) & may_go
    return torch.zeros_like(logits, dtype=torch.bool).scatter_(1, tokens, drop)


def _less_likely_than(logits: Tensor, least: Tensor, keep: Array) -> Tensor:
    return (logits.softmax(1) < least) & (logits < _kth_largest(logits, keep))


def _epsilon(logits: Tensor, epsilon: Array, keep: Array) -> Tensor:
    return _less_likely_than(logits, _beside(logits, epsilon), keep)


def _eta(logits: Tensor, eta: Array, keep: Array) -> Tensor:
    entropy, most = torch.special.entr(logits.softmax(1)).sum(1, keepdim=True), _beside(logits, eta)
    return _less_likely_than(logits, torch.minimum(most, most.sqrt() * torch.exp(-entropy)), keep)


# In the order in which they chain, each with its amount, which is 0 where it is off.
_TRUNCATIONS: list[tuple[Callable[[Tensor, Array, Array], Tensor], Callable[[Sampling], float]]] = [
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

    def column(setting: Callable[[Sampling], float]) -> Array:
        return np.array([setting(row) for row in rows], np.float32)[:, None]

    warped = logits if in_place else logits.clone()
    warped.div_(_beside(logits, column(lambda row: row.temperature)))
    keep = column(lambda row: row.min_tokens_to_keep)
    is_chained = column(lambda row: row.truncation == "chained") > 0
    chained, dropped = _beside(logits, is_chained), torch.zeros_like(warped, dtype=torch.bool)
    for truncate, amount in _TRUNCATIONS:
        amounts = column(amount)
        if len(used := np.flatnonzero(amounts)):
            at = slice(None) if len(used) == len(rows) else _beside(logits, used)
            dropped[at] |= truncate(warped[at].float(), amounts[used], keep[used])
            warped.masked_fill_(dropped & chained, -math.inf)
    return warped if is_chained.all() else warped.masked_fill_(dropped, -math.inf)
