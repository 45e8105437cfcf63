"""Philox on a CUDA card: which contexts are new, and the words of many tokens under many keys."""

from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from wmk.core.arrays import Ints, places_in_runs
from wmk.core.devices import upload
from wmk.prf.philox import formula as philox

TILE = 256
_CONTEXT_TAG, _TOKEN_TAG = tl.constexpr(philox.CONTEXT_TAG), tl.constexpr(philox.TOKEN_TAG)


def triton_kernel(function: Any) -> Any:
    return triton.jit(function)


@triton_kernel
def _philox(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, d: tl.tensor, k0: tl.tensor, k1: tl.tensor
) -> tl.tensor:
    m0, m1 = tl.full(a.shape, 0xD2511F53, tl.uint32), tl.full(a.shape, 0xCD9E8D57, tl.uint32)
    for _ in tl.static_range(10):
        a, b, c, d = tl.umulhi(m1, c) ^ b ^ k0, m1 * c, tl.umulhi(m0, a) ^ d ^ k1, m0 * a
        k0 += tl.full(a.shape, 0x9E3779B9, tl.uint32)
        k1 += tl.full(a.shape, 0xBB67AE85, tl.uint32)
    return a, b, c, d


@triton_kernel
def _context_token(
    ids: tl.tensor, at: tl.tensor, live: tl.tensor, slot: tl.constexpr, width: tl.constexpr
) -> tl.tensor:
    if slot < width:
        token = tl.load(ids + at - width + slot, live, 0).to(tl.uint32)
    else:
        token = tl.full(at.shape, 0xFFFFFFFF - slot % 4, tl.uint32)
    return token


@triton_kernel
def keyed_word(
    key: tl.tensor, ids: tl.tensor, at: tl.tensor, live: tl.tensor, token: tl.tensor,
    width: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """`watermark_word` of each `token`, after the `width` ids before `at`. `key` is an int64."""
    zero = tl.zeros(at.shape, tl.uint32)
    k0, k1 = zero + key.to(tl.uint32), zero + (key >> 32).to(tl.uint32)
    a, b, c, d = zero + _CONTEXT_TAG, zero + width, zero, zero
    for offset in tl.static_range(0, width, 4):
        a, b, c, d = _philox(
            a ^ _context_token(ids, at, live, offset, width),
            b ^ _context_token(ids, at, live, offset + 1, width),
            c ^ _context_token(ids, at, live, offset + 2, width),
            d ^ _context_token(ids, at, live, offset + 3, width),
            k0 ^ offset,
            k1,
        )
    a, b, c, d = _philox(token.to(tl.uint32) >> 2, a, b, c, k0 ^ d, k1 ^ _TOKEN_TAG)
    odd = (token & 1) == 1
    return tl.where((token & 2) == 2, tl.where(odd, d, c), tl.where(odd, b, a))


@triton_kernel
def claim_contexts(
    ids: tl.tensor, tiles: tl.tensor, table: tl.tensor, slots: tl.tensor,
    width: tl.constexpr, size: tl.constexpr,
) -> None:  # fmt: skip
    """Give each context a slot in its document's part of `table`, to hold its first position.

    A program has a row of `tiles` [tiles, 3]: its document's start and end, and its first token.
    """
    own = tiles + 3 * tl.program_id(0)
    start, end, at = tl.load(own), tl.load(own + 1), tl.load(own + 2) + tl.arange(0, size)
    live = (at >= start + width) & (at < end)
    digest = tl.zeros([size], tl.uint32)
    for slot in tl.static_range(width):
        digest = (digest + _context_token(ids, at, live, slot, width)) * tl.full(
            [size], 0x9E3779B1, tl.uint32
        )
        digest ^= digest >> 15
    place = 2 * start + (digest % (2 * (end - start)).to(tl.uint32)).to(tl.int32)
    searching = live
    while tl.max(searching.to(tl.int32)) > 0:
        # A swap takes no mask, so a lane that is done expects a value that no slot holds.
        holder = tl.atomic_cas(table + place, tl.where(searching, -1, -2), at, sem="relaxed")
        taken = searching & (holder >= 0)
        same = taken
        for slot in tl.static_range(width):
            theirs = _context_token(ids, holder, taken, slot, width)
            same &= theirs == _context_token(ids, at, taken, slot, width)
        tl.atomic_min(table + place, at, same, sem="relaxed")
        searching = taken & ~same
        place += searching.to(tl.int32)
        place = tl.where(place == 2 * end, 2 * start, place)
    tl.store(slots + at, place, live)


@triton_kernel
def fill_hashes(
    ids: tl.tensor, places: tl.tensor, keys: tl.tensor, byte_scores: tl.tensor, out: tl.tensor,
    place_count: tl.tensor, out_count: tl.tensor, scores: tl.constexpr, width: tl.constexpr,
    size: tl.constexpr,
) -> None:  # fmt: skip
    """Fill `out` [keys, places] with words, or with their `scores` by `byte_scores` [4, 256]."""
    cell = tl.program_id(0) * size + tl.arange(0, size)
    live = cell < out_count
    at = tl.load(places + cell % place_count, live, 0)
    key = tl.load(keys + cell // place_count, live, 0)
    word = keyed_word(key, ids, at, live, tl.load(ids + at, live, 0), width)
    if scores:
        value = tl.zeros([size], tl.int64)
        for byte in tl.static_range(4):
            value += tl.load(byte_scores + 256 * byte + ((word >> (8 * byte)) & 255).to(tl.int32))
    else:
        value = word.to(tl.int64)
    tl.store(out + cell, value, live)


def find_fresh(ids: Tensor, offsets: Ints, width: int) -> Tensor:
    """For each of under 2^30 int32 `ids`, whether its context is whole and new to its document."""
    documents, steps = places_in_runs(-(-np.diff(offsets) // TILE))
    starts = offsets[documents]
    tiles = np.stack([starts, offsets[documents + 1], starts + TILE * steps], 1).astype(np.int32)
    # A token with no whole context keeps slot 0, which never holds such a token's position.
    table, slots = ids.new_full([2 * len(ids)], -1), torch.zeros_like(ids)
    claim_contexts[(len(tiles),)](ids, upload(tiles, ids.device), table, slots, width, TILE)
    return table[slots] == torch.arange(len(ids), dtype=torch.int32, device=ids.device)


def hash_tokens(
    ids: Tensor, places: Tensor, keys: Tensor, byte_scores: Tensor | None, width: int
) -> Tensor:
    """[keys, places] as int64: each word's score, or with no table the word itself."""
    out = keys.new_empty((len(keys), len(places)))
    if count := out.numel():
        scores, table = (False, ids) if byte_scores is None else (True, byte_scores)
        fill_hashes[(-(-count // TILE),)](
            ids, places, keys, table, out, len(places), count, scores, width, TILE
        )
    return out
