"""The repetition tracker's two searches, compiled for a whole document."""

from typing import TypeAlias

import numpy as np

from wmk.core.arrays import TokenIds
from wmk.core.kernel import kernel
from wmk.scoring.window_kernels import find_first_occurrences, window_scratch

Loop: TypeAlias = tuple[int, int, int, int]  # period (0 for none), covered, duplicates, index

_BUCKETS = 4096


@kernel
def _better(best: Loop, period: int, run: int, duplicates: int, index: int) -> Loop:
    if (duplicates, run + period, -period) > (best[2], best[1], -best[0]):
        return period, run + period, duplicates, index
    return best


@kernel
def best_loops(
    ids: TokenIds, max_period: int, min_repeats: int, min_duplicates: int, stop_early: bool
) -> tuple[Loop, Loop]:
    """The best loop of whole copies, and the best one that the text's end cuts short."""
    best = at_end = (0, 0, 0, 0)
    latest = np.full(_BUCKETS, -1, np.int32)
    earlier = np.empty(len(ids), np.int32)  # chains the places of tokens that share a bucket
    runs = np.zeros(max_period + 1, np.int64)
    matched_at = np.full(max_period + 1, -2, np.int64)
    for i in range(len(ids)):
        bucket = ids[i] % _BUCKETS
        place = earlier[i] = latest[bucket]
        latest[bucket] = i
        while place >= 0 and i - place <= max_period:
            if ids[place] == ids[i]:
                period = i - place
                run = runs[period] = runs[period] + 1 if matched_at[period] == i - 1 else 1
                matched_at[period] = i
                if run >= max((min_repeats - 1) * period, min_duplicates, best[2]):
                    if run - run % period >= min_duplicates:
                        best = _better(best, period, run, run - run % period, i)
                    if i == len(ids) - 1:
                        at_end = _better(at_end, period, run, run, i)
            place = earlier[place]
        if stop_early and best[0]:
            break
    return best, at_end


@kernel
def best_span(ids: TokenIds, length: int, needed: int, stop_early: bool) -> tuple[int, int, int]:
    """The span seen most often without overlap: its count (0 for none), start and index."""
    table, first = window_scratch(np.array([0, len(ids)]))
    find_first_occurrences(ids, length, table, first)
    counts, last_end = np.zeros(len(ids), np.int32), np.zeros(len(ids), np.int32)
    best = (0, 0, 0)
    for start in range(len(ids) - length + 1):
        occurrence = first[start]
        if start >= last_end[occurrence]:
            counts[occurrence] += 1
            last_end[occurrence] = start + length
            if counts[occurrence] >= max(needed, best[0] + 1):
                best = (int(counts[occurrence] + 0), int(occurrence + 0), start + length - 1)
                if stop_early:
                    break
    return best
