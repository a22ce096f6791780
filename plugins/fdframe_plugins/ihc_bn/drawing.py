"""The network as a figure, in layers from causes on the left to effects on the right."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fdframe.plugin import Bools, Figure, Floats, Ints
from fdframe_plugins.ihc_bn.graphs import depths
from fdframe_plugins.ihc_bn.inference import UNKNOWN
from fdframe_plugins.ihc_bn.network import Network

MOST_LEARNT, MOST_DIAGNOSED = 60, 20
"""A larger network is drawn around its target and causes."""
COLOURS = {"target": "#c62828", "cause": "#c77700", "other": "#1f5fa8"}
LINE = "#9aa5b1"


def learnt(network: Network, roles: Mapping[str, str]) -> Figure:
    nodes = _nearest(network, roles, MOST_LEARNT)
    hover = {node: f"{network.names[node]}: {', '.join(network.states[node])}" for node in nodes}
    caption = "An arrow runs from a tag to one that depends on it. Rows alone do not fix every arrow's direction."
    return _figure("The learnt network", caption, network, roles, {node: network.names[node] for node in nodes}, hover)


def diagnosed(
    network: Network, roles: Mapping[str, str], evidence: Ints, beliefs: Mapping[int, Floats], normal: Mapping[int, int]
) -> Figure:
    """Each cause with the posterior of its likeliest abnormal state, and each other tag with its commonest state."""
    labels, hover, hollow = {}, {}, set()
    for node in _nearest(network, roles, MOST_DIAGNOSED):
        name, states, seen = network.names[node], network.states[node], evidence[evidence[:, node] != UNKNOWN, node]
        shares = beliefs[node] if node in beliefs else np.bincount(seen, minlength=len(states)) / max(len(seen), 1)
        if not len(seen):
            hollow.add(node)
        if not shares.any():
            labels[node], hover[node] = name, f"{name}: no evidence"
            continue
        shown = int(shares.argmax())
        if node in beliefs and not len(seen):
            shown = int(np.where(np.arange(len(states)) == normal[node], -1, shares).argmax())
        labels[node] = f"{name}\n{states[shown]} {shares[shown]:.0%}"
        hover[node] = "\n".join([name, *(f"{state}: {share:.1%}" for state, share in zip(states, shares, strict=True))])
    caption = (
        "A solid tag shows its commonest state in these rows. A hollow one gave no evidence, and shows a posterior."
    )
    return _figure("Root causes in the network", caption, network, roles, labels, hover, frozenset(hollow))


def _nearest(network: Network, roles: Mapping[str, str], most: int) -> list[int]:
    """The nodes to draw: those with a role, or else the best connected one, and then outward from them."""
    if len(network.names) <= most:
        return list(range(len(network.names)))
    edges = network.edges()
    near = edges | edges.T
    chosen = [network.names.index(name) for name in reversed(list(roles))] or [int(near.sum(axis=1).argmax())]
    while len(chosen) < most and len(more := np.setdiff1d(np.flatnonzero(near[chosen].any(axis=0)), chosen)):
        chosen += more.tolist()
    return sorted(chosen[:most])


def _layout(edges: Bools) -> tuple[Floats, Floats]:
    """A root stands just before its first child, and each layer is sorted by where its nodes' neighbours lie."""
    x = depths(edges)
    for root in np.flatnonzero(edges.any(axis=0) & ~edges.any(axis=1)):
        x[root] = x[edges[:, root]].min() - 1
    near, y = edges | edges.T | np.eye(len(x), dtype=bool), np.linspace(0, 1, len(x))
    layers = [np.flatnonzero(x == level) for level in np.unique(x)]
    for layer in (layers + layers[::-1]) * 2:
        pull = near[layer] @ y / near[layer].sum(axis=1)
        # Alternate layers are offset, so that an edge that skips one seldom runs through a node.
        y[layer[pull.argsort(kind="stable")]] = (np.arange(len(layer)) + 0.35 + 0.3 * (x[layer] % 2)) / len(layer)
    return x, y


def _figure(
    title: str,
    caption: str,
    network: Network,
    roles: Mapping[str, str],
    labels: Mapping[int, str],
    hover: Mapping[int, str],
    hollow: frozenset[int] = frozenset(),
) -> Figure:
    nodes = list(labels)
    edges = network.edges()[np.ix_(nodes, nodes)]
    x, y = _layout(edges)
    children, parents = np.nonzero(edges)

    def segments(along: Floats) -> Floats:
        return np.column_stack([along[parents], along[children], np.full(len(parents), np.nan)]).ravel()

    heads = {"symbol": "arrow", "angleref": "previous", "standoff": 9, "color": LINE, "size": [0, 11, 0] * len(parents)}
    traces: list[dict[str, Any]] = [
        {"type": "scatter", "mode": "lines+markers", "x": segments(x), "y": segments(y), "hoverinfo": "skip"}
        | {"line": {"color": LINE, "width": 1}, "marker": heads | {"opacity": 1}, "showlegend": False}
    ]
    for role, colour in COLOURS.items():
        if places := [i for i, node in enumerate(nodes) if roles.get(network.names[node], "other") == role]:
            fills = ["white" if nodes[i] in hollow else colour for i in places]
            traces.append(
                {"type": "scatter", "mode": "markers+text", "x": x[places], "y": y[places], "name": role}
                | {"text": [labels[nodes[i]] for i in places], "textposition": "top center", "cliponaxis": False}
                | {"hovertext": [hover[nodes[i]] for i in places], "hoverinfo": "text", "showlegend": bool(roles)}
                | {"marker": {"size": 15, "color": fills, "line": {"color": colour, "width": 2}}}
            )
    if len(nodes) < len(network.names):
        caption += f" Drawn are {len(nodes)} of {len(network.names):,} tags; network.graphml has all."
    layout = {
        "xaxis": {"visible": False, "range": [x.min() - 0.5, x.max() + 0.5]},
        "yaxis": {"visible": False, "range": [1.02, -0.08]},
        "height": min(140 + 60 * int(np.bincount(x.astype(int)).max()), 1200),
        "margin": {"l": 16, "r": 16, "b": 8},
    }
    return Figure(title, traces, layout, caption)
