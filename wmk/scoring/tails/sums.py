"""Upper tails, as natural logs so that they never underflow."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Bools, Floats, Ints

# A cumulant generating function K(t), with its first and second derivatives.
Cumulants: TypeAlias = tuple[Floats, Floats, Floats]
# The same for several sums: cgf(t, rows) gives the sums `rows` at their own t.
RowCgf: TypeAlias = Callable[[Floats, Ints], Cumulants]

_UNDERFLOW = 1e-280


def normal_log_tail(z: Floats) -> Floats:
    """Written with `math.erfc`, since importing scipy would double the time for one page."""
    near = np.fromiter(map(math.erfc, (np.minimum(z, 30) / math.sqrt(2)).tolist()), np.float64)
    far = np.maximum(z, 30)
    mills = -(far**2) / 2 - np.log(far * math.sqrt(2 * math.pi)) + np.log1p(3 / far**4 - 1 / far**2)
    return np.where(z < 30, np.log(near / 2), mills)


def binomial_log_tail(ones: Floats, trials: Floats, rate: float) -> Floats:
    """log P(Binomial(trials, rate) >= ones)."""
    from scipy.special import betainc, gammaln

    tail = np.where(ones > 0, betainc(np.maximum(ones, 1), trials - ones + 1, rate), 1.0)
    log_tail: Floats = np.log(np.maximum(tail, _UNDERFLOW))
    far = tail < _UNDERFLOW
    k, n = ones[far], trials[far]
    log_mass = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    log_mass += k * math.log(rate) + (n - k) * math.log1p(-rate)
    # Later terms shrink faster than the first ratio, so a geometric series bounds them closely.
    log_tail[far] = log_mass - np.log1p(-(n - k) / (k + 1) * rate / (1 - rate))
    return log_tail


def weighted_binomial_log_tail(total: int, counts: Floats, rate: float) -> float:
    """log P(the sum over j of (j + 1) * Binomial(counts[j], rate) >= total), down to 1e-300."""
    from scipy.special import gammaln

    masses = np.ones(1)
    for weight, n in enumerate(counts.astype(np.int64).tolist(), 1):
        k, spaced = np.arange(n + 1), np.zeros(n * weight + 1)
        ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        spaced[::weight] = np.exp(ways + k * math.log(rate) + (n - k) * math.log1p(-rate))
        masses = np.convolve(masses, spaced)
    return math.log(masses[total:].sum())


def gamma_log_tail(totals: Floats, counts: Floats) -> Floats:
    """log P(Gamma(counts, 1) >= totals)."""
    from scipy.special import gammaincc, gammaln

    tail = gammaincc(counts, totals)
    log_tail: Floats = np.log(np.maximum(tail, _UNDERFLOW))
    far = tail < _UNDERFLOW
    x, n = totals[far], counts[far]
    log_tail[far] = (n - 1) * np.log(x) - x - gammaln(n) - np.log1p(-(n - 1) / x)
    return log_tail


def solve_tilt(
    cgf: RowCgf, targets: Floats, start: Floats, limits: tuple[float, float]
) -> tuple[Floats, Cumulants]:
    """The t within `limits` at which K'(t) is nearest each target, and the cumulants there.

    Newton's method, bisecting when a step leaves the bracket. Each row stops by itself, so its
    answer does not depend on its neighbours.
    """
    low, high = (np.full(len(targets), limit) for limit in limits)
    tilt = np.clip(start, limits[0] / 2, limits[1] / 2)
    found = np.empty((3, len(targets)))
    rows = np.arange(len(targets))
    for remaining in range(100, -1, -1):
        t = tilt[rows]
        found[:, rows] = _, slope, curvature = cgf(t, rows)
        excess = slope - targets[rows]
        high[rows] = np.where(excess > 0, t, high[rows])
        low[rows] = np.where(excess < 0, t, low[rows])
        step = t - excess / np.maximum(curvature, 1e-200)
        inside = (low[rows] <= step) & (step <= high[rows])
        step = np.where(inside, step, (low[rows] + high[rows]) / 2)
        moving = np.abs(step - t) > 1e-7 * np.abs(t) + 1e-14 * limits[1]
        rows = rows[moving]
        if not len(rows) or not remaining:
            break
        tilt[rows] = step[moving]
    return tilt, (found[0], found[1], found[2])


def saddlepoint_log_tail(
    cgf: RowCgf,
    totals: Floats,
    start: Floats,
    limits: tuple[float, float],
    span: Floats | float,
    bound_only: Bools | bool = False,
) -> Floats:
    """log P(sum >= totals) by the saddlepoint formula, in Barndorff-Nielsen's r* form.

    `span` is the step of the lattice that the sum lives on, or 0. For the rows `bound_only`, and
    where there is no saddlepoint within `limits`, this gives Chernoff's bound, which is never too
    small.
    """
    targets = totals - span / 2
    t, (k, slope, curvature) = solve_tilt(cgf, targets, start, limits)
    w = np.sign(t) * np.sqrt(2 * np.maximum(t * targets - k, 0))
    half_step = np.clip(t * span / 2, -300, 300)
    lattice = np.divide(np.sinh(half_step), half_step, out=np.ones_like(t), where=half_step != 0)
    spread = np.sqrt(np.maximum(curvature, 1e-200))
    off_centre = np.abs(w) > 0.02
    r = w.copy()
    r[off_centre] += np.log((t * spread * lattice)[off_centre] / w[off_centre]) / w[off_centre]
    if len(centre := np.flatnonzero(~off_centre)):
        # The correction is 0/0 here. Its limit is a sixth of the skewness.
        nudged = np.minimum(t[centre] + 1e-3 / spread[centre], limits[1])
        r[centre] += (cgf(nudged, centre)[2] / spread[centre] ** 2 - 1) / 6e-3
    chernoff = np.where(t > 0, np.minimum(k - t * totals, 0), 0)
    solved = np.abs(slope - targets) < 1e-3 * spread
    return np.where(
        solved & np.logical_not(bound_only), np.minimum(normal_log_tail(r), chernoff), chernoff
    )
