"""Tells a small mode from the tail of a skewed one, which a clusterer may cut off."""

import numpy as np

from fdframe.numerics.kernels import spread_sample
from fdframe.numerics.moments import mean_and_covariance
from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.ca_s.ramps import visits

FEWEST_VISITS = 4
"""A fault comes once or twice. The plant strays into a tail again and again."""
APART = 2.0
"""A cluster stands apart if its rows are this many times as far from a mode's rows as from each other."""
FANNED, BEYOND = 1.5, 2.0
"""A tail spreads this many times as widely as its mode does, and begins within this many times the mode's reach."""
SAMPLE_ROWS = 2000


def fringes_among(labels: Ints, values: Floats, starts: Bools, steady: list[int], fewest: int) -> dict[int, int]:
    """The ``steady`` clusters of under ``fewest`` rows that are only the edge of a larger one, each with that one."""
    large = [one for one in steady if np.count_nonzero(labels == one) >= fewest]
    if len(large) in (0, len(steady)):
        return {}
    from scipy.spatial.distance import cdist

    def sample(marked: Bools) -> Ints:
        rows = np.flatnonzero(marked)
        return rows[spread_sample(len(rows), SAMPLE_ROWS, 0)]

    firsts, lengths = visits(labels, starts)
    hosts, found = sample(np.isin(labels, large)), {}
    joined = labels.copy()
    for cluster in sorted(set(steady) - set(large)):
        own = lengths[labels[firsts] == cluster]
        if len(own) < FEWEST_VISITS or 2 * own.max() > own.sum():
            continue
        rows = values[sample(labels == cluster)]
        outward, within = cdist(rows, values[hosts]), np.sort(cdist(rows, rows), axis=1)[:, 1]
        host = int(np.bincount(labels[hosts[outward.argmin(axis=1)]]).argmax())
        mingles = np.median(outward.min(axis=1)) < APART * np.median(within)
        if mingles or _fans_out(rows, values[labels == host]):
            found[cluster] = host
            joined[labels == cluster] = host
    if found:  # The far end of a tail adjoins its near end.
        found |= fringes_among(joined, values, starts, [one for one in steady if one not in found], fewest)
    return found


def _fans_out(rows: Floats, mode: Floats) -> bool:
    """Whether the rows thin out from the mode's edge, along the direction that best parts them from it.

    Most of a long tail is far from the mode. But a shifted copy of the mode is no wider than it, and gross errors
    begin far beyond its edge.
    """
    mean, covariance = mean_and_covariance(mode)
    direction = np.linalg.pinv(covariance, hermitian=True) @ (rows.mean(axis=0) - mean)
    inner, outer = (mode - mean) @ direction, (rows - mean) @ direction
    return bool(outer.std() > FANNED * inner.std() and outer.min() < BEYOND * inner.max())
