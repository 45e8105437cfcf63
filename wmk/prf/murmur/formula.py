"""MurmurHash3 x86_32 with seed 0, over 32-bit words that are each held in a 64-bit lane."""

from wmk.core.arrays import Lanes
from wmk.prf.philox.formula import MASK


def absorb_word(state: Lanes, word: Lanes) -> Lanes:
    word = word * 0xCC9E2D51 & MASK
    state = state ^ ((word << 15 | word >> 17) & MASK) * 0x1B873593 & MASK
    return ((state << 13 | state >> 19) * 5 + 0xE6546B64) & MASK


def finish(state: Lanes, words: int) -> Lanes:
    state = state ^ 4 * words
    state = (state ^ state >> 16) * 0x85EBCA6B & MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & MASK
    return state ^ state >> 16
