"""Search over orders of the nodes, in which each node takes its best parents from those before it.

One move in an order can turn many edges at once, so this leaves the optima in which hill climbing is caught.
It is the best-order score search (Andrews and others, 2023), with annealing in place of its greedy moves.
"""

from __future__ import annotations

import numpy as np

from fdframe.plugin import Bools, Context
from fdframe_plugins.ihc_bn.climbing import LEAST_GAIN, climb
from fdframe_plugins.ihc_bn.graphs import depths
from fdframe_plugins.ihc_bn.problem import Problem
from fdframe_plugins.ihc_bn.scores import Scorer

CLOSEST, NEXT_BEST = 6, 3
"""A node's candidates: those that say most of it alone, and those that would add most to its present parents."""
HOTTEST, COLDEST = 10.0, 0.5
SWEEPS = 100


def search(problem: Problem, scorer: Scorer, rounds: int, context: Context) -> Bools:
    rng = np.random.default_rng(context.seed)
    closest = _best_additions(problem, scorer, problem.required, CLOSEST)
    best = latest = climb(problem, scorer, problem.required)
    for _ in context.each("Searching orders", range(rounds)):
        near = closest | _blankets(best) | latest | _best_additions(problem, scorer, best, NEXT_BEST)
        near = (near | near.T) & (problem.allowed | problem.allowed.T)
        latest = climb(problem, scorer, _anneal(problem, scorer, near, best, rng))
        best = _cross(scorer, best, latest)
    return climb(problem, scorer, best)


def _best_additions(problem: Problem, scorer: Scorer, parents: Bools, count: int) -> Bools:
    chosen = np.zeros_like(parents)
    for node, row in enumerate(parents):
        gains = scorer.gains(node, row, problem.allowed[node] & ~row)
        top = np.argsort(-gains, kind="stable")[:count]
        chosen[node, top] = np.isfinite(gains[top])
    return chosen


def _blankets(parents: Bools) -> Bools:
    """Each node's parents, and the other parents of its children."""
    weights = parents.astype(np.float32)
    return np.asarray(parents | (weights.T @ weights > 0))


def _anneal(problem: Problem, scorer: Scorer, near: Bools, start: Bools, rng: np.random.Generator) -> Bools:
    """The graph of an order that began as one of ``start``, and was heated and slowly cooled."""
    from fdframe_plugins.ihc_bn import kernels

    size = len(near)
    bounds = np.r_[0, near.sum(axis=1).cumsum()]
    ties = kernels.Ties(problem.required, problem.allowed, np.flatnonzero(near) % size, bounds)
    places = depths(start) + rng.random(size)
    for heat in np.geomspace(HOTTEST, COLDEST, SWEEPS):
        places = (places.argsort().argsort() + 0.5) / size
        kernels.sweep(scorer.tally, scorer.rule, scorer.memory, ties, places, heat, rng.random((size, 2)))
    return np.array(
        [kernels.best_parents(scorer.tally, scorer.rule, scorer.memory, ties, places, node)[0] for node in range(size)]
    )


def _cross(scorer: Scorer, best: Bools, other: Bools) -> Bools:
    """``best``, with each region in which ``other`` differs and scores higher taken from that.

    So a large network keeps a gain in one corner, though the same round lost more in another.
    """
    import networkx as nx

    gains = scorer.families(other) - scorer.families(best)
    changes = nx.Graph([(int(child), int(parent)) for child, parent in np.argwhere(best != other)])
    for nodes in nx.connected_components(changes):
        region = sorted(nodes)
        if gains[region].sum() > LEAST_GAIN:
            trial = best.copy()
            trial[region] = other[region]
            best = trial if np.isfinite(depths(trial)).all() else best
    return other if scorer.families(other).sum() > scorer.families(best).sum() + LEAST_GAIN else best
