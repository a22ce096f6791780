import json

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
from hypothesis import example, given
from hypothesis import strategies as st
from pgmpy.readwrite import BIFReader

from fdframe_plugins.ihc_bn import formats
from fdframe_plugins.ihc_bn.network import Network

AWKWARD = [
    "table",
    "default",
    "variable",
    "7",
    "-1",
    "1e5",
    "1.5",
    "a b",
    "a_b",
    "A_B",
    "温度",
    "",
    "21TI.PV",
    "}\n",
    "//",
]
words = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), min_size=3, max_size=3, unique=True).map(tuple)


def written(names, states, path):
    """Each node's family as the BIF spells it, and its table. Every third node has the two before it as parents."""
    rng, parents = np.random.default_rng(0), tuple((j - 1, j - 2) if j % 3 == 2 else () for j in range(len(names)))
    tables = tuple(rng.dirichlet([0.1] * len(states), [len(states)] * len(above)) for above in parents)
    path.write_text(formats.files(Network(names, (states,) * len(names), parents, tables), {})["network.bif"], "ascii")
    spelt = formats.identifiers(names)
    return [([spelt[one] for one in (*parents[node], node)], table) for node, table in enumerate(tables)]


@given(words, words)
@example(tuple(AWKWARD), tuple(AWKWARD))
def test_pyagrum_reads_the_same_tables_whatever_the_names(tmp_path_factory, names, states):
    path = tmp_path_factory.mktemp("bif") / "network.bif"
    families = written(names, states, path)
    network = pyagrum.loadBN(str(path))
    for family, table in families:
        tensor = network.cpt(family[-1])
        axes = [tensor.names[::-1].index(one) for one in family]
        np.testing.assert_allclose(tensor.toarray().transpose(axes), table, atol=1e-7)  # It reads single precision.


def test_pgmpy_reads_the_same_tables_whatever_the_names(tmp_path):
    families = written(tuple(AWKWARD), tuple(AWKWARD[:8]), tmp_path / "network.bif")
    network = BIFReader(str(tmp_path / "network.bif")).get_model()
    for family, table in families:
        cpd = network.get_cpds(family[-1])
        np.testing.assert_array_equal(cpd.values.transpose([cpd.variables.index(one) for one in family]), table)


def test_a_legal_name_is_never_displaced():
    assert formats.identifiers(["a b", "a_b", "21TI101.PV", "温度"]) == ["a_b_2", "a_b", "21TI101.PV", "u6E29u5EA6"]


def test_exports_keep_the_real_names(fit, normal, tmp_path):
    frame = normal.rename(columns={"T": "烧成带 温度", "C": "coal <&>"})
    model = fit(frame.assign(班次=np.resize(["白班", "夜班"], 4000)), target="烧成带 温度", causes=["coal <&>"])
    model.export(tmp_path)
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert graph.has_edge("coal <&>", "烧成带 温度")
    assert graph.nodes["烧成带 温度"]["role"] == "target"
    assert sorted(json.loads(graph.nodes["班次"]["states"])) == ["夜班", "白班"]
    key = pd.read_csv(tmp_path / "network-names.csv")
    loaded = edges_by_tag(pyagrum.loadBN(str(tmp_path / "network.bif")), dict(key[["bif_variable", "tag"]].values))
    assert loaded == set(graph.edges)


def edges_by_tag(network, tag_of):
    return {tuple(tag_of[network.variable(node).name()] for node in arc) for arc in network.arcs()}
