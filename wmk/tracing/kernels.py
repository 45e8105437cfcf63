"""Splitting texts into words, and comparing each with all suspects at once, compiled."""

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.kernel import kernel, share_with_kernels
from wmk.tracing.features import (
    LENGTH_BITS,
    RUN_WORDS,
    STEM_LETTERS,
    joined,
    pair_weight,
    run_hash,
    stem_weight,
)

# Besides the letters that characters are folded to, the table has these.
BETWEEN_WORDS, IGNORED, WHOLE_WORD = 0, 1, 1 << 30
_SEEN_SLOTS = 1 << 15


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
def add_shared_stems(
    stems: Ints, offsets: Ints, index: tuple[Ints, Ints, Ints, Ints], shared: Ints, own: Ints
) -> None:
    """The weight of each text's stems and pairs, each counted once: in all, and with each suspect.

    `index` is a `suspects.Index`, `shared` is [texts, suspects] and `own` is [texts].
    """
    table, firsts, suspects, _ = index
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
def add_shared_runs(
    hashes: Ints, offsets: Ints, index: tuple[Ints, Ints, Ints, Ints], runs: Ints, covered: Ints
) -> None:
    """The runs that each text shares with each suspect, and its words in them: [texts, suspects].

    A run counts no more often than the suspect has it, so that a loop cannot cover a text.
    """
    table, firsts, suspects, counts = index
    last_text, times = np.full(len(table), -1, np.int32), np.zeros(len(table), np.int32)
    covered_to = np.zeros(runs.shape[1], np.int64)
    for text in range(len(runs)):
        for i in range(offsets[text], offsets[text + 1] - RUN_WORDS + 1):
            run = run_hash(hashes[i], hashes[i + 1], hashes[i + 2], hashes[i + 3], hashes[i + 4])
            slot = _slot(table, run)
            if not table[slot]:
                continue
            times[slot] = times[slot] + 1 if last_text[slot] == text else 1
            last_text[slot] = text
            for entry in range(firsts[slot], firsts[slot + 1]):
                if times[slot] <= counts[entry]:
                    suspect = suspects[entry]
                    runs[text, suspect] += 1
                    covered[text, suspect] += i + RUN_WORDS - max(covered_to[suspect], i)
                    covered_to[suspect] = i + RUN_WORDS
