"""The Bayesian score (Dathathri et al., Nature 2024), with a p-value for its likelihood ratio."""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import Chebyshev

from wmk.core.arrays import Array, Floats
from wmk.core.cores import split_range
from wmk.core.errors import WmkError
from wmk.core.kernel_choice import use_kernels
from wmk.scoring.scores.bayesian_params import BayesianParams
from wmk.scoring.scores.layer_sum import BITS_OF_BYTE, LayerScore, unpack_layers
from wmk.scoring.tails.sums import Cumulants

_PATHS = 2048  # and as many mirror images
_TILT_SCALE = 3.0


def _sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits)))


class BayesianScore(LayerScore):
    """The log likelihood ratio of packed g-values, of which a share `rate` are 1 by chance."""

    name = "bayesian"
    tilt_limits = (-2.0, 60.0)

    def __init__(self, params: BayesianParams, depth: int, rate: float) -> None:
        if depth > params.depth:
            raise WmkError(
                f"the Bayesian parameters cover {params.depth} layers and the watermark has "
                f"{depth}; fit deeper ones with wmk train"
            )
        self._beta, self._delta = params.beta[:depth], params.delta[:depth, :depth]
        self._depth, self.rate, self._prior = depth, rate, params.prior
        typical_psi = _sigmoid(self._beta + self._delta.sum(1) / 2)
        self.layer_weights = np.log1p(2 * typical_psi / (2 - typical_psi))

    def token_scores(self, values: Array) -> Array:
        if not use_kernels(len(values), "wmk.scoring.scores.layer_kernels"):
            g = unpack_layers(values, self._depth)
            scores: Array = np.log1p(_sigmoid(self._beta + g @ self._delta.T) * (g - 0.5)).sum(1)
            return scores
        from wmk.scoring.scores.layer_kernels import fill_log_ratios

        odds, signs = self._byte_tables
        scores = np.empty(len(values))
        split_range(
            lambda start, stop: fill_log_ratios(
                values[start:stop], odds, signs, scores[start:stop]
            ),
            len(values),
            cost=8,
        )
        return scores

    @cached_property
    def _byte_tables(self) -> tuple[Array, Array]:
        def by_byte(matrix: Floats, bits: Array) -> Array:
            columns = np.pad(matrix, ((0, 0), (0, -self._depth % 8))).T.reshape(-1, 8, self._depth)
            return np.ascontiguousarray(bits @ columns)

        logits = by_byte(self._delta, BITS_OF_BYTE)
        logits[0] += self._beta
        return np.exp(-logits), by_byte(np.eye(self._depth), BITS_OF_BYTE - 0.5)

    def reported(self, totals: Floats, counts: Floats) -> Floats:
        log_odds = totals + math.log(self._prior / (1 - self._prior))
        return np.exp(-np.logaddexp(0, -log_odds))

    def lattice_spacing(self, counts: Floats) -> Floats:
        # Layers of nearly equal weight put the sum nearly on a lattice, until their differences
        # add up and smooth it.
        steps = self.layer_weights
        step = float((steps**2).sum() / steps.sum())
        spacing: Floats = step * np.abs(np.cos(np.pi * steps / step)).prod() ** counts
        return spacing

    def cgf(self, t: Floats) -> Cumulants:
        """K(t) = mean * t + t^2 * exp(f(s)), where s = asinh(t / scale) and f is a fitted curve."""
        mean, (curve, first, second) = self._null
        s, radius = np.arcsinh(t / _TILT_SCALE), np.hypot(t, _TILT_SCALE)
        q, rate = np.exp(curve(s)), first(s) / radius
        bend = (second(s) - t * rate) / radius**2 + rate**2
        return (
            mean * t + t**2 * q,
            mean + q * (2 * t + t**2 * rate),
            q * (2 + 4 * t * rate + t**2 * bend),
        )

    @cached_property
    def _null(self) -> tuple[float, tuple[Chebyshev, ...]]:
        half = np.random.default_rng(0).random((self._depth, _PATHS), np.float32)
        draws = np.concatenate([half, 1 - half], axis=1)
        low, high = (math.asinh(limit / _TILT_SCALE) for limit in self.tilt_limits)
        nodes = np.linspace(low, high, 44)
        nodes = nodes[np.abs(nodes) > 0.04]  # dividing by t^2 would magnify the noise
        tilts = _TILT_SCALE * np.sinh(nodes)
        sampled_mean = self._sampled_cgf(1e-6, draws) / 1e-6
        excess = [self._sampled_cgf(t, draws) - sampled_mean * t for t in tilts]
        curve = Chebyshev.fit(nodes, np.log(np.maximum(excess / tilts**2, 1e-300)), 11)
        return self._exact_mean(), (curve, curve.deriv(), curve.deriv(2))

    def _sampled_cgf(self, t: float, draws: Array) -> float:
        """log E[ratio^t], drawing each layer from its tilted law.

        Each layer's own factor is then exact, and only psi's dependence on the past is sampled.
        """
        g, log_weight = np.zeros(draws.shape), np.zeros(draws.shape[1])
        for layer in range(self._depth):
            psi = _sigmoid(self._beta[layer] + self._delta[layer, :layer] @ g[:layer])
            one = self.rate * (1 + psi / 2) ** t
            both = one + (1 - self.rate) * (1 - psi / 2) ** t
            g[layer] = draws[layer] * both < one
            log_weight += np.log(both)
        peak = log_weight.max()
        return float(peak + np.log(np.exp(log_weight - peak).mean()))

    def _exact_mean(self) -> float:
        """An error here grows with the text's length, so it is integrated and not sampled."""
        mean = 0.0
        for beta, row in zip(self._beta, self._delta, strict=True):
            step = max(float(np.abs(row).sum()), 1e-9) / 16384
            mass = np.ones(1)
            for coefficient in row[row != 0]:
                # The logit rises by |coefficient|, split between the two nearest grid points.
                whole, part = divmod(abs(coefficient) / step, 1)
                rise = self.rate if coefficient > 0 else 1 - self.rate
                moved = np.zeros(len(mass) + int(whole) + 1)
                moved[: len(mass)] = (1 - rise) * mass
                moved[int(whole) :] += np.convolve(mass, [rise * (1 - part), rise * part])
                mass = moved
            psi = _sigmoid(beta + row[row < 0].sum() + step * np.arange(len(mass)))
            terms = self.rate * np.log1p(psi / 2) + (1 - self.rate) * np.log1p(-psi / 2)
            mean += float(mass @ terms)
        return mean


@lru_cache(maxsize=32)
def bayesian_score(params: BayesianParams, depth: int, rate: float = 0.5) -> BayesianScore:
    return BayesianScore(params, depth, rate)
