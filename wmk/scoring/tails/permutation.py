"""The exact tail of a sum whose every term is one of a row of equally likely draws."""

import math

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.scoring.tails.sums import Cumulants, solve_tilt

_NEGLIGIBLE = 1e-14
_DIRECT_UP_TO = 200_000  # multiplications; past this, an FFT is quicker


def permutation_log_tail(draws: Array) -> float:
    """log P(one uniform pick from each row of whole numbers adds up to at least column 0's sum).

    If column 0 is exchangeable with the others in each row, and the rows are independent, this is
    a valid p-value. Its floor is columns^-rows, not one over a number of draws.
    """
    draws = draws[draws.min(1) < draws.max(1)].astype(np.int64)
    draws -= draws.min(1, keepdims=True)
    rows, columns = draws.shape
    observed = int(draws[:, 0].sum())
    if not observed:
        return 0.0
    values = np.arange(draws.max() + 1)
    cells = (np.arange(rows)[:, None] * len(values) + draws).reshape(-1)
    masses = np.bincount(cells, minlength=rows * len(values)).reshape(rows, -1) / columns
    below_top = np.minimum(values - draws.max(1, keepdims=True), 0)

    def tilted(t: float) -> tuple[Floats, float]:
        weights = masses * np.exp(t * below_top)
        norms = weights.sum(1, keepdims=True)
        return weights / norms, float(np.log(norms).sum() + t * draws.max(1).sum())

    def cgf(t: Floats, _: Ints) -> Cumulants:
        laws, k = tilted(t[0])
        means = laws @ values
        return (
            np.array([k]),
            means.sum(keepdims=True),
            (laws @ values**2 - means**2).sum(keepdims=True),
        )

    # Tilting moves the bulk of the sum to the observed value, where rounding cannot drown it.
    t = float(solve_tilt(cgf, np.array([observed - 0.5]), np.array([0.1]), (0.0, 20.0))[0][0])
    laws, k = tilted(t)
    first, law = _convolved(laws)
    excess = np.arange(len(law)) + first - observed
    tail = (law[excess >= 0] * np.exp(-t * excess[excess >= 0])).sum()
    return min(k - t * observed + math.log(max(tail, _NEGLIGIBLE)), 0.0)


def _convolved(laws: Floats) -> tuple[int, Floats]:
    """The law of the rows' sum, without its negligible ends: its first value, and the masses."""
    if len(laws) == 1:
        first, law = 0, laws[0]
    else:
        (a, left), (b, right) = (
            _convolved(laws[: len(laws) // 2]),
            _convolved(laws[len(laws) // 2 :]),
        )
        first, size = a + b, len(left) + len(right) - 1
        if len(left) * len(right) <= _DIRECT_UP_TO:
            law = np.convolve(left, right)
        else:
            padded = 1 << size.bit_length()
            law = np.fft.irfft(np.fft.rfft(left, padded) * np.fft.rfft(right, padded))[:size]
    kept = np.flatnonzero(law > _NEGLIGIBLE * law.max())
    return first + int(kept[0]), np.maximum(law[kept[0] : kept[-1] + 1], 0)
