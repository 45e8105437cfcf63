"""P-values for g-values that come from one fixed table, whose quirks do not average out.

If the table's size is a power of two, a layer's key only shifts the index. Over keys, that
layer's sum is then a uniform draw from the circular correlation of the table with the histogram
of the text's indices.
"""

import math
from functools import cached_property

import numpy as np

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.compute import split_range, use_kernels
from wmk.scoring.layer_sum import LayerSum
from wmk.scoring.statistic import Statistic
from wmk.scoring.tails import Cumulants, saddlepoint_log_tail, solve_tilt

_SMALL_TABLE = 4096
_FEW_LAYERS = 8


class TableNull:
    def __init__(self, table: Array) -> None:
        self.table, self.size, self.rate = table, len(table), float(table.mean())

    @cached_property
    def _spectrum(self) -> Array:
        return np.fft.rfft(self.table - self.rate)

    @cached_property
    def _autocorrelation(self) -> Array:
        """By the distance between two indices."""
        covariance = np.fft.irfft(np.abs(self._spectrum) ** 2, self.size)
        return np.asarray(covariance / covariance[0], np.float32)

    def log_tails(
        self,
        statistic: Statistic,
        indices: Array,
        weights: Array,
        ranges: Ints,
        totals: Floats,
        counts: Floats,
        independent: Floats,
    ) -> Floats:
        """Correct the tails `independent`, which took each range's tokens as unrelated.

        A long text gets the correlation's exact law. A short one gets its exact variance, which
        costs far less and is all that differs from independence there.
        """
        shifts_only = not self.size & (self.size - 1)
        lengths = ranges[:, 1] - ranges[:, 0]
        long = (lengths**2 > 16 * self.size) | (self.size <= _SMALL_TABLE)
        dispersion = np.ones(len(ranges))
        dispersion[~long] = self._pair_dispersion(indices, weights, ranges[~long])
        exact: dict[int, float] = {}
        for row in np.flatnonzero(long).tolist():
            part = slice(*ranges[row])
            squares = float((weights[part].astype(np.float64) ** 2).sum())
            sums = self._layer_sums(indices[part], weights[part])
            dispersion[row] = sums.var() / (squares * self.rate * (1 - self.rate))
            if shifts_only and isinstance(statistic, LayerSum):
                exact[row] = _exact_log_tail(sums, statistic.weights, totals[row])
        if not shifts_only:
            # Wrapping splits the shift in two, so this is an estimate: allow for its noise.
            dispersion = np.maximum(dispersion, 1) * (1 + 7 / math.sqrt(self.size))
        if not isinstance(statistic, LayerSum):
            # Tokens that share an index share every layer, which a non-linear score feels in full.
            dispersion += counts.sum(1) / self.size
        widened = statistic.weighted_log_tail(totals, counts, np.maximum(dispersion, 1))
        log_tails = np.maximum(widened, independent)
        log_tails[list(exact)] = list(exact.values())
        return log_tails

    def _layer_sums(self, indices: Array, weights: Array) -> Floats:
        """One layer's sum under each shift."""
        histogram = np.bincount(indices, weights, self.size)
        centred = np.fft.irfft(self._spectrum * np.fft.rfft(histogram).conj(), self.size)
        sums: Floats = np.rint(centred + self.rate * histogram.sum())
        return sums

    def _pair_dispersion(self, indices: Array, weights: Array, ranges: Ints) -> Floats:
        """A layer sum's variance over shifts, divided by that of unrelated tokens."""
        out = np.empty(len(ranges))
        pairs = int(((ranges[:, 1] - ranges[:, 0]) ** 2).sum())
        if use_kernels(pairs // 100):
            from wmk.scoring.table_kernels import fill_dispersion

            table, levels = self._autocorrelation, weights.astype(np.uint8)
            split_range(
                lambda a, b: fill_dispersion(indices, levels, table, ranges[a:b], out[a:b]),
                len(ranges),
                cost=pairs // 20 // max(len(ranges), 1),
            )
            return out
        for row, (start, end) in enumerate(ranges):
            at, weight = indices[start:end], weights[start:end].astype(np.float64)
            out[row] = weight @ self._autocorrelation[at[:, None] - at] @ weight / (weight @ weight)
        return out


def _exact_log_tail(sums: Floats, layer_weights: tuple[int, ...], total: float) -> float:
    """The tail of the weighted total of one independent draw from `sums` for each layer."""
    values, frequencies = np.unique(sums, return_counts=True)
    if len(values) == 1:
        return 0.0
    scaled = np.outer(layer_weights, values - sums.mean())
    log_mass = np.log(frequencies / len(sums))

    def cgf(t: Floats, _: Ints) -> Cumulants:
        exponents = t[0] * scaled + log_mass
        peak = exponents.max(1, keepdims=True)
        tilted = np.exp(exponents - peak)
        norm = tilted.sum(1, keepdims=True)
        means = (tilted * scaled).sum(1, keepdims=True) / norm
        variances = (tilted * (scaled - means) ** 2).sum(1, keepdims=True) / norm
        return (peak + np.log(norm)).sum(0), means.sum(0), variances.sum(0)

    excess = np.array([total - sum(layer_weights) * sums.mean()])
    start = excess / (sums.var() * sum(weight**2 for weight in layer_weights))
    limits = (-25.0 / min(layer_weights), 25.0 / min(layer_weights))
    if len(layer_weights) >= _FEW_LAYERS:
        return float(saddlepoint_log_tail(cgf, excess, start, limits, 1.0)[0])
    t, (k, _, _) = solve_tilt(cgf, excess, start, limits)  # too lumpy: take Chernoff's bound
    return float(min(k[0] - t[0] * excess[0], 0)) if t[0] > 0 else 0.0
