"""What two texts may have in common, as hashes: stems, pairs of stems, and runs of words.

The formulas serve NumPy and the kernels alike.
"""

from wmk.core.arrays import Lanes

STEM_LETTERS = 6
RUN_WORDS = 5
LENGTH_BITS = 3  # a stem's hash ends in its length


def joined(first: Lanes, second: Lanes) -> Lanes:
    """The hash of one thing followed by another."""
    return ((first ^ first >> 31) * 0x2545F4914F6CDD1D + second + 1) * 0x5851F42D4C957F2D


def run_hash(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    return joined(joined(joined(a, b), joined(c, d)), e)


def stem_weight(stem: Lanes) -> Lanes:
    """Short words are common in any language, so length can stand in for rarity.

    Counting rarity would take a second pass over the log, or make a similarity depend on the shard.
    """
    return 4 * (stem & (1 << LENGTH_BITS) - 1) ** 2


def pair_weight(first: Lanes, second: Lanes) -> Lanes:
    """A pair weighs as a stem of their mean length would."""
    lengths = (1 << LENGTH_BITS) - 1
    return ((first & lengths) + (second & lengths)) ** 2
