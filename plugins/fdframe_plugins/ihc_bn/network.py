"""A discrete Bayesian network, and its tables from counts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import attrs
import numpy as np

from fdframe.plugin import Bools, Floats
from fdframe_plugins.ihc_bn.graphs import graph_of
from fdframe_plugins.ihc_bn.problem import Codes

if TYPE_CHECKING:
    import networkx as nx


@attrs.frozen(eq=False)
class Network:
    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    parents: tuple[tuple[int, ...], ...]
    tables: tuple[Floats, ...]
    """P(node | parents), with an axis for each parent and the last for the node."""

    @classmethod
    def fit(
        cls,
        states: dict[str, tuple[str, ...]],
        edges: Bools,
        codes: Codes,
        missing: Bools | None,
        smoothing: float,
    ) -> Network:
        """Each table counts the rows in which its whole family is known. ``codes`` is variables x rows."""
        parents = tuple(tuple(np.flatnonzero(row).tolist()) for row in edges)
        sizes, tables = [len(names) for names in states.values()], []
        for node, above in enumerate(parents):
            family, cells = [*above, node], np.zeros(codes.shape[1], np.uint32)
            for member in family:
                cells *= sizes[member]
                cells += codes[member]
            shape = [sizes[member] for member in family]
            counts = np.bincount(cells if missing is None else cells[~missing[family].any(0)], None, math.prod(shape))
            tables.append(smoothed(counts.reshape(shape), smoothing))
        return cls(tuple(states), tuple(states.values()), parents, tuple(tables))

    def edges(self) -> Bools:
        """Child x parent."""
        edges = np.zeros((len(self.names), len(self.names)), bool)
        for node, above in enumerate(self.parents):
            edges[node, list(above)] = True
        return edges

    def graph(self) -> nx.DiGraph[str]:
        return graph_of(self.names, self.edges())

    def redraw(self, codes: Codes, missing: Bools, rng: np.random.Generator) -> None:
        """One Gibbs sweep: draw each missing cell of ``codes`` anew, given the rest of its row."""
        edges = self.edges()
        for node in np.flatnonzero(missing.any(axis=1)):
            rows, states = np.flatnonzero(missing[node]), np.arange(len(self.states[node]))[:, None]
            logs = rng.gumbel(size=(len(states), len(rows)))  # With these added, the largest logarithm is a draw.
            for child in (node, *np.flatnonzero(edges[:, node])):
                family = (*self.parents[child], child)
                logs += np.log(self.tables[child][tuple(states if one == node else codes[one, rows] for one in family)])
            codes[node, rows] = logs.argmax(axis=0)


def smoothed(counts: np.ndarray, smoothing: float) -> Floats:
    """``(N_jk + s / (q r)) / (N_j + s / q)``. With s = 0, a configuration that was never seen gets even chances."""
    weights = counts + smoothing / counts.size
    weights = np.where(weights.any(axis=-1, keepdims=True), weights, 1.0)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
