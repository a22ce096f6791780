"""Hill climbing over graphs."""

import numpy as np

from fdframe.plugin import Bools
from fdframe_plugins.ihc_bn.graphs import ancestors
from fdframe_plugins.ihc_bn.problem import Problem
from fdframe_plugins.ihc_bn.scores import Scorer

LEAST_GAIN = 1e-6


def climb(problem: Problem, scorer: Scorer, start: Bools, add: bool = True, delete: bool = True) -> Bools:
    """Add, delete or reverse the edge that gains most and leaves no cycle, until none gains."""
    parents, size = start.copy(), len(start)
    free = problem.allowed & ~problem.required
    if not add:  # Then only pairs that are joined already can change.
        free &= parents | parents.T
    gains = np.array([scorer.gains(node, parents[node], free[node]) for node in range(size)])
    cyclic = np.zeros((size, size), bool)
    while True:
        # Rounded, so that the column order settles a tie between equivalent moves, and no rounding error does.
        toggles = np.where(np.where(parents, delete, add & ~cyclic), gains, -np.inf)
        moves = np.stack([toggles, np.where(parents, gains + gains.T, -np.inf)]).round(6)
        while True:
            reverse, child, parent = (int(i) for i in np.unravel_index(moves.argmax(), moves.shape))
            if moves[reverse, child, parent] <= LEAST_GAIN:
                return parents
            if reverse:
                others = parents[child] & (np.arange(size) != parent)
                if not ancestors(parents, others)[parent]:
                    break
                moves[1, child, parent] = -np.inf
            elif parents[child, parent] or not (above := ancestors(parents, parents[parent]))[child]:
                break
            else:
                cyclic[above, parent] = True
                moves[0, above, parent] = -np.inf
        if parents[child, parent]:
            cyclic[:] = False
        for node, other in [(child, parent), (parent, child)][: 1 + reverse]:
            parents[node, other] ^= True
            gains[node] = scorer.gains(node, parents[node], free[node])
