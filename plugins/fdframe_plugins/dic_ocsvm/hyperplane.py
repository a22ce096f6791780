"""The one-class SVM's hyperplane (Schölkopf and others), solved on a working set of rows."""

from __future__ import annotations

import warnings

import attrs
import numpy as np

from fdframe.numerics.kernels import Kernel, spread_sample
from fdframe.plugin import Floats

TOLERANCE = 1e-9
"""On ``<w, phi(x)>``. It is tight so that the order of the columns, through rounding, does not show in a score."""
SLACK = 1e-7
"""How far a row outside the working set may lie beyond the plane: libsvm keeps the kernel in single precision."""
MOST_WORKING_ROWS = 5_000
MOST_STEPS = 1_000_000
SCOUTS = 128


@attrs.frozen(eq=False)
class Hyperplane:
    """``<w, phi(x)> = rho``, where ``w = sum(alpha_i phi(s_i))`` and the ``alpha`` add up to 1."""

    support: Kernel
    alpha: Floats
    rho: float
    length: float
    """``|w|``, which no height can pass."""

    holds_plant_data = True

    def heights(self, rows: Floats) -> Floats:
        """``<w, phi(x)>``: large among the training rows, and 0 far from them."""
        return self.support.times(rows, self.alpha)


@attrs.frozen(eq=False)
class Solution:
    plane: Hyperplane
    vectors: Floats
    """The support vectors."""
    heights: Floats
    """Those of all the rows that were given."""


def solve(rows: Floats, nu: float, width: float, seed: int = 0) -> Solution:
    """Minimise ``alpha' K alpha`` with ``0 <= alpha <= 1 / (nu n)`` and ``sum(alpha) = 1``.

    Only the outermost rows get any weight. So the problem is solved on those that a rough density puts there,
    and again with any other that turns out to lie beyond the plane, until none does.
    """
    total = max(nu * len(rows), 1.0)  # Below 1 the bound on alpha is idle, so the problem stays the same.
    scouts = rows[spread_sample(len(rows), SCOUTS, seed)]
    heights = Kernel.around(scouts, width).times(rows, np.ones(len(scouts)))
    working = np.argsort(heights, kind="stable")[: int(1.3 * total) + 200]
    while True:
        alpha, rho = _dual(rows[working], total, width)
        chosen, alpha = working[alpha > 0], alpha[alpha > 0]
        support = Kernel.around(rows[chosen], width)
        heights = support.times(rows, alpha)
        beyond = np.setdiff1d(np.flatnonzero(heights < rho - SLACK), working)
        room = min(len(working), MOST_WORKING_ROWS - len(working))
        # Room runs out only with a kernel so narrow that most rows carry weight. The working set then stands for all.
        if not len(beyond) or room <= 0:
            plane = Hyperplane(support, alpha, rho, float(np.sqrt(alpha @ heights[chosen])))
            return Solution(plane, rows[chosen], heights)
        others = np.setdiff1d(np.arange(len(rows)), working)
        working = np.r_[working, others[np.argsort(heights[others], kind="stable")[: min(2 * len(beyond) + 50, room)]]]
        working = working[np.argsort(heights[working], kind="stable")]  # libsvm starts with the weight on the first.


def _dual(rows: Floats, total: float, width: float) -> tuple[Floats, float]:
    """``alpha`` and ``rho``. libsvm bounds each weight by 1, and has them add up to ``total``."""
    kernel = Kernel.around(rows, width).matrix(rows)
    if total >= len(rows):
        return np.full(len(rows), 1 / len(rows)), float(kernel.mean(axis=1).max())
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import OneClassSVM

    svm = OneClassSVM(kernel="precomputed", nu=total / len(rows), tol=TOLERANCE * total, max_iter=MOST_STEPS)
    # A solution that is cut short is still a valid plane, and its limit is set on its own heights.
    with config_context(assume_finite=True), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(kernel)
    alpha = np.zeros(len(rows))
    alpha[svm.support_] = svm.dual_coef_[0] / total
    return alpha, float(svm.offset_[0] / total)
