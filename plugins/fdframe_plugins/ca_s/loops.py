"""The passes over the rows, compiled. Importing this loads numba, so import it where it is used.

Rows go through in blocks, with the row as the innermost index, so that the loops vectorise and stay in cache.
"""

import numpy as np
from numba import njit

from fdframe.plugin import Floats, Ints

BLOCK = 264
"""No power of two, or the columns of a block would compete for the same few places in the cache."""
TINY = 1e-12
NEGLIGIBLE = -8.0
"""A component whose log density is this far under the best one's takes no share of the row."""
_FAST = {"reassoc", "contract", "arcp", "nsz"}


@njit(cache=True, fastmath=_FAST, error_model="numpy")  # type: ignore[untyped-decorator]
def fuzzy_step(
    values: Floats, centres: Floats, weights: Floats, sizes: Floats, alpha: float, alive: Floats, labels: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """New memberships, and for each cluster their sums ``u``, ``u^2``, ``u^2 x`` and ``u^2 D``.

    With ``A = weight / D``: ``u = A / sum(A) + alpha A (size - sum(A size) / sum(A))``, clipped to [0, 1] and
    renormalised over the clusters that are ``alive`` (1 or 0). Unless ``labels`` is empty, it gets each row's largest.
    """
    (rows, width), count = values.shape, len(centres)
    firsts, seconds, sums, errors = np.zeros(count), np.zeros(count), np.zeros((count, width)), np.zeros(count)
    x, far, u = np.empty((width, BLOCK)), np.empty((count, BLOCK)), np.empty((count, BLOCK))
    total, usual, norm = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    for begin in range(0, rows, BLOCK):
        length = min(BLOCK, rows - begin)
        for j in range(length):
            total[j] = usual[j] = norm[j] = 0.0
            for k in range(width):
                x[k, j] = values[begin + j, k]
        for i in range(count):
            for j in range(length):
                far[i, j] = TINY
            for k in range(width):
                centre = centres[i, k]
                for j in range(length):
                    far[i, j] += (x[k, j] - centre) ** 2
            weight, size = weights[i], sizes[i]
            for j in range(length):
                pull = weight / far[i, j]
                u[i, j] = pull
                total[j] += pull
                usual[j] += pull * size
        for j in range(length):
            total[j] = 1 / total[j]
            usual[j] *= total[j]
        for i in range(count):
            size, counts = sizes[i], alive[i]
            for j in range(length):
                # Raw memberships leave [0, 1], and squaring would turn a negative one into attraction.
                raw = u[i, j] * (total[j] + alpha * (size - usual[j]))
                clipped = (min(max(raw, 0.0), 1.0) + TINY) * counts
                u[i, j] = clipped
                norm[j] += clipped
        for j in range(length):
            norm[j] = 1 / norm[j]
        for i in range(count):
            first = second = error = 0.0
            for j in range(length):
                share = u[i, j] * norm[j]
                u[i, j] = share * share
                first += share
                second += share * share
                error += share * share * far[i, j]
            firsts[i] += first
            seconds[i] += second
            errors[i] += error
            for k in range(width):
                moment = 0.0
                for j in range(length):
                    moment += u[i, j] * x[k, j]
                sums[i, k] += moment
        for j in range(length if len(labels) else 0):
            best = 0
            for i in range(count):
                if u[i, j] > u[best, j]:
                    best = i
            labels[begin + j] = best
    return firsts, seconds, sums, errors


@njit(cache=True, fastmath=_FAST)  # type: ignore[untyped-decorator]
def squared_distances(values: Floats, means: Floats, whiteners: Floats) -> Floats:
    """Components x rows: ``|L (x - mean)|^2``, for lower triangular whiteners ``L``."""
    rows, width = values.shape
    found = np.zeros((len(means), rows))
    x, z = np.empty((width, BLOCK)), np.empty(BLOCK)
    for begin in range(0, rows, BLOCK):
        length = min(BLOCK, rows - begin)
        for j in range(length):
            for k in range(width):
                x[k, j] = values[begin + j, k]
        for i in range(len(means)):
            out = found[i, begin : begin + length]
            for axis in range(width):
                for j in range(length):
                    z[j] = 0.0
                for k in range(axis + 1):
                    gain, mean = whiteners[i, axis, k], means[i, k]
                    for j in range(length):
                        z[j] += gain * (x[k, j] - mean)
                for j in range(length):
                    out[j] += z[j] * z[j]
    return found


@njit(cache=True, fastmath=_FAST)  # type: ignore[untyped-decorator]
def tally(
    values: Floats, weights: Floats, logs: Floats, trust: Floats, background: float, means: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats, Ints, Floats]:
    """Share each row among the components by ``logs`` (components x rows), unless the ``background`` is likelier.

    Gives each component's rows; their count, sum and scatter about ``means`` when weighted by ``trust``; the
    products of the components' shares; and each row's likeliest component and its log density there.
    """
    (rows, width), count = values.shape, len(logs)
    sizes, sums, scatters = np.zeros(count), np.zeros((count, width)), np.zeros((count, width, width))
    overlaps, labels, best = np.zeros((count, count)), np.zeros(rows, np.int64), np.full(rows, -np.inf)
    masses, takers, shares, offset = np.zeros(count), np.empty(count, np.int64), np.empty(count), np.empty(width)
    for i in range(count):
        for j in range(rows):
            if logs[i, j] > best[j]:
                labels[j], best[j] = i, logs[i, j]
    for j in range(rows):
        if best[j] < background:
            continue
        taken, total = 0, 0.0
        for i in range(count):
            if logs[i, j] - best[j] > NEGLIGIBLE:
                takers[taken], shares[taken] = i, np.exp(logs[i, j] - best[j])
                total += shares[taken]
                taken += 1
        for place in range(taken):
            i, share = takers[place], weights[j] * shares[place] / total
            sizes[i] += share
            for other in range(taken):
                overlaps[i, takers[other]] += share * shares[other] / total
            share *= trust[i, j]
            masses[i] += share
            for k in range(width):
                offset[k] = values[j, k] - means[i, k]
                sums[i, k] += share * offset[k]
            for k in range(width):
                gain = share * offset[k]
                for axis in range(width):
                    scatters[i, k, axis] += gain * offset[axis]
    return sizes, masses, sums, scatters, overlaps, labels, best
