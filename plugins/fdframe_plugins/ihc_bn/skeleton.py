"""IHC's steps 1 to 4: a first graph from mutual information and tests of conditional independence."""

from __future__ import annotations

import math

import numpy as np

from fdframe.plugin import Bools, Floats
from fdframe_plugins.ihc_bn.graphs import ancestors
from fdframe_plugins.ihc_bn.problem import MOST_CELLS, Problem

CONFIDENCE = 0.95
"""The paper gives no thresholds, and no fixed one suits every number of rows. So by default a G-test decides.

It is lenient, since the climb can delete a false edge but cannot add a missed one.
"""
MOST_CONDITIONS = 100_000
"""A pair is not tested given more joint states than this."""

Pair = tuple[int, int]


def information_of(problem: Problem) -> Floats:
    """The mutual information of each pair that an edge may join, and -1 for the other pairs."""
    from fdframe.numerics.information import pairwise_information

    return np.where(problem.allowed | problem.allowed.T, pairwise_information(problem.codes.T), -1.0)


def least_information(freedom: Floats | int, rows: int, threshold: float | None) -> Floats | float:
    """What a dependent pair must exceed: the fixed threshold, or the G-test's ``chi2(freedom) / (2 n)``."""
    from scipy.special import chdtri

    return chdtri(np.maximum(freedom, 1), 1 - CONFIDENCE) / (2 * rows) if threshold is None else threshold


def chain(problem: Problem, information: Floats, threshold: float | None) -> list[Pair]:
    """The dependent pairs, strongest first."""
    freedom = np.array([np.count_nonzero(np.bincount(column)) - 1.0 for column in problem.codes])
    least = least_information(np.outer(freedom, freedom), problem.codes.shape[1], threshold)
    pairs = np.argwhere(np.triu(information > least, 1))
    return [(x, y) for x, y in pairs[np.argsort(-information[tuple(pairs.T)], kind="stable")].tolist()]


def spanning_forest(pairs: list[Pair]) -> list[Pair]:
    """Step 1: join each pair in turn, unless a path already does."""
    from networkx.utils import UnionFind

    linked: UnionFind[int] = UnionFind()
    edges = []
    for x, y in pairs:
        if linked[x] != linked[y]:
            linked.union(x, y)
            edges.append((x, y))
    return edges


def conditional_information(problem: Problem, x: int, y: int, given: list[int]) -> tuple[float, int]:
    """``I(X;Y|Z) = sum p(x,y,z) ln(p(x,y,z) p(z) / (p(x,z) p(y,z)))``, and its degrees of freedom over the z seen."""
    from scipy.special import xlogy

    members = [*given, x, y]
    cells = np.ravel_multi_index(tuple(problem.codes[members]), tuple(problem.sizes[members]))
    width = int(problem.sizes[x] * problem.sizes[y])
    if math.prod(problem.sizes[given].tolist()) > len(cells):  # Most z never occur, so number those that do.
        cells = np.unique(cells // width, return_inverse=True)[1] * width + cells % width
    zxy = np.bincount(cells, minlength=(cells.max() // width + 1) * width).reshape(-1, *problem.sizes[[x, y]])
    zxy = zxy[zxy.any(axis=(1, 2))]
    zx, zy, z = zxy.sum(axis=2), zxy.sum(axis=1), zxy.sum(axis=(1, 2))
    information = (xlogy(zxy, zxy).sum() + xlogy(z, z).sum() - xlogy(zx, zx).sum() - xlogy(zy, zy).sum()) / len(cells)
    return float(information), int((np.count_nonzero(zx, axis=1) - 1) @ (np.count_nonzero(zy, axis=1) - 1))


def _between(near: list[set[int]], x: int, y: int) -> list[int]:
    """The neighbours of ``x`` that lie on a path to ``y``."""
    reached, newest = {x, y} | near[y], near[y]
    while newest and not near[x] <= reached:
        newest = set().union(*(near[node] for node in newest)) - reached
        reached |= newest
    return sorted(near[x] & reached)


def complete_skeleton(problem: Problem, xi: float | None, eta: float | None) -> list[Pair]:
    """Steps 1 to 3: the forest, each pair that its neighbours do not separate, and a partner for each lone node."""
    information = information_of(problem)
    pairs = chain(problem, information, xi)
    edges: list[Pair] = []
    near: list[set[int]] = [set() for _ in problem.names]

    def join(x: int, y: int) -> None:
        edges.append((min(x, y), max(x, y)))
        near[x].add(y)
        near[y].add(x)

    def states(nodes: list[int]) -> int:
        return math.prod(int(problem.sizes[node]) for node in nodes)

    for x, y in spanning_forest(pairs):
        join(x, y)
    for x, y in pairs:
        if y in near[x]:
            continue
        given = min(_between(near, x, y), _between(near, y, x), key=lambda nodes: (len(nodes), states(nodes)))
        if states(given) <= MOST_CONDITIONS:
            remaining, freedom = conditional_information(problem, x, y, given)
            if remaining > least_information(freedom, problem.codes.shape[1], eta):
                join(x, y)
    for node, row in enumerate(information):
        if not near[node] and row.max() >= 0:
            join(node, int(row.argmax()))
    return edges


def oriented(problem: Problem, edges: list[Pair]) -> Bools:
    """Step 4: each edge points from the lower column to the higher, unless a required or forbidden edge bars that."""
    parents = problem.required.copy()
    for low, high in edges:
        if parents[high, low] or parents[low, high]:
            continue
        for parent, child in (low, high), (high, low):
            cells = math.prod(problem.sizes[[child, parent, *np.flatnonzero(parents[child])]].tolist())
            if (
                problem.allowed[child, parent]
                and cells <= MOST_CELLS
                and not ancestors(parents, parents[parent])[child]
            ):
                parents[child, parent] = True
                break
    return parents
