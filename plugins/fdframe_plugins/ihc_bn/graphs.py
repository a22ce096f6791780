"""Graphs as the searches hold them: a matrix in which ``parents[child, parent]`` marks an edge."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fdframe.plugin import Bools, Floats

if TYPE_CHECKING:
    import networkx as nx


def ancestors(parents: Bools, nodes: Bools) -> Bools:
    """These nodes, and all from which a path leads to one of them."""
    found, newest = nodes.copy(), nodes
    while (newest := parents[newest].any(axis=0) & ~found).any():
        found |= newest
    return found


def depths(parents: Bools) -> Floats:
    """The length of the longest path to each node; infinite on and below a cycle."""
    depth, waiting = np.full(len(parents), np.inf), parents.sum(axis=1)
    for level in range(len(parents)):
        ready = (waiting == 0) & np.isinf(depth)
        if not ready.any():
            break
        depth[ready] = level
        waiting -= parents[:, ready].sum(axis=1)
    return depth


def graph_of(names: tuple[str, ...], parents: Bools) -> nx.DiGraph[str]:
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from((names[parent], names[child]) for child, parent in np.argwhere(parents))
    return graph
