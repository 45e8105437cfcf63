"""The same n-grams hashed under many keys, with a key in each vector lane.

Both kernels add up scores in `totals` [readings, keys]. Term i is the n-gram at `places[i]`, and
belongs to `readings[i]`. Where terms in a row have one place, it is hashed once. A word's score is
the sum of its bytes' entries in `byte_scores` [4, 256].
"""

import numpy as np

from wmk.core.arrays import Array, Ints, TokenIds
from wmk.core.kernel import kernel, share_with_kernels
from wmk.prf.murmur.formula import absorb_word, finish
from wmk.prf.philox.formula import CONTEXT_TAG, MASK, Block, absorb, philox, token_word

_LANES = 512  # keys at a time, so that their words and totals stay in the nearest cache


def _block_at(padded: TokenIds, at: int, left: int) -> Block:
    """Four tokens of a context that has `left` to go, filled up as `watermark_word` does it."""
    return (
        np.int64(padded[at]),
        np.int64(padded[at + 1]) if left > 1 else MASK - 1,
        np.int64(padded[at + 2]) if left > 2 else MASK - 2,
        np.int64(padded[at + 3]) if left > 3 else MASK - 3,
    )


def _add_scores(words: TokenIds, byte_scores: Array, totals: Ints) -> None:
    for k in range(len(totals)):
        word = words[k]
        low = byte_scores[0, np.uint8(word)] + byte_scores[1, np.uint8(word >> 8)]
        high = byte_scores[2, np.uint8(word >> 16)] + byte_scores[3, np.uint8(word >> 24)]
        totals[k] += low + high


share_with_kernels(philox, absorb, token_word, absorb_word, finish, _block_at, _add_scores)


@kernel
def add_philox_scores(
    padded: TokenIds,
    width: int,
    places: Ints,
    readings: Ints,
    byte_scores: Array,
    keys: Ints,
    totals: Ints,
) -> None:
    """The n-gram at a place is that and the next `width` tokens of `padded`."""
    words = np.empty(_LANES, np.uint32)
    a, b = np.empty(_LANES, np.int64), np.empty(_LANES, np.int64)
    c, d = np.empty(_LANES, np.int64), np.empty(_LANES, np.int64)
    for first in range(0, len(keys), _LANES):
        lanes, hashed = keys[first : first + _LANES], -1
        for term in range(len(places)):
            place = places[term]
            token = np.int64(padded[place + width])
            if place != hashed and width <= 4:  # the state need never leave the registers
                block = _block_at(padded, place, width)
                for k in range(len(lanes)):
                    k0, k1 = lanes[k], lanes[k] >> 32
                    state = absorb((CONTEXT_TAG, width, 0, 0), block, 0, k0, k1)
                    words[k] = token_word(state, token, k0, k1)
            elif place != hashed:
                a[:], b[:], c[:], d[:] = CONTEXT_TAG, width, 0, 0
                for offset in range(0, width, 4):
                    block = _block_at(padded, place + offset, width - offset)
                    for k in range(len(lanes)):
                        k0, k1 = lanes[k], lanes[k] >> 32
                        state = absorb((a[k], b[k], c[k], d[k]), block, offset, k0, k1)
                        a[k], b[k], c[k], d[k] = state
                for k in range(len(lanes)):
                    words[k] = token_word((a[k], b[k], c[k], d[k]), token, lanes[k], lanes[k] >> 32)
            hashed = place
            _add_scores(words, byte_scores, totals[readings[term], first : first + _LANES])


@kernel
def add_murmur_scores(
    contexts: Ints,
    tokens: TokenIds,
    places: Ints,
    readings: Ints,
    byte_scores: Array,
    keys: Ints,
    totals: Ints,
) -> None:
    """The n-gram at a place is the hash in `contexts`, and the token in `tokens`."""
    keyed, words = np.empty(_LANES, np.uint32), np.empty(_LANES, np.uint32)
    for first in range(0, len(keys), _LANES):
        lanes, hashed = keys[first : first + _LANES], -1
        for k in range(len(lanes)):
            keyed[k] = absorb_word(absorb_word(0, lanes[k] & MASK), lanes[k] >> 32 & MASK)
        for term in range(len(places)):
            place = places[term]
            if place != hashed:
                context, token = contexts[place], np.int64(tokens[place])
                for k in range(len(lanes)):
                    state = absorb_word(absorb_word(np.int64(keyed[k]), context), token)
                    words[k] = finish(state, 4)
            hashed = place
            _add_scores(words, byte_scores, totals[readings[term], first : first + _LANES])
