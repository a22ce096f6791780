"""Joins components into clusters: a flat, curved or heavy-tailed cluster takes several Gaussians."""

from itertools import combinations

import numpy as np

from fdframe.plugin import Ints
from fdframe_plugins.ca_s.gaussians import Gaussians

SADDLE = 0.35
"""Two components are one cluster if the density between them stays above this share of the higher peak."""
CONCENTRIC, SAME_SHAPE = 2.0, 16.0
"""A halo has its mean within so many of its own deviations of its core's, and is wider about evenly all round."""


def clusters_of(gaussians: Gaussians) -> Ints:
    """Each component's cluster, numbered from the largest."""
    groups = np.arange(len(gaussians))
    for one, other in combinations(range(len(groups)), 2):
        if _belong_together(gaussians, one, other):
            groups[groups == groups[other]] = groups[one]
    shares = np.bincount(groups, gaussians.shares)
    return np.argsort(np.argsort(-shares, kind="stable"))[groups]


def _belong_together(gaussians: Gaussians, one: int, other: int) -> bool:
    """Walks the ridgeline (Ray and Lindsay), the curve on which every peak and saddle of the pair lies."""
    peaks = gaussians.peaks[[one, other]]
    first, second = gaussians.whiteners[[one, other]]
    # On these axes the first is a standard normal, and the second has independent columns.
    axes, spreads, _ = np.linalg.svd(first @ np.linalg.inv(second))
    apart, variances = axes.T @ first @ (gaussians.means[other] - gaussians.means[one]), spreads**2
    odds = np.geomspace(1e-3 * variances.min(), 1e3 * variances.max(), 200)[:, None]
    ridge = apart * odds / (odds + variances)
    heights = np.logaddexp(
        peaks[0] - np.sum(ridge**2, axis=1) / 2, peaks[1] - np.sum((ridge - apart) ** 2 / variances, axis=1) / 2
    )
    if heights.min() - heights.max() > np.log(SADDLE):
        return True
    offset = min(np.sum(apart**2), np.sum(apart**2 / variances))
    return bool(offset < CONCENTRIC**2 and variances.max() < SAME_SHAPE * variances.min())
