"""What a structure learner is given, and what it must offer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.plugin import Bools, Context, Ints
from fdframe_plugins.ihc_bn.graphs import graph_of

if TYPE_CHECKING:
    import networkx as nx

Codes = NDArray[np.uint8]

MOST_CELLS = 200_000
"""No node has a table larger than this."""


@attrs.frozen(eq=False)
class Problem:
    """Rows of states with no cell missing, and what is known of the edges. The matrices are child x parent."""

    names: tuple[str, ...]
    codes: Codes
    """Variables x rows, each counted from 0."""
    sizes: Ints
    """How many states each variable has."""
    required: Bools
    allowed: Bools
    """True for each edge that the graph may hold, the required ones included."""

    def graph(self, parents: Bools) -> nx.DiGraph[str]:
        """The graph over ``names`` in which ``parents[child, parent]`` marks the edges."""
        return graph_of(self.names, parents)


class Learner(Protocol):
    """Finds a network's edges. Any plugin may add one through the hook ``fdframe_learners``."""

    def learn(self, problem: Problem, context: Context, /) -> nx.DiGraph[str]:
        """An acyclic graph over ``problem.names``, with every required edge and only allowed ones."""
