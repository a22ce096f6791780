"""What sets clusters apart, and the charts of the cluster report."""

from typing import Any

import attrs
import numpy as np

from fdframe.contract.findings import Figure
from fdframe.contract.table import Floats, Ints, Table
from fdframe.model.trained import Trained
from fdframe.output.charts import GREY, PALETTE, along, time_axis

SMALL = 0.05
"""A cluster with under this share of the rows is a candidate fault."""
POINTS = 12_000


@attrs.frozen
class Trait:
    """A tag that sets a cluster apart: its mean there and elsewhere."""

    tag: str
    unit: str
    inside: float
    outside: float


@attrs.frozen
class Cluster:
    label: int
    rows: int
    share: float
    first: str
    last: str
    traits: list[Trait]

    @property
    def name(self) -> str:
        return "no cluster" if self.label < 0 else f"cluster {self.label}"

    @property
    def colour(self) -> str:
        return GREY if self.label < 0 else PALETTE[self.label % len(PALETTE)]

    @property
    def is_small(self) -> bool:
        return self.label >= 0 and self.share < SMALL


def describe(table: Table, labels: Ints) -> list[Cluster]:
    """The clusters by label, with the rows that are in none last."""
    # Rows in no cluster may hold any wild value, so each cluster is set against the other clusters alone.
    placed = table.values[labels >= 0] if labels.min(initial=0) < 0 <= labels.max() else table.values
    found, total = [], placed.sum(axis=0)
    spread = np.maximum(placed.std(axis=0), 1e-300)
    for label in sorted(np.unique(labels).tolist(), key=lambda label: (label < 0, label)):
        rows = np.flatnonzero(labels == label)
        inside = table.values[rows].mean(axis=0)
        among = len(rows) if label >= 0 else 0
        outside = (total - inside * among) / (len(placed) - among) if len(placed) > among else inside
        apart = np.abs(inside - outside) / spread
        traits = [
            Trait(table.tags[j], table.units.get(table.tags[j], ""), float(inside[j]), float(outside[j]))
            for j in np.argsort(-apart, kind="stable")[:3]
            if apart[j] > 0.3
        ]
        found.append(
            Cluster(label, len(rows), len(rows) / len(labels), table.when(rows[0]), table.when(rows[-1]), traits)
        )
    return found


def charts(trained: Trained, table: Table, labels: Ints, clusters: list[Cluster]) -> list[Figure]:
    """The clusters in a projection and over time. A large one is thinned, and a small one keeps every row."""
    if not clusters:
        return []
    shown = []
    for cluster in clusters:
        rows = np.flatnonzero(labels == cluster.label)
        shown.append(rows[:: -(-len(rows) * len(clusters) // POINTS)])
    z = trained.relations.standardize(table.values[np.concatenate(shown)])
    placed = z[labels[np.concatenate(shown)] >= 0] if labels.max() >= 0 else z
    edge = 2 * np.abs(placed).max()  # Or one wild row would shrink all the clusters to a dot.
    z = z * edge / np.maximum(np.abs(z).max(axis=1, keepdims=True), max(edge, 1e-300))
    axes = np.linalg.eigh(np.atleast_2d(np.cov(placed.T, bias=True)))[1][:, ::-1][:, :2]
    plane: Floats = np.pad(z @ axes, ((0, 0), (0, 2 - axes.shape[1])))
    places = np.split(plane, np.cumsum([len(rows) for rows in shown])[:-1])

    def dots(cluster: Cluster, x: Any, y: Any, **marker: Any) -> dict[str, Any]:
        name = cluster.name + (" (candidate fault)" if cluster.is_small else "")
        return {
            "type": "scatter",
            "mode": "markers",
            "x": x,
            "y": y,
            "name": name,
            "marker": {"color": cluster.colour, **marker},
        }

    projection = [dots(one, *place.T, size=5, opacity=0.7) for one, place in zip(clusters, places, strict=True)]
    over_time = [
        dots(one, along(table.times[rows], table.zone), [one.name] * len(rows), size=7, symbol="square")
        for one, rows in zip(clusters, shown, strict=True)
    ]
    titles = {f"{axis}axis": {"title": {"text": f"component {n}"}} for n, axis in enumerate("xy", 1)}
    timeline = {"xaxis": time_axis(table.times), "showlegend": False, "height": min(130 + 28 * len(clusters), 700)}
    return [
        Figure("The clusters over time", over_time, timeline),
        Figure(
            "The clusters in a projection",
            projection,
            titles | {"height": 460},
            "On the two leading principal components of the standardised tags. Far strays are drawn nearer.",
        ),
    ]
