"""Runs a formula written for int64 lanes over n-grams, with NumPy or on a torch device."""

from collections.abc import Callable

import numpy as np

from wmk.core.arrays import Array, Lanes
from wmk.core.batch import NGrams

_CPU_LANES = 1 << 15  # keeps a formula's temporaries in the cache
_DEVICE_LANES = 1 << 22
_BYTES_PER_LANE = 128  # a formula holds about a dozen int64 temporaries


def lanes_that_fit(device: str) -> int:
    """How many lanes to work on at once: on a CUDA GPU, what half its free memory holds."""
    if device == "cpu":
        return _CPU_LANES
    if device != "cuda":
        return _DEVICE_LANES
    import torch

    return max(_CPU_LANES, torch.cuda.mem_get_info()[0] // 2 // _BYTES_PER_LANE)


def to_lanes(values: Array, device: str) -> Lanes:
    """`cpu` means NumPy. Any other name is a torch device, `cpu:0` included."""
    if device == "cpu":
        return values.astype(np.int64)
    import torch

    return torch.from_numpy(values.astype(np.int64)).to(device)


def map_ngrams(
    formula: Callable[[list[Lanes]], list[Lanes]], ngrams: NGrams, device: str, out: Array
) -> None:
    """Fill the columns of `out` [count, columns] with `formula(slots)`, a part at a time."""
    size = lanes_that_fit(device)
    for start in range(0, ngrams.count, size):
        part = slice(start, start + size)
        columns = formula([to_lanes(slot[part], device) for slot in ngrams.slots()])
        for index, column in enumerate(columns):
            out[part, index] = column if device == "cpu" else column.cpu().numpy()
