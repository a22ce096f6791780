"""Joins components into clusters: a flat, curved or skewed cluster takes several, with no valley between them."""

from itertools import combinations

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.ca_s.components import Candidate, Components, Sample

PLATEAU = 0.45
"""Two components are one cluster if the density between them stays above this share of the higher one's."""
CHANCE = 2.5
"""Among ``n`` rows a valley opens by chance, so the share falls by this over ``sqrt(n)``."""
SHOULDER = 0.7
SAME_SHAPE, NEAR, TIGHTER = 25.0, 7.0, 0.5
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
    plateaus, shoulders = np.arange(len(components)), []
    for core, other in combinations(np.argsort(-components.peaks).tolist(), 2):
        offset = components.means[other] - components.means[core]
        direction = np.linalg.solve(covariances[core] + covariances[other], offset)
        counts = len(members[core].values), len(members[other].values)
        if direction @ offset > APART**2 or min(counts) < 2:
            continue
        heights = _profile(members[core], members[other], direction)
        level = PLATEAU * (1 - CHANCE / np.sqrt(max(sum(counts), 30)))
        if direction @ offset > BESIDE**2 and heights.min() > level * heights.max():
            plateaus[plateaus == plateaus[other]] = plateaus[core]
        elif heights.min() > SHOULDER * heights[-1] and heights[0] >= SHOULDER * heights[-1]:
            shoulders.append((core, other))
        elif heights.min() > SHOULDER * heights[0]:  # The denser one is a mere corner of the other.
            shoulders.append((other, core))
    shoulders.sort(key=lambda pair: (-components.peaks[pair[1]], -found.overlaps[pair]))
    groups, cores = plateaus.copy(), dict[int, int]()
    for beside, tail in shoulders:
        # A tail joins one core only, or it would tie together all that it covers. A tail's tail must suit the core.
        core, whole = cores.get(plateaus[beside], beside), plateaus == plateaus[tail]
        if not whole[core] and plateaus[tail] not in cores and _is_tail(components, covariances, whole, core):
            groups[groups == groups[tail]], cores[plateaus[tail]] = groups[core], core
    return np.argsort(np.argsort(-np.bincount(groups, components.shares), kind="stable"))[groups]


def _is_tail(components: Components, covariances: Floats, parts: Bools, core: int) -> bool:
    """Whether these components, taken as one, lie near the core and have its shape."""
    shares, means, whitener = components.shares[parts], components.means[parts], components.whiteners[core]
    shape = np.average(covariances[parts], 0, shares) + np.cov(means.T, aweights=shares, bias=True)
    variances = np.linalg.eigvalsh(whitener @ shape @ whitener.T)
    away = whitener @ (np.average(means, 0, shares) - components.means[core])
    if len(variances) == 1:  # A lone column shows no shape, so there a tail must not be far wider.
        variances = np.sort(np.r_[variances, 1])
    widening = variances[(len(variances) - 1) // 2]
    if widening > NEAR**2:  # Scattered rows, which belong to no one core.
        return False
    # A tail spreads as it goes. A ramp does not, and what is tighter than the core and outside it is a class.
    reach = NEAR**2 * (max(widening, 1) if widening > TIGHTER else 0.25)
    return bool(variances[-1] < SAME_SHAPE * variances[0] and away @ away < reach)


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
