"""Tells clusters in which a plant rests from those that it only passes through, by the order of the rows."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints

THROUGH = 0.7
"""A ramp has at least this share of its rows on the way from one resting cluster to another."""
TREND = 0.5
"""A cluster moves if straight lines in time, one through each visit, hold this share of a tag's variance in them."""
BRIEF = 30
"""A cluster that is visited for fewer rows, and far more briefly than is usual, is not one in which the plant rests."""


def visits(labels: Ints, starts: Bools) -> tuple[Ints, Ints]:
    """The first row and the length of each unbroken stretch of one label."""
    firsts = np.flatnonzero(starts | np.r_[True, labels[1:] != labels[:-1]])
    return firsts, np.diff(firsts, append=len(labels))


def ramps_among(labels: Ints, values: Floats, starts: Bools) -> list[int]:
    """The clusters that are ways from one mode to another. Rows that are not in time order have none."""
    firsts, lengths = visits(labels, starts)
    visited, usual = labels[firsts], _stay(lengths)
    moves = {}
    for cluster in np.unique(visited[visited >= 0]).tolist():
        own = lengths[visited == cluster]
        if 2 * _stay(own) < usual:
            trend = _trend(values[labels == cluster], own) > TREND
            if trend or _stay(own) < min(BRIEF, usual / 10):
                moves[cluster] = trend
    resting = ~np.isin(visited, [-1, *moves])
    passage = np.cumsum(resting)  # Visits between the same two rests share a number.
    rests = visited[resting]
    through = np.r_[False, rests[1:] != rests[:-1], False][passage]
    found = []
    for cluster, trend in moves.items():
        own = visited == cluster
        # One still stretch between two modes is no ramp: it may be the fault that made the plant change load.
        recurs = len(np.unique(passage[own & through])) > 1
        if (trend or recurs) and lengths[own & through].sum() >= THROUGH * lengths[own].sum():
            found.append(cluster)
    return found


def _stay(lengths: Ints) -> float:
    """The length of the visit that a row is in, on average."""
    return float(lengths @ lengths / max(lengths.sum(), 1))


def _trend(values: Floats, lengths: Ints) -> float:
    """The largest share of a column's variance within visits that a slope in each explains, beyond chance."""
    centred = values - values.mean(axis=0)
    firsts = np.cumsum(lengths) - lengths
    time = np.arange(len(values)) - np.repeat(firsts + (lengths - 1) / 2, lengths)
    squares = np.maximum(np.add.reduceat(time**2, firsts), 0.5)[:, None]
    explained = (np.add.reduceat(time[:, None] * centred, firsts) ** 2 / squares).sum(axis=0)
    total = (centred**2).sum(axis=0)
    within = total - (np.add.reduceat(centred, firsts) ** 2 / lengths[:, None]).sum(axis=0)
    # One cluster may hold ramps at several loads, so a quarter of its variance is enough to move through.
    chance = (np.count_nonzero(lengths > 1) + 2) / max(len(values) - len(lengths), 1)
    return float(np.max(explained / np.maximum(np.maximum(within, total / 4), 1e-300))) - chance


def stays(inside: Bools, starts: Bools, before: int) -> Ints:
    """For each row, how many rows in a row have been ``inside``. The stay had lasted ``before`` rows already."""
    rows = np.arange(len(inside))
    last_outside = np.where(inside, np.where(starts, rows - 1, -1 - before), rows)
    return np.asarray(rows - np.maximum.accumulate(last_outside))
