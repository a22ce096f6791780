"""The structure learners: the paper's, the three that it is compared with, and the order search."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

from fdframe.plugin import Bools, Context, setting
from fdframe_plugins.ihc_bn import orders, skeleton
from fdframe_plugins.ihc_bn.climbing import climb
from fdframe_plugins.ihc_bn.problem import Problem
from fdframe_plugins.ihc_bn.scores import ScoreName, Scorer

if TYPE_CHECKING:
    import networkx as nx

_SCORE = "What the climb raises: bic, bdeu or adaptive."


@attrs.frozen
class Ihc:
    """Improved hill climbing (Liu and others): a graph from independence tests, then deletions and reversals."""

    xi: float | None = setting(None, "The mutual information that joins a pair. By default a G-test.", at_least=0)
    eta: float | None = setting(None, "The same, given the pair's neighbours.", at_least=0)
    score: ScoreName = setting("bdeu", _SCORE)

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        start = skeleton.oriented(problem, skeleton.complete_skeleton(problem, self.xi, self.eta))
        return problem.graph(climb(problem, Scorer.of(problem, self.score), start, add=False))


@attrs.frozen
class Hc:
    """Greedy hill climbing from the empty graph, by additions, deletions and reversals."""

    score: ScoreName = setting("bic", _SCORE)

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        return problem.graph(climb(problem, Scorer.of(problem, self.score), problem.required))


@attrs.frozen
class MiHc:
    """Hill climbing from the tree of largest mutual information (MI&HC)."""

    score: ScoreName = setting("bic", _SCORE)

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        return problem.graph(climb(problem, Scorer.of(problem, self.score), _tree(problem)))


@attrs.frozen
class Shc:
    """Simplified hill climbing: from the same tree, and with no deletions. The paper does not spell it out."""

    score: ScoreName = setting("bic", _SCORE)

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        return problem.graph(climb(problem, Scorer.of(problem, self.score), _tree(problem), delete=False))


@attrs.frozen
class OrderSearch:
    """Anneals the order of the nodes under BDeu, then climbs from the best graph under the adaptive score."""

    rounds: int = setting(6, "How many times the order is heated and cooled.", at_least=1, at_most=1000)
    refine: bool = setting(True, "Whether to end with the climb under the adaptive score.")

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        # The adaptive score finds weak edges, but is not the same for equivalent graphs. A wide search would
        # exploit that and turn edges the wrong way, so it has only the last word.
        found = orders.search(problem, Scorer.of(problem, "bdeu", room=256), self.rounds, context)
        return problem.graph(climb(problem, Scorer.of(problem, "adaptive"), found) if self.refine else found)


def _tree(problem: Problem) -> Bools:
    pairs = skeleton.chain(problem, skeleton.information_of(problem), 0.0)
    return skeleton.oriented(problem, skeleton.spanning_forest(pairs))
