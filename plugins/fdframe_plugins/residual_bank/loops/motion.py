"""How the load moves, judged by what most of its tags do."""

import numpy as np

from fdframe.plugin import Bools, Floats
from fdframe_plugins.residual_bank.loops import loop

NOVELTY, JOLT, LURCH, SPEED = range(4)

MOST = 0.6
"""The load's motion is this quantile over its tags, so that faults in up to two fifths of them cannot fake it."""
NEAREST = 7
"""Novelty is the gap to the eighth nearest of 64 training points: a place passed through once is not known."""
QUICK, SLOW = 4, 12
"""Spans of exponential averages, in rows."""
FADE = 0.9
AT_REST = 0.006
"""The speed that white noise alone shows, as a share of ``calm``."""


@loop
def motion(z: Floats, starts: Bools, points: Floats, excess: Floats, calm: float, state: Floats) -> Floats:
    """For each row of the load's tags: novelty, jolt, lurch and speed. ``points`` is tags x points.

    The jolt is the gap to the last few rows, less each tag's ``excess``. The lurch is its fading lead over ``calm``.
    """
    quick, slow, slower, lurch = state[0], state[1], state[2], state[3]
    size, count = points.shape
    out, gaps, distance, scratch = np.zeros((len(z), 4)), np.empty(size), np.empty(count), np.empty(count)
    rank = int(MOST * (size - 1))
    for t in range(len(z) if size else 0):
        for k in range(count):
            distance[k] = 0.0
        for j in range(size):
            x, places = z[t, j], points[j]
            if starts[t]:
                quick[j], slow[j], slower[j], lurch[j] = x, x, x, 0.0
            for k in range(count):
                distance[k] += abs(x - places[k])
        for k in range(count):
            scratch[k] = distance[k]
        wanted, near = ranked(scratch, min(NEAREST, count - 1)), 0
        while near < count - 1 and distance[near] != wanted:
            near += 1
        for j in range(size):
            gaps[j] = abs(z[t, j] - points[j, near])
        out[t, NOVELTY] = ranked(gaps, rank)
        for j in range(size):
            gaps[j] = max(abs(z[t, j] - quick[j]) - excess[j], 0.0)
            quick[j] += (z[t, j] - quick[j]) / QUICK
        out[t, JOLT] = ranked(gaps, rank)
        out[t, LURCH] = lurch[0] = max(FADE * lurch[0], out[t, JOLT] - calm)
        for j in range(size):
            slow[j] += (z[t, j] - slow[j]) / SLOW
            slower[j] += (slow[j] - slower[j]) / SLOW
            gaps[j] = abs(slow[j] - slower[j]) / (SLOW - 1)
        out[t, SPEED] = max(ranked(gaps, rank) - AT_REST * calm, 0.0) + 2 * max(out[t, JOLT] - calm, 0.0) / QUICK
    return out


@loop
def ranked(values: Floats, rank: int) -> float:
    """The value that sorting would put at ``rank``, found in place (numba's own partition copies)."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high
    return float(values[rank])
