"""The tail of the number of green tokens among distinct ones, when one list serves them all."""

import numpy as np

from wmk.core.arrays import Floats


def hypergeometric_log_tail(ones: Floats, draws: Floats, green: int, size: int) -> Floats:
    """log P(at least `ones` of `draws` distinct items are green), where `green` of `size` are.

    scipy's `hypergeom.logsf` loops over rows in Python, and its module is slow to import.
    """
    log_tail = np.zeros(len(ones))
    above = ones * size > draws * green
    log_tail[above] = _beyond_the_mean(ones[above], draws[above], green, size)
    below = ~above & (ones > np.maximum(draws - (size - green), 0))
    reds = draws[below] - ones[below] + 1
    log_tail[below] = np.log1p(-np.exp(_beyond_the_mean(reds, draws[below], size - green, size)))
    return log_tail


def _beyond_the_mean(ones: Floats, draws: Floats, green: int, size: int) -> Floats:
    """Past the mean each term is smaller than the last, so the sum is cut when they fade."""
    red = size - green
    log_mass = _log_choose(green, ones) + _log_choose(red, draws - ones) - _log_choose(size, draws)
    term, total = np.ones(len(ones)), np.ones(len(ones))
    while term.max(initial=0) > 1e-17:
        term *= (green - ones) * (draws - ones) / ((ones + 1) * (red - draws + ones + 1))
        total += term
        ones = ones + 1
    log_tail: Floats = log_mass + np.log(total)
    return log_tail


def _log_choose(n: int, k: Floats) -> Floats:
    from scipy.special import gammaln

    ways: Floats = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return ways
