"""Laws that are known only by a sample, and the tails of weighted sums of draws from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.kernel_choice import use_kernels
from wmk.scoring.tails.sums import Cumulants, saddlepoint_log_tail

_BINS = 128
_STEEPEST_TILT = 25.0


@dataclass(frozen=True, slots=True)
class DiscreteLaws:
    """Law r takes the value `low[r] + j * step[r]` with probability `masses[r, j]`."""

    low: Floats
    step: Floats
    masses: Floats

    @classmethod
    def of(cls, samples: Array, means: Floats) -> Self:
        """The law of each row of `samples`, moved so that its mean is exactly `means`.

        A value between two bins is split between them, which can only widen the tails.
        """
        low = samples.min(1)
        step = np.maximum(samples.max(1) - low, 1e-9) / (_BINS - 1)
        masses = np.zeros((len(samples), _BINS + 1))
        whole = samples.dtype.kind == "i"
        if whole:
            step = np.ceil(step)
        if whole and use_kernels(samples.size // 8, "wmk.scoring.tails.discrete_kernels"):
            from wmk.scoring.tails.discrete_kernels import count_into_bins

            count_into_bins(samples, low, step, masses)
        else:
            for row, sample in enumerate(samples):
                bins = ((sample - low[row]) / step[row]).astype(np.int64)
                beyond = np.maximum(sample - low[row] - bins * step[row], 0)
                masses[row] = np.bincount(bins, np.maximum(step[row] - beyond, 0), _BINS + 1)
                masses[row] += np.bincount(bins + 1, beyond, _BINS + 1)
        # A value has counted as `step`, so that whole numbers gave exact sums on either path.
        masses = masses[:, :_BINS] / (samples.shape[1] * step[:, None])
        return cls(means - step * (masses @ np.arange(_BINS)), step, masses)

    @property
    def top_bins(self) -> Ints:
        last: Ints = _BINS - 1 - (self.masses[:, ::-1] > 0).argmax(1)
        return last

    @property
    def highest(self) -> Floats:
        return self.low + self.step * self.top_bins

    @property
    def variances(self) -> Floats:
        bins = np.arange(_BINS)
        return self.step**2 * (self.masses @ bins**2 - (self.masses @ bins) ** 2)

    def log_tails(
        self,
        laws: Ints,
        weights: Floats,
        draws: Floats,
        totals: Floats,
        spacing: Floats | float,
        bound_only: Bools | bool = False,
    ) -> Floats:
        """log P(sum >= `totals`), where sum r has `draws[r, j]` draws of weight `weights[j]`.

        Its draws are from law `laws[r]`. The last two arguments are `saddlepoint_log_tail`'s.
        """
        step, top_bins = self.step[laws], self.top_bins
        weight_sums, squares = (draws * weights).sum(1), (draws * weights**2).sum(1)
        in_bins = (totals - self.low[laws] * weight_sums) / step
        in_bins = np.minimum(in_bins, top_bins[laws] * (draws * np.maximum(weights, 0)).sum(1))
        excess = in_bins - (self.masses @ np.arange(_BINS))[laws] * weight_sums
        start = excess / np.maximum(self.variances[laws] / step**2 * squares, 1e-9)

        def summed(t: Floats, rows: Ints) -> Cumulants:
            k, slope, curvature = found = np.empty((3, len(t), len(weights)))
            for sign in np.unique(np.sign(weights)):
                own = np.sign(weights) == sign
                found[..., own] = self._cumulants(
                    laws[rows], top_bins, sign * t, sign * weights[own]
                )
            n = draws[rows]
            return (n * k).sum(1), (n * weights * slope).sum(1), (n * weights**2 * curvature).sum(1)

        limit = _STEEPEST_TILT / np.abs(weights).min()
        return saddlepoint_log_tail(
            summed, in_bins, start, (-limit, limit), spacing / step, bound_only
        )

    def _cumulants(self, laws: Ints, top_bins: Ints, t: Floats, weights: Floats) -> Floats:
        """[3, rows, weights]: the cumulants of a draw's bin, at each t times each weight > 0."""
        tops, upward = top_bins[laws][:, None], (t > 0)[:, None]
        tilts = t[:, None] * weights
        ratios = np.exp(-np.minimum(np.abs(tilts), 700))
        value, first, second = self._power_sums(laws, tops[:, 0], upward[:, 0], ratios)
        mean = first / value
        k = np.log(value) + np.where(upward, tilts * tops, 0)
        return np.stack([k, np.where(upward, tops - mean, mean), second / value - mean**2])

    def _power_sums(self, laws: Ints, tops: Ints, upward: Bools, ratios: Floats) -> Floats:
        """[3, rows, weights]: the sums of mass * ratio^d times 1, d and d^2, by Horner's rule.

        d is a bin's distance from the end that the tilt favours, so the sums never underflow. Both
        paths take the same steps, so they agree to the last bit.
        """
        sums = np.zeros((3, *ratios.shape))
        # A tail takes several of these calls.
        if use_kernels(sums.size * 4, "wmk.scoring.tails.discrete_kernels"):
            from wmk.scoring.tails.discrete_kernels import fill_power_sums

            fill_power_sums(self.masses, laws, tops, upward, ratios, sums)
            return sums
        distances = np.arange(tops.max(initial=0), -1, -1)[:, None]
        bins = np.where(upward, tops - distances, distances)
        masses = np.where(distances <= tops, self.masses[laws, bins], 0)
        for terms in np.stack([masses, masses * distances, masses * distances**2], axis=1):
            sums *= ratios
            sums += terms[..., None]
        return sums
