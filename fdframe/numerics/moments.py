"""Means, spreads and covariances of columns."""

import math

import numpy as np

from fdframe.contract.table import Bools, Floats, Ints

CHUNK_CELLS = 1 << 20
"""Cells to work on at a time, so that the temporaries stay in the processor's cache."""


def chunks(rows: int, columns: int) -> list[slice]:
    """Slices that cover ``rows`` in pieces of about ``CHUNK_CELLS``; one empty slice if there are none."""
    most = max(CHUNK_CELLS // max(columns, 1), 256)
    if rows <= most:
        return [slice(0, rows)]
    size = 128 * math.ceil(rows / (2 * math.ceil(rows / most / 2)) / 128)  # An even count, for threads to share.
    return [slice(at, min(at + size, rows)) for at in range(0, rows, size)]


def varying(values: Floats) -> Bools:
    """Which columns move by more than the rounding of their own size. NaN is passed over."""
    moves = _moves(values[:: max(len(values) // 64, 1)])  # A few rows settle it for most columns.
    if not moves.all():
        moves[~moves] = _moves(values[:, ~moves])
    return moves


def _moves(values: Floats) -> Bools:
    low, high = np.fmin.reduce(values, axis=0, initial=np.inf), np.fmax.reduce(values, axis=0, initial=-np.inf)
    return np.asarray(high - low > 1e-13 * np.maximum(np.abs(low), np.abs(high)))


def mean_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation (n - 1). A constant column's spread is given as 1."""
    mean = values.mean(axis=0)
    squares = np.zeros(len(mean))
    for rows in chunks(*values.shape):
        centred = scaled(values[rows], mean)
        squares += np.einsum("ij,ij->j", centred, centred)
    spread = np.sqrt(squares / max(len(values) - 1, 1))
    return mean, np.where(spread > 1e-15 * np.abs(mean), spread, 1.0)


def mean_and_covariance(values: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance (n - 1), with no copy of the whole table."""
    mean = values.mean(axis=0)
    scatter = np.zeros((len(mean), len(mean)))
    for rows in chunks(len(values), min(len(mean), 64)):
        centred = scaled(values[rows], mean)
        scatter += centred.T @ centred
    return mean, scatter / max(len(values) - 1, 1)


def ridge(rows: int, columns: int) -> float:
    """What to add to the diagonal of a correlation matrix before inverting it.

    With plenty of rows the small eigenvalues are real relations, and only exact collinearity needs a floor.
    As the rows fall to twice the columns they become artefacts of the sample, and the ridge rises to 0.1.
    """
    return max(1e-6, 0.1 * min(2 * columns / rows, 1.0) ** 8)


def squared_norms(values: Floats) -> Floats:
    """The sum of squares of each row."""
    by_rows = values.flags.c_contiguous
    return np.asarray(np.vecdot(values, values) if by_rows else np.einsum("ij,ij->i", values, values))


def project(values: Floats, onto: Floats) -> Floats:
    """``values @ onto``. BLAS is quicker with the long side of the product last."""
    return (onto.T @ values.T).T


def scaled(values: Floats, mean: Floats, gain: Floats | None = None) -> Floats:
    """``(values - mean) * gain``, in one new array."""
    # numpy is slow to broadcast along short rows, so rows that lie end to end are taken many at a time.
    together = math.gcd(len(values), 128) if len(values) > 1000 and values.flags.c_contiguous else 1
    if together > 1:
        wide = values.reshape(-1, together * len(mean))
        gain = None if gain is None else np.tile(gain, together)
        return _scaled(wide, np.tile(mean, together), gain).reshape(values.shape)
    return _scaled(values, mean, gain)


def _scaled(values: Floats, mean: Floats, gain: Floats | None) -> Floats:
    result = values - mean
    if gain is not None:
        result *= gain
    return result


def nearest(values: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and its distance from it."""
    labels, distances = np.empty(len(values), np.int64), np.empty(len(values))
    for rows in chunks(len(values), max(centres.shape)):
        labels[rows] = (squared_norms(centres) - 2 * values[rows] @ centres.T).argmin(axis=1)
        distances[rows] = np.sqrt(squared_norms(values[rows] - centres[labels[rows]]))
    return labels, distances
