"""Published Bayesian networks, and rows drawn from them."""

from __future__ import annotations

import gzip
import re
from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
import numpy as np

from fdframe.plugin import Case, Floats, setting
from fdframe_plugins.datasets.downloads import facts, fetch

if TYPE_CHECKING:
    from networkx import DiGraph
    from pandas import DataFrame


@attrs.frozen(eq=False)
class Published:
    states: dict[str, list[str]]
    parents: dict[str, list[str]]
    tables: dict[str, Floats]
    """P(node | parents), with an axis for each parent and the last for the node."""

    def graph(self) -> DiGraph[str]:
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.states)
        graph.add_edges_from((parent, child) for child in self.states for parent in self.parents[child])
        return graph

    def draw(self, rows: int, seed: int, shuffled: bool = True) -> DataFrame:
        """Independent rows of categorical columns, which stand in random or else in causal order."""
        import networkx as nx
        import pandas as pd

        rng, codes = np.random.default_rng(seed), dict[str, np.ndarray]()
        for name in nx.topological_sort(self.graph()):
            chances = self.tables[name][tuple(codes[parent] for parent in self.parents[name])]
            codes[name] = (rng.random((rows, 1)) > chances.cumsum(axis=-1)[..., :-1]).sum(axis=1)
        names = rng.permutation(list(codes)).tolist() if shuffled else list(codes)
        return pd.DataFrame(
            {name: pd.Categorical.from_codes(codes[name], pd.Index(self.states[name])) for name in names}
        )


def load(name: str, seed: int = 0) -> Published:
    """``asia``, ``alarm``, ``insurance``, ``hepar2``, ``andes``, or ``car``, whose tables are drawn with the seed."""
    if name == "car":
        return _car(np.random.default_rng([seed, 1]))
    # The checksum pins each file, so this needs to read only the BIF that these five are written in.
    text = gzip.decompress(fetch(f"networks/{name}.bif.gz")[0].read_bytes()).decode()
    states = {node: _words(words) for node, words in re.findall(r"variable (\S+) \{[^{]*\{([^}]*)\}", text)}
    parents, tables = {}, {}
    for family, body in re.findall(r"probability \(([^)]*)\) \{([^}]*)\}", text):
        node, *above = _words(family)
        table = np.empty([len(states[one]) for one in (*above, node)])
        for given, chances in re.findall(r"(?:\(([^)]*)\)|table)([^;]*);", body):
            place = tuple(states[one].index(word) for one, word in zip(above, _words(given), strict=True))
            table[place] = [float(chance) for chance in _words(chances)]
        parents[node], tables[node] = above, table
    return Published(states, parents, tables)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,|]+", text)


def _car(rng: np.random.Generator) -> Published:
    """Only the edges are published. A part fails by itself, or through each failed parent: a noisy OR."""
    edges = [(row["parent"], row["child"]) for row in facts("car_edges.csv")]
    parents = {node: [parent for parent, child in edges if child == node] for edge in edges for node in edge}
    tables = {}
    for node, above in parents.items():
        sound = np.array(rng.uniform(0.8, 0.95) if above else rng.uniform(0.6, 0.9))
        for _ in above:
            sound = np.multiply.outer(sound, [1, rng.uniform(0.1, 0.4)])
        tables[node] = np.stack([sound, 1 - sound], axis=-1)
    return Published({node: ["sound", "failed"] for node in parents}, parents, tables)


@attrs.frozen
class Network:
    """Rows simulated from a published Bayesian network, whose edges are to be found."""

    licence: ClassVar[str] = "none stated; the networks are published for research"

    name: Literal["asia", "alarm", "insurance", "hepar2", "andes", "car"] = setting("asia", "The network.")
    rows: tuple[int, ...] = setting((5000,), "How many rows to draw: a case for each.", at_least=20, at_most=1_000_000)
    shuffled: bool = setting(True, "Shuffle the columns. In causal order they give the edges' directions away.")

    @property
    def credit(self) -> str:
        if self.name == "car":
            return "the edges are Heckerman, Breese and Rommelse's; the tables are drawn with the seed"
        return "Scutari's bnlearn repository, as pgmpy ships it"

    def cases(self, seed: int, /) -> list[Case]:
        network = load(self.name, seed)
        frames = [network.draw(rows, seed, self.shuffled) for rows in self.rows]
        return [Case(f"{len(rows)} rows", rows, rows, edges=tuple(network.graph().edges)) for rows in frames]
