"""Joins components into clusters: a flat, curved or skewed cluster takes several, with no valley between them."""

from itertools import combinations

import numpy as np

from fdframe.plugin import Floats, Ints
from fdframe_plugins.ca_s.components import Candidate, Sample

PLATEAU = 0.45
"""Two components are one cluster if the density between them stays above this share of the higher one's."""
CHANCE = 2.5
"""Among ``n`` rows a valley opens by chance, so the share falls by this over ``sqrt(n)``."""
SHOULDER = 0.7
SAME_SHAPE, NEAR = 25.0, 7.0
"""A tail makes no peak of its own, is wider than its core about evenly all round, and lies a few deviations from it.

A ramp between loads makes no peak either, but it is far wider in one direction or far off, and stays apart.
"""
BESIDE, APART = 1.0, 8.0
"""In joint deviations between the means: under the first, one lies within the other; past the second, far off."""


def clusters_of(found: Candidate, sample: Sample) -> Ints:
    """Each component's cluster, numbered from the largest."""
    components = found.components
    roots = np.linalg.inv(components.whiteners)
    covariances = roots @ roots.transpose(0, 2, 1)
    members = [sample.take(np.flatnonzero((found.labels == i) & (found.claimed >= 0))) for i in range(len(roots))]
    groups, tails = np.arange(len(components)), []
    for core, other in combinations(np.argsort(-components.peaks).tolist(), 2):
        offset = components.means[other] - components.means[core]
        direction = np.linalg.solve(covariances[core] + covariances[other], offset)
        counts = len(members[core].values), len(members[other].values)
        if direction @ offset > APART**2 or min(counts) < 2:
            continue
        heights = _profile(members[core], members[other], direction)
        level = PLATEAU * (1 - CHANCE / np.sqrt(max(sum(counts), 30)))
        if direction @ offset > BESIDE**2 and heights.min() > level * heights.max():
            groups[groups == groups[other]] = groups[core]
        elif heights.min() > SHOULDER * heights[-1]:
            tails.append((found.overlaps[core, other], core, other))
    plateaus, joined = groups.copy(), set()
    for _, core, tail in sorted(tails, reverse=True):
        # A tail joins one core only, or it would tie together all that it covers.
        whole = plateaus == plateaus[tail]
        if whole[core] or plateaus[tail] in joined:
            continue
        shape = np.average(covariances[whole], 0, components.shares[whole])
        shape += np.cov(components.means[whole].T, aweights=components.shares[whole], bias=True)
        variances = np.linalg.eigvalsh(components.whiteners[core] @ shape @ components.whiteners[core].T)
        away = components.whiteners[core] @ (components.means[tail] - components.means[core])
        if variances[-1] < SAME_SHAPE * variances[0] and away @ away < NEAR**2:
            groups[groups == groups[tail]] = groups[core]
            joined.add(plateaus[tail])
    return np.argsort(np.argsort(-np.bincount(groups, components.shares), kind="stable"))[groups]


def _profile(one: Sample, other: Sample, direction: Floats) -> Floats:
    """The density of two components' rows along ``direction``, from the first's mean to the other's.

    Each is smoothed by Silverman's rule.
    """
    lines = [part.values @ direction for part in (one, other)]
    way = np.linspace(np.average(lines[0], weights=one.weights), np.average(lines[1], weights=other.weights), 25)
    heights = np.zeros(len(way))
    for line, part in zip(lines, (one, other), strict=True):
        width = max(1.06 * line.std() * len(line) ** -0.2, 1e-9)
        heights += np.exp(-(((way[:, None] - line) / width) ** 2) / 2) @ part.weights / width
    return heights
