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
MOST_STEPS = 200_000
MOST_ROUNDS = 30
SCOUTS = 256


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
    own_share: float
    """How much of its height the usual support vector owes to itself."""


def solve(rows: Floats, nu: float, width: float, seed: int = 0) -> Solution:
    """Minimise ``alpha' K alpha`` with ``0 <= alpha <= 1 / (nu n)`` and ``sum(alpha) = 1``.

    Only the outermost rows get any weight. So the problem is solved on those that a rough density puts there,
    and again with any other that turns out to lie beyond the plane, until none does.
    """
    total = max(nu * len(rows), 1.0)  # Below 1 the bound on alpha is idle, so the problem stays the same.
    scouts = rows[spread_sample(len(rows), SCOUTS, seed)]
    rough = Kernel.around(scouts, width).times(rows, np.ones(len(scouts)))
    working = np.argsort(rough, kind="stable")[: int(1.2 * total) + 100]
    alpha, heights = np.zeros(len(rows)), np.zeros(len(rows))
    for _ in range(MOST_ROUNDS):
        before, alpha = alpha, np.zeros(len(rows))
        alpha[working], rho = _dual(rows[working], total, width)
        if (moved := alpha != before).any():  # Most weights stay at their bound, so later rounds cost little.
            heights += Kernel.around(rows[moved], width).times(rows, (alpha - before)[moved])
        # Rows outside the working set are held to no more than the solver reached inside it.
        reached = heights[working[alpha[working] == 0]].min(initial=rho)
        beyond = np.count_nonzero((heights < reached - SLACK) & (alpha == 0))
        room = MOST_WORKING_ROWS - np.count_nonzero(alpha)
        # Room runs out only with a kernel so narrow that most rows carry weight. The working set then stands for all.
        if not beyond or room <= 0:
            break
        order = np.argsort(heights, kind="stable")  # libsvm starts with the weight on the first rows.
        idle = alpha[order] == 0
        working = order[~idle | (np.cumsum(idle) <= min(beyond + 100, room, len(working)))]
    vectors, weights = rows[alpha > 0], alpha[alpha > 0]
    own = np.maximum(heights[alpha > 0], weights)
    plane = Hyperplane(Kernel.around(vectors, width), weights, rho, float(np.sqrt(weights @ own)))
    return Solution(plane, vectors, heights, float(np.median(weights / own)))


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
