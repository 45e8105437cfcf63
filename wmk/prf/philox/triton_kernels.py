"""The Philox schemes on a GPU: from flat token ids to each document's sums, for many keys at once.

A program works on one tile, which is up to `TILE` tokens of one document.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from wmk.core.arrays import Array, Ints, offsets_of
from wmk.prf.philox import formula as philox

TILE = 256
# Gumbel sums are added as integers in this unit, so the order of the atomics cannot change them.
GUMBEL_UNIT = 2.0**-32

_CONTEXT_TAG, _TOKEN_TAG = tl.constexpr(philox.CONTEXT_TAG), tl.constexpr(philox.TOKEN_TAG)
_GUMBEL_SCALE = tl.constexpr(1 / GUMBEL_UNIT)


def _kernel(function: Any) -> Any:
    return triton.jit(function)


@_kernel
def _philox(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, d: tl.tensor, k0: tl.tensor, k1: tl.tensor
) -> tl.tensor:
    m0, m1 = tl.full(a.shape, 0xD2511F53, tl.uint32), tl.full(a.shape, 0xCD9E8D57, tl.uint32)
    for _ in tl.static_range(10):
        a, b, c, d = tl.umulhi(m1, c) ^ b ^ k0, m1 * c, tl.umulhi(m0, a) ^ d ^ k1, m0 * a
        k0 += tl.full(a.shape, 0x9E3779B9, tl.uint32)
        k1 += tl.full(a.shape, 0xBB67AE85, tl.uint32)
    return a, b, c, d


@_kernel
def _tile(
    tiles: tl.tensor, offsets: tl.tensor, width: tl.constexpr, size: tl.constexpr
) -> tl.tensor:
    """This program's document, its bounds, the positions, and which have a full context."""
    document = tl.load(tiles + 2 * tl.program_id(0))
    start, end = tl.load(offsets + document), tl.load(offsets + document + 1)
    at = tl.load(tiles + 2 * tl.program_id(0) + 1) + tl.arange(0, size)
    return document, start, end, at, (at >= start + width) & (at < end)


@_kernel
def _context_token(
    ids: tl.tensor, at: tl.tensor, live: tl.tensor, slot: tl.constexpr, width: tl.constexpr
) -> tl.tensor:
    if slot < width:
        token = tl.load(ids + at - width + slot, live, 0).to(tl.uint32)
    else:
        token = tl.full(at.shape, 0xFFFFFFFF - slot % 4, tl.uint32)
    return token


@_kernel
def claim_contexts(
    ids: tl.tensor, offsets: tl.tensor, tiles: tl.tensor, table: tl.tensor, slots: tl.tensor,
    width: tl.constexpr, size: tl.constexpr,
) -> None:  # fmt: skip
    """Give each context a slot in its document's part of `table`, to hold its first position."""
    _, start, end, at, live = _tile(tiles, offsets, width, size)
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


@_kernel
def sum_scores(
    ids: tl.tensor, offsets: tl.tensor, tiles: tl.tensor, table: tl.tensor, slots: tl.tensor,
    keys: tl.tensor, byte_scores: tl.tensor, fresh_out: tl.tensor, sums: tl.tensor,
    key_count: tl.tensor, gumbel: tl.constexpr, width: tl.constexpr, size: tl.constexpr,
) -> None:  # fmt: skip
    """Add the tile's scores to `sums` [documents, 1 + keys], whose column 0 counts the tokens."""
    document, _, _, at, live = _tile(tiles, offsets, width, size)
    fresh = live & (tl.load(table + tl.load(slots + at, live, 0), live, -1) == at)
    tl.store(fresh_out + at, fresh.to(tl.int8), live)
    row = sums + document.to(tl.int64) * (1 + key_count)
    tl.atomic_add(row, tl.sum(fresh.to(tl.int64)), sem="relaxed")
    token, zero = tl.load(ids + at, live, 0).to(tl.uint32), tl.zeros([size], tl.uint32)
    for key in range(key_count):
        k0 = zero + tl.load(keys + 2 * key).to(tl.uint32)
        k1 = zero + tl.load(keys + 2 * key + 1).to(tl.uint32)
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
        a, b, c, d = _philox(token >> 2, a, b, c, k0 ^ d, k1 ^ _TOKEN_TAG)
        odd = (token & 1) == 1
        word = tl.where((token & 2) == 2, tl.where(odd, d, c), tl.where(odd, b, a))
        if gumbel:
            exact = ((word >> 8) + 1).to(tl.float64) / tl.full([size], 2**24 + 1, tl.float64)
            score = -tl.log(1 - exact.to(tl.float32).to(tl.float64))
            total = (tl.sum(tl.where(fresh, score, 0)) * _GUMBEL_SCALE + 0.5).to(tl.int64)
        else:
            weighted = tl.zeros([size], tl.int32)
            for byte in tl.static_range(4):
                value = ((word >> (8 * byte)) & 255).to(tl.int32)
                weighted += tl.load(byte_scores + 1024 * key + 256 * byte + value)
            total = tl.sum(tl.where(fresh, weighted, 0)).to(tl.int64)
        tl.atomic_add(row + 1 + key, total, sem="relaxed")


def _upload(values: Array, device: str) -> Tensor:
    """As int32. From pinned memory, so that the copy overlaps another batch's kernels."""
    tensor = torch.from_numpy(values.astype(np.uint32).view(np.int32))
    return tensor.pin_memory().to(device, non_blocking=True) if device == "cuda" else tensor


@dataclass(frozen=True)
class DeviceBatch:
    """Under 2^30 tokens, since positions are int32."""

    ids: Tensor
    offsets: Tensor
    tiles: Tensor  # [tiles, 2]: each one's document and first position

    @classmethod
    def upload(cls, ids: Array, offsets: Ints, device: str) -> "DeviceBatch":
        counts = -(-np.diff(offsets) // TILE)
        document = np.repeat(np.arange(len(counts)), counts)
        first = offsets[document] + TILE * (np.arange(len(document)) - offsets_of(counts)[document])
        return cls(
            *(_upload(part, device) for part in (ids, offsets, np.stack([document, first], 1)))
        )

    def sums(self, width: int, keys: list[int], byte_scores: Array | None) -> tuple[Tensor, Tensor]:
        """[documents, 1 + keys] counts and sums, and which tokens have a fresh context.

        `byte_scores` [keys, 4, 256] scores a word's bytes. Without it the score is Gumbel's.
        """
        device, size = self.ids.device, len(self.ids)
        table = torch.full((2 * size,), -1, dtype=torch.int32, device=device)
        fresh = torch.zeros(size, dtype=torch.int8, device=device)
        sums = torch.zeros((len(self.offsets) - 1, 1 + len(keys)), dtype=torch.int64, device=device)
        halves = _upload(np.array(keys, "<u8").view("<u4"), device.type)
        scores = halves if byte_scores is None else _upload(byte_scores, device.type)
        text = (self.ids, self.offsets, self.tiles, table, torch.empty_like(self.ids))
        grid = (len(self.tiles),)
        claim_contexts[grid](*text, width, TILE)
        sum_scores[grid](
            *text, halves, scores, fresh, sums, len(keys), byte_scores is None, width, TILE
        )
        return sums, fresh
