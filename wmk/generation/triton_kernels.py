"""Marks rows of logits on a CUDA card. Only the tokens that survived truncation are hashed.

A program has one row. It keeps that row's survivors side by side in `tokens`, `probs` and `words`.
"""

import triton.language as tl

from wmk.prf.philox.formula import UNIFORM_STEP
from wmk.prf.philox.triton_kernels import keyed_word, triton_kernel

TILE = 1024
_UNIFORM_STEP = tl.constexpr(UNIFORM_STEP)


@triton_kernel
def _gather_survivors(
    row: tl.tensor, stride: tl.tensor, vocabulary: tl.tensor, floor: tl.tensor, top: tl.tensor,
    tokens: tl.tensor, probs: tl.tensor, size: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Returns their count. Their `probs` do not yet add up to 1."""
    count = 0
    for first in range(0, vocabulary, size):
        token = first + tl.arange(0, size)
        logit = tl.load(row + token * stride, token < vocabulary, float("-inf")).to(tl.float32)
        survives = logit > floor
        place = count + tl.cumsum(survives.to(tl.int32)) - 1
        tl.store(tokens + place, token, survives)
        tl.store(probs + place, tl.exp(logit - top), survives)
        count += tl.sum(survives.to(tl.int32))
    return count


@triton_kernel
def _hash_survivors(
    key: tl.tensor, context: tl.tensor, tokens: tl.tensor, words: tl.tensor, count: tl.tensor,
    width: tl.constexpr, size: tl.constexpr,
) -> None:  # fmt: skip
    tl.debug_barrier()  # each step reads what other threads wrote in the last
    for first in range(0, count, size):
        place = first + tl.arange(0, size)
        live = place < count
        token, after_context = tl.load(tokens + place, live, 0), tl.full([size], width, tl.int32)
        word = keyed_word(tl.load(key), context, after_context, live, token, width)
        tl.store(words + place, word.to(tl.int32, bitcast=True), live)
    tl.debug_barrier()


@triton_kernel
def _play_layer(
    probs: tl.tensor, words: tl.tensor, count: tl.tensor, layer: tl.tensor, leaves: tl.tensor,
    size: tl.constexpr,
) -> None:  # fmt: skip
    zeros, total = 0.0, 0.0
    for first in range(0, count, size):
        place = first + tl.arange(0, size)
        p, word = tl.load(probs + place, place < count, 0), tl.load(words + place, place < count, 0)
        zeros += tl.sum(tl.where((word >> layer) & 1 == 0, p, 0))
        total += tl.sum(p)
    for_zero, for_one = 1 / total, 1 / total
    for _ in range(1, leaves):
        for_zero *= zeros / total
        for_one += for_zero
    for first in range(0, count, size):
        place = first + tl.arange(0, size)
        p, word = tl.load(probs + place, place < count, 0), tl.load(words + place, place < count, 0)
        tl.store(
            probs + place, p * tl.where((word >> layer) & 1 == 0, for_zero, for_one), place < count
        )
    tl.debug_barrier()


@triton_kernel
def _winner(probs: tl.tensor, words: tl.tensor, count: tl.tensor, size: tl.constexpr) -> tl.tensor:
    """Its place among the survivors."""
    winner, fastest = 0, -1.0
    for first in range(0, count, size):
        place = first + tl.arange(0, size)
        word = tl.load(words + place, place < count, 0)
        uniform = (((word >> 8) & 0xFFFFFF) + 1).to(tl.float32) * _UNIFORM_STEP
        speed = tl.load(probs + place, place < count, -1) / -tl.log(uniform)
        winner = tl.where(tl.max(speed) > fastest, first + tl.argmax(speed, 0), winner)
        fastest = tl.maximum(fastest, tl.max(speed))
    return winner


@triton_kernel
def mark_rows(
    logits: tl.tensor, rows: tl.tensor, keys: tl.tensor, contexts: tl.tensor, tops: tl.tensor,
    tokens: tl.tensor, probs: tl.tensor, words: tl.tensor, row_stride: tl.tensor,
    stride: tl.tensor, vocabulary: tl.tensor, floor: tl.tensor, depth: tl.tensor,
    leaves: tl.tensor, second_share: tl.tensor, races: tl.constexpr, width: tl.constexpr,
    size: tl.constexpr,
) -> None:  # fmt: skip
    """Mark `rows` of `logits` in place: by one Gumbel race or two, or with none by a tournament.

    `keys` is [rows, races or 1], `contexts` [rows, width], and `tops` has each row's top logit.
    `tokens`, `probs` and `words` are [rows, vocabulary].
    """
    own = tl.program_id(0).to(tl.int64)
    row, context = logits + tl.load(rows + own) * row_stride, contexts + own * width
    tokens, probs = tokens + own * vocabulary, probs + own * vocabulary
    words, keys = words + own * vocabulary, keys + own * (2 if races == 2 else 1)
    top = tl.load(tops + own).to(tl.float32)
    count = _gather_survivors(row, stride, vocabulary, floor, top, tokens, probs, size)
    _hash_survivors(keys, context, tokens, words, count, width, size)
    if races:
        winner = _winner(probs, words, count, size)
        second = winner
        if races == 2:
            _hash_survivors(keys + 1, context, tokens, words, count, width, size)
            second = _winner(probs, words, count, size)
    else:
        for layer in range(depth):
            _play_layer(probs, words, count, layer, leaves, size)
    for first in range(0, count, size):
        place = first + tl.arange(0, size)
        live = place < count
        if races:
            p = (place == winner) * (1 - second_share) + (place == second) * second_share
        else:
            p = tl.load(probs + place, live, 1)
        tl.store(row + tl.load(tokens + place, live, 0) * stride, tl.log(p), live)
