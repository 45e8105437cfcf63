"""Marks logits under the Philox schemes on their own GPU, with no copy back and no wait for it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wmk.core.arrays import Array, Ints, offsets_of
from wmk.core.devices import upload
from wmk.prf.philox.formula import MASK, UNIFORM_STEP, watermark_word
from wmk.prf.philox.triton_check import WIDEST_UNROLLED, has_triton
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.keys import Key
from wmk.schemes.synthid import SynthId

_LOGITS_AT_ONCE = 1 << 22  # without Triton, since the hash holds a dozen copies of them


class Sampler(NamedTuple):
    """A scheme without its key, so that the rows of many tenants are marked together."""

    width: int
    shares: tuple[float, ...] = ()  # of each Gumbel race's key; with none, it is a tournament
    depth: int = 0
    leaves: int = 0


def sampler_of(scheme: Scheme) -> tuple[Sampler | None, tuple[int, ...]]:
    """And its Philox keys. There is none for a scheme that a card cannot mark under."""
    if isinstance(scheme, Gumbel):
        return Sampler(scheme.context_width, scheme.shares), scheme.philox_keys
    if isinstance(scheme, SynthId):
        return Sampler(scheme.context_width, (), scheme.depth, scheme.leaves), scheme.key.numbers
    return None, ()


def dropped_below(logits: Tensor) -> float:
    """Some engines drop a token with the least number, and not with -inf."""
    return max(torch.finfo(logits.dtype).min, torch.finfo(torch.float32).min)


@torch.no_grad()
def mark_on_card(
    sampler: Sampler, logits: Tensor, rows: Ints, keys: Array, contexts: Array
) -> Tensor:
    """Mark `rows` in place, under uint64 `keys` [rows, keys] and uint32 `contexts` [rows, width].

    Returns a flag on the card: whether any of the rows could not be marked.
    """
    at, keyed, after = (
        upload(part, logits.device) for part in (rows, keys.view(np.int64), contexts.view(np.int32))
    )
    tops, floor, vocabulary = logits.amax(1)[at], dropped_below(logits), logits.shape[1]
    if sampler.width <= WIDEST_UNROLLED and has_triton(logits.device):
        from wmk.generation.triton_kernels import TILE, mark_rows

        tokens, words = after.new_empty((2, len(rows), vocabulary))
        probs, races = torch.empty_like(tokens, dtype=torch.float32), len(sampler.shares)
        with torch.cuda.device_of(logits):
            mark_rows[(len(rows),)](
                *(logits, at, keyed, after, tops, tokens, probs, words, *logits.stride()),
                *(vocabulary, floor, sampler.depth, sampler.leaves, float(sum(sampler.shares[1:]))),
                *(races, sampler.width, TILE),
            )
    else:
        step = max(_LOGITS_AT_ONCE // vocabulary, 1)
        for part in zip(at.split(step), keyed.split(step), after.split(step), strict=True):
            marked = _marked_densely(sampler, logits[part[0]].float().softmax(1), *part[1:])
            logits.index_copy_(0, part[0], marked.log().to(logits.dtype))
    return ~(tops.isfinite() & (tops > floor)).all()


def gives_wrong_answers(scheme: Scheme, device: torch.device) -> Tensor:
    """A flag on the card: whether it marks some fixed rows otherwise than the CPU does."""
    scheme, chance = replace(scheme, key=Key((2**64 - 59,))), np.random.RandomState(0)
    logits = chance.normal(size=(3, 1200)).astype(np.float32)  # more than a kernel takes at once
    logits[1:][logits[1:] < 2] = -np.inf
    contexts = chance.randint(2**32, size=(3, scheme.context_width), dtype=np.uint32)
    rows, tokens = np.nonzero(logits > -np.inf)
    expected = torch.from_numpy(logits).double().softmax(1).numpy()
    candidates = Candidates(contexts, tokens, expected[rows, tokens], offsets_of(np.bincount(rows)))
    expected[rows, tokens] = scheme.embed(candidates)
    sampler, keys = sampler_of(scheme)
    assert sampler is not None
    found = upload(logits, device)
    mark_on_card(sampler, found, np.arange(3), np.array([keys] * 3, np.uint64), contexts)
    return ~((found.softmax(1) - upload(expected.astype(np.float32), device)).abs() < 0.02).all()


def _marked_densely(sampler: Sampler, probs: Tensor, keys: Tensor, contexts: Tensor) -> Tensor:
    """Every token is hashed, since only a wait for the card would tell how many are left."""
    tokens = torch.arange(probs.shape[1], device=probs.device)
    slots = list((contexts.long() & MASK).T[:, :, None])
    words = [watermark_word(key, slots, tokens) for key in keys.T[:, :, None]]
    if sampler.shares:
        marked = torch.zeros_like(probs)
        for own, share in zip(words, sampler.shares, strict=True):
            speeds = probs / -(((own >> 8) + 1).float() * UNIFORM_STEP).log()
            marked += share * (tokens == speeds.argmax(1, keepdim=True))
        return marked
    exponents = torch.arange(sampler.leaves, device=probs.device)
    for layer in range(sampler.depth):
        is_zero = words[0] >> layer & 1 == 0
        powers = (probs * is_zero).sum(1, keepdim=True) ** exponents
        probs = probs * torch.where(is_zero, powers[:, -1:], powers.sum(1, keepdim=True))
        probs /= probs.sum(1, keepdim=True)
    return probs
