"""Control limits. ``rate`` is the share of normal rows allowed above the limit."""

import math

import numpy as np

from fdframe.contract.table import Floats

SUPPORT = 5
"""How many normal rows must be expected above a limit for the rows alone to place it."""


def t2_limit(components: int, rows: int, rate: float) -> float:
    """Hotelling's limit for a new row: ``a (n^2 - 1) / (n (n - a)) F(1 - rate; a, n - a)``."""
    from scipy.special import fdtri

    a, n = components, rows
    return float(a * (n * n - 1) / (n * (n - a)) * fdtri(a, n - a, 1 - rate))


def chi2_limit(mean: float, variance: float, rate: float) -> float:
    """Box's limit: the quantile of ``g chi2(h)`` with that mean and variance."""
    from scipy.special import chdtri

    if variance <= 0 or mean <= 0:
        return mean
    return float(variance / (2 * mean) * chdtri(2 * mean**2 / variance, rate))


def spe_limit(discarded: Floats, rate: float) -> float:
    """Jackson and Mudholkar's limit on the squared prediction error, from the discarded eigenvalues.

    Their formula collapses as its exponent ``h`` nears or passes zero, and Box's limit then takes over.
    """
    from scipy.special import ndtri

    t1, t2, t3 = (float(np.sum(discarded**power)) for power in (1, 2, 3))
    if t2 <= 0:
        return 0.0
    h = 1 - 2 * t1 * t3 / (3 * t2**2)
    base = -ndtri(rate) * math.sqrt(2 * t2) * h / t1 + 1 + t2 * h * (h - 1) / t1**2
    if h < 1e-3 or base <= 0:
        return chi2_limit(t1, 2 * t2, rate)
    return float(t1 * base ** (1 / h))


def rows_needed(rate: float) -> int:
    """The fewest normal rows that support a limit at this rate."""
    return math.ceil(SUPPORT / rate - 1e-9)


def empirical_limit(scores: Floats, rate: float) -> float:
    """The limit that a new score, drawn like ``scores``, passes with probability ``rate`` at most.

    That is the order statistic ``ceil((n + 1) (1 - rate))``. With too few scores to support it, it is
    raised to where an exponential tail through the top tenth of them puts the rate.
    """
    ordered = np.sort(scores)
    n = len(ordered)
    limit = float(ordered[min(math.ceil((n + 1) * (1 - rate) - 1e-9), n) - 1])
    top = max(n // 10, SUPPORT)
    if n >= rows_needed(rate) or n <= top or not np.isfinite(ordered[-1]):
        return limit
    knee = ordered[-top - 1]
    # The tail's scale is itself uncertain, which makes the predictive tail a Pareto one.
    odds = (top + 1) / (n + 1) / rate
    return max(limit, float(knee + np.sum(ordered[-top:] - knee) * (odds ** (1 / top) - 1)))
