"""The linear congruential hash of SynthID-Text, in wrapping signed 64-bit arithmetic."""

from collections.abc import Iterable

from wmk.core.arrays import Lanes

MULTIPLIER = 6364136223846793005
TABLE_START = 1  # where the hash starts, if g comes from a table
# With no table, g is one bit of the hash after several scrambles, each of which shifts it right.
SCRAMBLES, SHIFT, G_BIT = 12, 5, 30


def fold(state: Lanes, value: Lanes) -> Lanes:
    return (state + value) * MULTIPLIER + 1


def scramble(state: Lanes) -> Lanes:
    return fold(state, 1) >> SHIFT


def hash_slots(start: int, slots: Iterable[Lanes]) -> Lanes:
    state = start
    for slot in slots:
        state = fold(state, slot)
    return state
