"""Philox4x32-10 (Salmon et al., SC 2011) and the watermark word, `philox4x32-10-v1`.

Each 32-bit word is held in a 64-bit lane, where a product's wrapping is harmless.
"""

from collections.abc import Sequence
from typing import TypeAlias

from wmk.core.arrays import Lanes

MASK = 0xFFFFFFFF
CONTEXT_TAG = 0x574D4358
TOKEN_TAG = 0x574D544B
UNIFORM_STEP = (2**24 - 1) / 2**48  # 1 / (2^24 + 1), as float32 holds it

Block: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


def philox(a: Lanes, b: Lanes, c: Lanes, d: Lanes, k0: Lanes, k1: Lanes) -> Block:
    for _ in range(10):
        first = (a & MASK) * 0xD2511F53
        second = (c & MASK) * 0xCD9E8D57
        a, b, c, d = (second >> 32) ^ b ^ k0, second, (first >> 32) ^ d ^ k1, first
        k0 = k0 + 0x9E3779B9
        k1 = k1 + 0xBB67AE85
    return a & MASK, b & MASK, c & MASK, d & MASK


def absorb(state: Block, tokens: Block, offset: int, k0: Lanes, k1: Lanes) -> Block:
    """Mix the four context tokens at `offset` into the state."""
    a, b, c, d = state
    return philox(a ^ tokens[0], b ^ tokens[1], c ^ tokens[2], d ^ tokens[3], k0 ^ offset, k1)


def token_word(state: Block, token: Lanes, k0: Lanes, k1: Lanes) -> Lanes:
    """The word of `token` after a context. One block serves four neighbouring tokens."""
    a, b, c, d = philox(token >> 2, state[0], state[1], state[2], k0 ^ state[3], k1 ^ TOKEN_TAG)
    # Picks block[token & 3] without a branch.
    odd, high = -(token & 1), -((token >> 1) & 1)
    low_pair, high_pair = a ^ ((a ^ b) & odd), c ^ ((c ^ d) & odd)
    return low_pair ^ ((low_pair ^ high_pair) & high)


def watermark_word(key: Lanes, context: Sequence[Lanes], token: Lanes) -> Lanes:
    """The keyed word of `token` after `context`, which lists its slots oldest first."""
    k0, k1 = key & MASK, key >> 32
    width = len(context)
    state: Block = (CONTEXT_TAG, width, 0, 0)
    zero = token * 0  # a missing slot takes the lanes' type, so that its product may wrap
    for offset in range(0, width, 4):
        a, b, c, d = (
            context[offset + slot] if offset + slot < width else zero + (MASK - slot)
            for slot in range(4)
        )
        state = absorb(state, (a, b, c, d), offset, k0, k1)
    return token_word(state, token, k0, k1)
