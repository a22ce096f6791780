"""The public Bayesian networks: rows drawn from them, and a learnt graph's distance from the true one."""

import gzip
import itertools
import os
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum


def load(name: str) -> pyagrum.BayesNet:
    packed = Path(os.environ["FDFRAME_DATA"], "networks", f"{name}.bif.gz")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.bif")
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        return pyagrum.loadBN(str(path))


def graph_of(network: pyagrum.BayesNet) -> nx.DiGraph:
    graph = nx.DiGraph()
    graph.add_nodes_from(network.variable(node).name() for node in sorted(network.nodes()))
    graph.add_edges_from((network.variable(a).name(), network.variable(b).name()) for a, b in sorted(network.arcs()))
    return graph


def draw(network: pyagrum.BayesNet, rows: int, seed: int, shuffled: bool = True) -> pd.DataFrame:
    """Independent rows of categorical columns, which stand in random or else in causal order."""
    rng, codes = np.random.default_rng(seed), {}
    for name in nx.topological_sort(graph_of(network)):
        table = network.cpt(name)
        chances = table.toarray()[tuple(codes[parent] for parent in table.names[:0:-1])]
        codes[name] = (rng.random((rows, 1)) > chances.cumsum(axis=-1)[..., :-1]).sum(axis=1)
    names = rng.permutation(list(codes)).tolist() if shuffled else codes
    return pd.DataFrame(
        {name: pd.Categorical.from_codes(codes[name], network.variable(name).labels()) for name in names}
    )


def cpdag(graph: nx.DiGraph) -> set[tuple[str, str]]:
    """The edges of a graph's equivalence class, with an undirected one given both ways (Meek's rules 1 to 3)."""
    near = {node: set(nx.all_neighbors(graph, node)) for node in graph}
    fixed = {(a, b) for a, b in graph.edges if any(c != a and c not in near[a] for c in graph.pred[b])}

    def follows(a: str, b: str) -> bool:
        flanks = [c for c in near[a] if (c, b) in fixed and (a, c) not in fixed and (c, a) not in fixed]
        return (
            any((c, a) in fixed and c not in near[b] for c in near[a])
            or any((a, c) in fixed and (c, b) in fixed for c in near[a])
            or any(c not in near[d] for c, d in itertools.combinations(flanks, 2))
        )

    while found := {edge for edge in graph.edges if edge not in fixed and follows(*edge)}:
        fixed |= found
    return set(graph.edges) | {(b, a) for a, b in graph.edges if (a, b) not in fixed}


def wrong_edges(learnt: nx.DiGraph, true: nx.DiGraph) -> int:
    """The pairs of nodes that are joined differently in the two equivalence classes."""
    return len({frozenset(edge) for edge in cpdag(learnt) ^ cpdag(true)})


def peer_learner(frame: pd.DataFrame) -> pyagrum.BNLearner:
    """pyAgrum's learner on one thread, with the rows loaded."""
    learner = pyagrum.BNLearner(frame.loc[:, frame.nunique() > 1])
    learner.setNumberOfThreads(1)
    return learner


def miic(frame: pd.DataFrame) -> nx.DiGraph:
    learner = peer_learner(frame)
    learner.useMIIC()
    return nx.DiGraph([(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()])
