"""Splitting texts into words, and comparing each with all suspects at once, compiled.

What two texts have in common is hashes: of stems, pairs of stems, and runs of words. Their formulas
serve NumPy and the kernels alike.
"""

import numpy as np

from wmk.core.arrays import Array, Floats, Ints, Lanes
from wmk.core.kernel import kernel, share_with_kernels

STEM_LETTERS = 6
RUN_WORDS = 5
LENGTH_BITS = 3  # a stem's hash ends in its length
# Besides the letters that characters are folded to, the table has these.
BETWEEN_WORDS, IGNORED, WHOLE_WORD = 0, 1, 1 << 30
_SEEN_SLOTS = 1 << 15
# What shared words must be worth (see `Suspects`): to count, to reach past a changed word, and to
# be given a source.
_WORTH_COUNTING, _COST_OF_A_CHANGE, WORTH_A_SOURCE = 4, 1.5, 7
_MOST_PLACES = 64  # of one run in one suspect, so that a loop does not take quadratic time
_Index = tuple[Ints, Ints, Ints, Ints, Ints]  # a `suspects.Index`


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


def _slot(table: Ints, feature: int) -> int:
    """Where a feature is in an open-addressed table, or else the empty slot where it would go."""
    slot = feature >> 32 & len(table) - 1
    while table[slot] and table[slot] != feature:
        slot = slot + 1 & len(table) - 1
    return slot


share_with_kernels(joined, run_hash, stem_weight, pair_weight, _slot)


@kernel
def split_words(characters: Array, folded: Array, hashes: Ints, stems: Ints, spans: Array) -> int:
    """Fills the last three, and returns the count. `characters` end between words."""
    count = word = stem = length = start = end = 0
    stands_alone = False
    for at in range(len(characters)):
        letter = int(folded[characters[at]])
        if letter == IGNORED:
            continue
        if length and (letter == BETWEEN_WORDS or letter >= WHOLE_WORD or stands_alone):
            hashes[count], spans[count, 0], spans[count, 1] = word, start, end
            stems[count] = joined(stem, 0) << LENGTH_BITS | min(length, STEM_LETTERS)
            count += 1
            word = length = 0
        if letter != BETWEEN_WORDS:
            start, end, stands_alone = start if length else at, at + 1, letter >= WHOLE_WORD
            word, length = word * 0x100000001B3 + letter, length + 1
            stem = word if length <= STEM_LETTERS else stem
    return count


@kernel
def fill_table(features: Ints, table: Ints, slots: Ints) -> None:
    for i in range(len(features)):
        slots[i] = _slot(table, features[i])
        table[slots[i]] = features[i]


@kernel
def add_shared_stems(stems: Ints, offsets: Ints, index: _Index, shared: Ints, own: Ints) -> None:
    """The weight of each text's stems and pairs, each counted once: in all, and with each suspect.

    `shared` is [texts, suspects] and `own` is [texts].
    """
    table, firsts, suspects, _, _ = index
    last_text, seen = np.full(len(table), -1, np.int32), np.zeros(_SEEN_SLOTS, np.int64)
    for text in range(len(own)):
        total = 0
        for i in range(offsets[text], offsets[text + 1]):
            feature, weight = stems[i], stem_weight(stems[i])
            for _ in range(1 + (i > offsets[text])):
                slot = _slot(table, feature)
                if not table[slot]:  # one that is pushed out of `seen` counts twice, which is rare
                    at = feature >> 32 & _SEEN_SLOTS - 1
                    total += weight * (seen[at] != feature + text)
                    seen[at] = feature + text
                elif last_text[slot] != text:
                    last_text[slot] = text
                    total += weight
                    for entry in range(firsts[slot], firsts[slot + 1]):
                        shared[text, suspects[entry]] += weight
                feature = joined(stems[i - 1], stems[i])
                weight = pair_weight(stems[i - 1], stems[i])
        own[text] = total


@kernel
def _agreeing(logged: Ints, suspect: Ints, worths: Floats) -> tuple[int, float]:
    length, worth = 0, 0.0
    while length < min(len(logged), len(suspect)) and logged[length] == suspect[length]:
        length, worth = length + 1, worth + worths[length]
    return length, worth


@kernel
def _follow(logged: Ints, suspect: Ints, worths: Floats) -> tuple[int, int, float]:
    """How many words of each agree from the start, but for single changed ones, and their worth."""
    i, total = _agreeing(logged, suspect, worths)
    j = i
    while True:
        for a, b in ((i + 1, j + 1), (i, j + 1), (i + 1, j)):
            length, worth = _agreeing(logged[a:], suspect[b:], worths[b:])
            if worth >= _COST_OF_A_CHANGE:
                i, j, total = a + length, b + length, total + worth - _COST_OF_A_CHANGE
                break
        else:
            return i, j, total


@kernel
def shared_stretches(
    hashes: Ints, offsets: Ints, index: _Index, wanted: tuple[Ints, Ints, Floats], counts: Ints
) -> Ints:
    """Follows each run that a text shares with a suspect, in both directions.

    `wanted` has the suspects' hashes, offsets and worths. `counts` is [3, texts, suspects]: the
    shared runs, the text's words in them, and the suspect's words in stretches that count. A run
    counts no more often than the suspect has it, so that a loop cannot cover a text.

    Returns those that are worth a source, a row each: the text, the suspect, ten times the worth,
    the start and end among all the suspects' words, and the start and end among the text's.
    """
    table, firsts, suspects, starts, places = index
    own, own_offsets, worths = wanted
    last_text, times = np.full(len(table), -1, np.int32), np.zeros(len(table), np.int32)
    covered_to = np.zeros(len(own_offsets), np.int64)
    held_to = np.zeros(len(own), np.int32)  # where the last stretch with each word ends in `hashes`
    found = [(0, 0, 0, 0, 0, 0, 0)]  # numba makes no array of an empty list
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1]
        for i in range(first, last - RUN_WORDS + 1):
            run = run_hash(hashes[i], hashes[i + 1], hashes[i + 2], hashes[i + 3], hashes[i + 4])
            slot = _slot(table, run)
            if not table[slot]:
                continue
            times[slot] = times[slot] + 1 if last_text[slot] == text else 1
            last_text[slot] = text
            for entry in range(firsts[slot], firsts[slot + 1]):
                suspect, count = suspects[entry], starts[entry + 1] - starts[entry]
                if times[slot] <= count:
                    counts[0, text, suspect] += 1
                    counts[1, text, suspect] += i + RUN_WORDS - max(covered_to[suspect], i)
                    covered_to[suspect] = i + RUN_WORDS
                for place in range(starts[entry], starts[entry] + min(count, _MOST_PLACES)):
                    j, low, high = places[place], own_offsets[suspect], own_offsets[suspect + 1]
                    if held_to[j] > i and held_to[j + RUN_WORDS - 1] > i:
                        continue
                    i1, j1, after = _follow(hashes[i:last], own[j:high], worths[j:high])
                    i0, j0, before = _follow(
                        hashes[first:i][::-1], own[low:j][::-1], worths[low:j][::-1]
                    )
                    worth, at = before + after, i - first
                    for word in range(j - j0, j + j1 if worth >= _WORTH_COUNTING else 0):
                        counts[2, text, suspect] += held_to[word] <= first
                        held_to[word] = max(held_to[word], i + i1)
                    if worth >= WORTH_A_SOURCE:
                        ends = (j - j0, j + j1, at - i0, at + i1)
                        found.append((text, suspect, int(10 * worth), *ends))
    return np.array(found)[1:]


@kernel
def rank_holders(stretches: Ints, ranks: Ints, kinds: Ints, best: Ints, holders: Ints) -> None:
    """For each word of the suspects: its first stretch of the best rank, and the texts of each kind
    that have it. `best` is [words] and starts at -1, and `holders` is [kinds, words]."""
    last_text = np.full(len(best), -1, np.int32)
    for row in range(len(stretches)):
        text = stretches[row, 0]
        for word in range(stretches[row, 3], stretches[row, 4]):
            holders[kinds[text], word] += last_text[word] != text
            last_text[word] = text
            if best[word] < 0 or ranks[row] > ranks[best[word]]:
                best[word] = row
