"""Spectral clustering of rows, on a graph of nearest neighbours among landmarks."""

from __future__ import annotations

from typing import ClassVar

import attrs
import numpy as np

from fdframe.numerics.moments import nearest
from fdframe.plugin import Context, FitError, Floats, Ints, Table, counted, setting
from fdframe_plugins.mi_block_pca.graph import Spectrum

MOST_FOUND = 20
"""The most clusters that a connected graph is cut into unasked."""
FEWEST_ROWS = 10
"""Unasked, no more than one cluster is made for so many rows."""
BLUR = 0.05
"""The most variance that a clear group's spectral points may have. Halving an even string of rows gives 0.08."""
REACH = 3.0
"""A row is in no cluster when it lies this many times as far from a landmark as that one's neighbours do."""


@attrs.frozen
class Spectral:
    """Finds clusters of any shape, as groups of rows with few near neighbours between them. The largest is 0."""

    clusters: int | None = setting(
        None, "How many clusters. By default, as many as stand clearly apart.", at_least=1, at_most=1000
    )
    neighbours: int = setting(10, "How many nearest rows each row is joined to.", at_least=2, at_most=1000)
    landmarks: int = setting(
        2000, "The most rows in the graph. Every other row goes with the nearest of them.", at_least=20, at_most=10_000
    )

    def fit(self, data: Table, context: Context, /) -> FittedSpectral:
        centre = data.values.mean(axis=0)
        values = data.values - centre
        landmarks = choose_landmarks(values, self.landmarks, context.seed)
        if len(landmarks) < (self.clusters or 2):
            raise FitError(
                f"spectral cannot make {self.clusters or 2} clusters of {len(landmarks)} distinct rows; "
                "ask for fewer clusters or more landmarks"
            )
        affinity, reach = neighbour_graph(landmarks, self.neighbours)
        if self.clusters is not None:
            labels = Spectrum.of(affinity, self.clusters).cut(self.clusters)
        elif len(landmarks) <= FEWEST_ROWS:  # The rows repeat a few states, such as pumps on and off.
            labels = np.arange(len(landmarks))
        else:
            labels = finest_clear_cut(Spectrum.of(affinity, MOST_FOUND))
        if self.clusters is not None and labels.max() >= self.clusters:
            context.note(
                f"spectral made {counted(int(labels.max()) + 1, 'cluster')}, not {self.clusters}: the rows fall into "
                "that many pieces with no neighbours between them. More neighbours would join some."
            )
        sizes = np.bincount(labels[nearest(values, landmarks)[0]], minlength=labels.max() + 1)
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        return FittedSpectral(centre, landmarks, ranks[labels], reach)


@attrs.frozen(eq=False)
class FittedSpectral:
    holds_plant_data: ClassVar[bool] = True

    centre: Floats
    landmarks: Floats
    """Training rows, less ``centre``."""
    labels: Ints
    reach: Floats

    def assign(self, table: Table, /) -> Ints:
        closest, distances = nearest(table.values - self.centre, self.landmarks)
        return np.where(distances <= self.reach[closest], self.labels[closest], -1)


def choose_landmarks(values: Floats, most: int, seed: int) -> Floats:
    """Distinct rows at random. A tenth of the places go to the rows furthest from the others, such as a rare mode's."""
    rows = np.sort(np.unique(values @ np.random.default_rng(0).random(values.shape[1]), return_index=True)[1])
    if len(rows) <= most:
        return values[rows]
    rows = np.random.default_rng(seed).permutation(rows)
    common, others = values[rows[: most - most // 10]], rows[most - most // 10 :]
    furthest = np.argsort(-nearest(values[others], common)[1], kind="stable")[: most // 10]
    return np.vstack([common, values[others[furthest]]])


def neighbour_graph(points: Floats, neighbours: int) -> tuple[Floats, Floats]:
    """The affinity of distinct points, and how far each one reaches.

    Neighbours are joined by ``exp(-d^2 / (s_i s_j))``, with s a point's distance from its last neighbour, so that
    dense and sparse clusters are judged alike (Zelnik-Manor and Perona).
    """
    from scipy.spatial.distance import pdist, squareform

    distances = squareform(pdist(points))
    last = min(neighbours, len(points) - 1)
    scales = np.partition(distances, last, axis=1)[:, last]
    joined = distances <= np.maximum.outer(scales, scales) * (1 + 1e-9)
    np.fill_diagonal(joined, False)
    one, other = np.nonzero(joined)
    affinity = np.zeros_like(distances)
    affinity[one, other] = np.exp(-np.minimum(distances[one, other] ** 2 / (scales[one] * scales[other]), 30))
    return affinity, REACH * np.maximum(scales, np.quantile(scales, 0.9))


def finest_clear_cut(spectrum: Spectrum) -> Ints:
    """The cut into the most groups of which none is blurred; at the least, the graph's pieces.

    The nodes of a group with few edges out of it fall on one point, and those of a group cut from a whole do not.
    """
    most = min(spectrum.vectors.shape[1], len(spectrum.pieces) // FEWEST_ROWS)
    for count in range(most, spectrum.piece_count, -1):
        labels, points = spectrum.cut(count), spectrum.points(count)
        if all(points[labels == label].var(axis=0).sum() < BLUR for label in np.unique(labels)):
            return labels
    return spectrum.pieces
