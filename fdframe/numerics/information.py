"""Mutual information between columns, in nats. This module loads numba, so import it where it is used."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Floats, Ints

MOST_STATES = 4096
PAIRED_STATES = 16
"""Up to so many states a column, a table of counts over three columns stays in the processor's cache."""


def bin_count(rows: int) -> int:
    """The cube root of the rows, from 4 to 16."""
    return min(max(round(float(np.cbrt(rows))), 4), 16)


def equal_frequency_codes(values: Floats, bins: int) -> NDArray[np.uint8]:
    """Each cell's bin in its column, ``floor((average rank - 0.5) bins / rows)``. Equal values share a bin."""
    if not 1 <= bins <= 256:
        raise ValueError(f"there can be 1 to 256 bins, not {bins}")
    codes = np.zeros(values.shape[::-1], np.uint8)
    for j in range(len(codes) if len(values) else 0):
        column = np.ascontiguousarray(values[:, j], float)
        _bin(column, np.sort(column), bins, codes[j])
    return codes.T


def pairwise_information(codes: NDArray[np.integer[Any]], *, corrected: bool = False) -> Floats:
    """``I(a; b) = sum p(a, b) ln(p(a, b) / (p(a) p(b)))`` for each pair of columns; the diagonal holds entropies.

    ``codes`` is rows x columns of whole numbers from 0. Independent columns with A and B occupied states
    show ``(A - 1) (B - 1) / (2 rows)`` by chance, and ``corrected`` takes that off each pair, down to 0.
    """
    rows, size = codes.shape
    if not codes.size:
        return np.zeros((size, size))
    states = codes.max(axis=0).astype(np.int64) + 1
    if codes.min() < 0 or states.max() > MOST_STATES:
        raise ValueError(f"codes must lie from 0 to {MOST_STATES - 1}, but run from {codes.min()} to {codes.max()}")
    columns = np.ascontiguousarray(codes.T, np.uint16)
    counts = np.arange(rows + 1.0)
    terms = counts * np.log(np.maximum(counts, 1))
    joint = np.log(rows) - _summed_terms(columns, states, terms) / rows
    entropies = np.diag(joint)
    information = entropies[:, None] + entropies - joint
    if corrected:
        freedom = np.array([np.count_nonzero(np.bincount(column)) - 1 for column in columns])
        information -= np.outer(freedom, freedom) / (2 * rows) * ~np.eye(size, dtype=bool)
    return np.where(information > 1e-13, information, 0.0)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _bin(column: Floats, ordered: Floats, bins: int, codes: NDArray[np.uint8]) -> None:
    rows = len(column)
    for edge in range(1, bins):
        value = ordered[edge * rows // bins]
        first, stop = np.searchsorted(ordered, value), np.searchsorted(ordered, value, side="right")
        if (first + stop) * bins < 2 * edge * rows:  # This value's average rank leaves it below the edge.
            if stop == rows:
                return
            value = ordered[stop]
        for row in range(rows):
            codes[row] += column[row] >= value


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _summed_terms(columns: NDArray[np.uint16], states: Ints, terms: Floats) -> Floats:
    """For each pair of columns, the sum of ``terms[count]`` over their table of counts.

    Counting is nearly all of the work. So two columns with few states are joined into one, and a single pass
    against a third gives both of their tables.
    """
    size, rows = columns.shape
    sums = np.zeros((size, size))
    first = 0
    while first < size:
        paired = first + 1 < size and states.max() <= PAIRED_STATES and 2 * states.max() ** 3 <= rows
        last = first + 1 if paired else first
        lows, highs = states[first], states[last] if paired else 1
        joined = columns[first].copy()
        if paired:
            for row in range(rows):
                joined[row] = joined[row] * highs + columns[last, row]
        for other in range(first, size):
            width = states[other]
            counts = _count(joined, columns[other], lows * highs, width).reshape(lows, highs, width)
            by_first, by_last = np.zeros((lows, width), np.uint32), np.zeros((highs, width), np.uint32)
            for low in range(lows):
                for high in range(highs):
                    for state in range(width):
                        by_first[low, state] += counts[low, high, state]
                        by_last[high, state] += counts[low, high, state]
            if paired:
                sums[last, other] = sums[other, last] = terms[by_last.ravel()].sum()
            sums[first, other] = sums[other, first] = terms[by_first.ravel()].sum()
        first = last + 1
    return sums


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _count(one: NDArray[np.uint16], other: NDArray[np.uint16], height: int, width: int) -> NDArray[np.uint32]:
    counts, step = np.zeros(height * width, np.uint32), np.uint64(width)
    for row in range(len(one)):
        counts[one[row] * step + other[row]] += 1
    return counts
