"""The compiled loops of the shortcuts. This imports numba, so it is imported late."""

from typing import Any

import numba
import numpy as np

from fdframe.plugin import Floats, Ints

TOGETHER = 64
"""Rows that go down a tree side by side, so that the processor need not wait for each step of one."""


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def path_lengths(
    rows: Any, roots: Any, children: Any, columns: Any, cuts: Floats, lengths: Floats, depth: int
) -> Floats:
    """The sum over trees of ``lengths`` at each row's leaf. Node i's children are at ``2 i`` and ``2 i + 1``."""
    total, nodes = np.zeros(len(rows)), np.empty(TOGETHER, np.uint32)
    for first in range(0, len(rows), TOGETHER):
        block = rows[first : first + TOGETHER]
        for root in roots:
            nodes[:] = root
            for _ in range(depth):
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = children[np.uint32(2) * node + np.uint32(block[i, columns[node]] > cuts[node])]
            for i in range(len(block)):
                total[first + i] += lengths[nodes[i]]
    return total


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def closest(rough: Any, slack: Floats, rows: Floats, known: Floats, squares: Floats, places: Ints) -> None:
    """Fills each row's least squared distances from ``known``, rising, and the places that have them.

    ``rough`` orders ``known`` for each row to within ``slack``, so only a few need their exact distance.
    """
    count = squares.shape[1]
    groups = min(4 * count, len(known))
    lows = np.empty(groups, np.float32)
    for i in range(len(rows)):
        # The minima of disjoint groups belong to different rows, so ``count`` rows lie at or under the bar.
        line = rough[i]
        lows[:] = line[:groups]
        for first in range(groups, len(known) - groups + 1, groups):
            part = line[first : first + groups]
            for j in range(groups):
                lows[j] = min(lows[j], part[j])
        bar = np.float32(np.inf)
        for low in lows:
            under = 0
            for j in range(groups):
                under += lows[j] <= low
            if under >= count:
                bar = min(bar, low)
        top = bar + slack[i]
        squares[i], places[i] = np.inf, 0
        for j in range(len(known)):
            if line[j] > top:
                continue
            square = 0.0
            for column in range(rows.shape[1]):
                square += (rows[i, column] - known[j, column]) ** 2
            slot = count - 1
            if square < squares[i, slot]:
                while slot and square < squares[i, slot - 1]:
                    squares[i, slot], places[i, slot] = squares[i, slot - 1], places[i, slot - 1]
                    slot -= 1
                squares[i, slot], places[i, slot] = square, j
