"""Finding repeated windows of tokens, compiled."""

import numpy as np

from wmk.core.arrays import Array, Bools, Ints, TokenIds
from wmk.core.kernel import kernel

_BASE = np.uint64(0x9E3779B97F4A7C15)
_ROOMY_BELOW = 1 << 16


@kernel
def _table_bits(windows: int) -> int:
    # A nearly empty table avoids mispredicted probes, for as long as it fits in the cache.
    wanted = windows * (8 if windows < _ROOMY_BELOW else 2)
    bits = 4
    while (1 << bits) < wanted:
        bits += 1
    return bits


@kernel
def window_scratch(offsets: Ints) -> tuple[Array, Array]:
    """The `table` and `first` of `find_first_occurrences`, large enough for any document here."""
    longest = 0
    for document in range(len(offsets) - 1):
        longest = max(longest, offsets[document + 1] - offsets[document])
    bits = max(_table_bits(longest), _table_bits(min(longest, _ROOMY_BELOW - 1)))
    return np.empty(1 << bits, np.int32), np.empty(longest, np.int32)


@kernel
def find_first_occurrences(ids: TokenIds, width: int, table: Array, first: Array) -> None:
    """Set `first[i]` to where the window `ids[i:i + width]` first starts.

    A rolling hash proposes, and the tokens themselves confirm.
    """
    windows = len(ids) - width + 1
    if windows <= 0:
        return
    bits = _table_bits(windows)
    table[: 1 << bits] = -1
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    rolling, oldest_factor = np.uint64(0), _BASE
    for i in range(width - 1):
        rolling = (rolling + ids[i]) * _BASE
        oldest_factor *= _BASE
    newest = ids[width - 1 :]
    occurrence = -1
    for i in range(windows):
        rolling = (rolling + newest[i]) * _BASE
        if 0 <= occurrence < i - 1 and newest[occurrence + 1] == newest[i]:
            occurrence = first[
                occurrence + 1
            ]  # the last window's match runs on, so one token confirms it
        else:
            slot = rolling >> shift
            while True:
                occurrence = table[slot]
                if occurrence < 0:
                    table[slot] = occurrence = i
                    break
                same = 0
                while same < width and ids[occurrence + same] == ids[i + same]:
                    same += 1
                if same == width:
                    break
                slot = (slot + np.uint64(1)) & mask
        first[i] = occurrence
        rolling -= ids[i] * oldest_factor


@kernel
def mark_fresh(ids: TokenIds, offsets: Ints, width: int, fresh: Bools) -> None:
    table, first = window_scratch(offsets)
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        if end - start > width:
            find_first_occurrences(ids[start : end - 1], width, table, first)
            after_context = fresh[start + width : end]
            for i in range(len(after_context)):
                after_context[i] = first[i] == i
