"""Tells clusters in which a plant rests from those that it only passes through, by the order of the rows."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints

THROUGH = 0.7
"""A ramp has at least this share of its rows in visits that come from one cluster and go on to another."""
TREND = 0.5
"""And a straight line in time through each visit holds this share of its variance, unless the visits are brief."""
BRIEF = 4


def visits(labels: Ints, starts: Bools) -> tuple[Ints, Ints]:
    """The first row and the length of each unbroken stretch of one label."""
    firsts = np.flatnonzero(starts | np.r_[True, labels[1:] != labels[:-1]])
    return firsts, np.diff(firsts, append=len(labels))


def ramps_among(labels: Ints, values: Floats, starts: Bools) -> list[int]:
    """The clusters that are ways from one mode to another. Rows that are not in time order have none."""
    firsts, lengths = visits(labels, starts)
    visited = labels[firsts]
    through = np.r_[-2, visited[:-1]] != np.r_[visited[1:], -2]
    found = []
    for cluster in np.unique(visited[visited >= 0]):
        own = visited == cluster
        if lengths[own & through].sum() < THROUGH * lengths[own].sum() or _stay(lengths[~own]) < 2 * _stay(
            lengths[own]
        ):
            continue
        brief = own.sum() >= 3 and _stay(lengths[own]) <= BRIEF and _stay(lengths[~own]) > 10 * BRIEF
        if brief or _trend(values[labels == cluster], lengths[own]) > TREND:
            found.append(int(cluster))
    return found if _stay(lengths) > 2 * BRIEF else []


def _stay(lengths: Ints) -> float:
    """The length of the visit that a row is in, on average."""
    return float(lengths @ lengths / max(lengths.sum(), 1))


def _trend(values: Floats, lengths: Ints) -> float:
    """The share of the variance along the rows' widest direction that a slope within each visit explains."""
    centred = values - values.mean(axis=0)
    line = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    visit = np.repeat(np.arange(len(lengths)), lengths)
    time = np.arange(len(line)) - (np.cumsum(lengths) - (lengths + 1) / 2)[visit]
    explained = np.bincount(visit, time * line) ** 2 / np.maximum(np.bincount(visit, time**2), 0.5)
    return float(explained.sum() / max(line @ line, 1e-300))


def stays(inside: Bools, starts: Bools, before: int) -> Ints:
    """For each row, how many rows in a row have been ``inside``. The stay had lasted ``before`` rows already."""
    rows = np.arange(len(inside))
    last_outside = np.where(inside, np.where(starts, rows - 1, -1 - before), rows)
    return np.asarray(rows - np.maximum.accumulate(last_outside))
