"""Forward selection of regressors, on a covariance matrix."""

import numpy as np

from fdframe.plugin import Floats, Ints
from fdframe_plugins.residual_bank.loops import loop


@loop
def select(covariance: Floats, need: Floats, forced: int, penalty: float, terms: Ints, weights: Floats) -> None:
    """Regress column ``terms[0]`` on the next ``forced`` terms, and then on the best columns that earn a place.

    A column must explain the share ``need`` of what is left. ``penalty`` times the square of the sum of the target's
    and forced terms' weights is added to the error. The rest of ``terms`` and ``weights`` is filled in, so that the
    residual is their weighted sum. This is a Cholesky factorisation that picks its pivots.
    """
    size, target = len(need), terms[0]
    basis, left, shared = np.empty((len(terms) - 1, size)), np.empty(size), np.empty(size)
    for c in range(size):
        left[c], shared[c] = covariance[c, c], covariance[target, c]
    for k in range(forced + 1):
        left[terms[k]] += penalty
        shared[terms[k]] += penalty
    count = 0
    while count < len(basis):
        best = terms[count + 1] if count < forced else _best(left, shared, need, target)
        if best < 0:
            break
        row, root = basis[count], np.sqrt(left[best])
        for c in range(size):
            row[c] = covariance[best, c]
        for k in range(forced + 1 if count < forced else 0):
            row[terms[k]] += penalty
        for k in range(count):
            factor, earlier = basis[k, best], basis[k]
            for c in range(size):
                row[c] -= factor * earlier[c]
        along = row[target] / root
        for c in range(size):
            row[c] /= root
            left[c] -= row[c] * row[c]
            shared[c] -= along * row[c]
        count += 1
        terms[count] = best
    for k in range(count - 1, -1, -1):
        total = basis[k, target]
        for later in range(k + 2, count + 1):
            total += basis[k, terms[later]] * weights[later]
        weights[k + 1] = -total / basis[k, terms[k + 1]]


@loop
def _best(left: Floats, shared: Floats, need: Floats, target: int) -> int:
    best, gain = -1, 0.0
    for c in range(len(need)):
        square = shared[c] * shared[c]
        if square > max(gain, need[c] * left[target]) * left[c] and left[c] > 1e-7 and c != target:
            best, gain = c, square / left[c]
    return best
