"""Competitive agglomeration, as plain array functions.

With memberships ``u`` and squared distances ``D``, a cluster has the cardinality ``N = sum(u)`` and the weight
``W = sum(u^2)``. CA_S minimises ``J1 - J2``, where ``J1 = sum(sum(u^2 D) / W)`` and ``J2 = alpha sum(N^2)``.
CA has ``W = 1``, and FCM_S has ``alpha = 0``. Only sums are kept, so memory does not grow with the rows.
"""

from __future__ import annotations

from collections.abc import Iterable

import attrs
import numpy as np

from fdframe.numerics.moments import squared_norms
from fdframe.plugin import Floats, Ints


@attrs.frozen(eq=False)
class Partition:
    """Fuzzy clusters, by their sums."""

    centres: Floats
    sizes: Floats
    """``N``."""
    weights: Floats
    """``W``, or ones."""
    errors: Floats
    """``sum(u^2 D)``."""

    @classmethod
    def at(cls, centres: Floats) -> Partition:
        return cls(centres, *np.ones((3, len(centres))))

    def take(self, clusters: Ints) -> Partition:
        return Partition(self.centres[clusters], self.sizes[clusters], self.weights[clusters], self.errors[clusters])

    def labels(self, values: Floats, alpha: float = 0.0) -> Ints:
        """Each row's largest membership."""
        labels = np.empty(len(values), np.int64)
        self._sums(values, alpha, np.ones(len(self.sizes)), labels)
        return labels

    def step(self, values: Floats, alpha: float = 0.0, weighted: bool = False, smallest: float = 0.0) -> Partition:
        """New memberships, then new centres. Clusters left with ``N < smallest`` go, but never the largest."""
        no_labels = np.empty(0, np.int64)
        found = self._sums(values, alpha, np.ones(len(self.sizes)), no_labels)
        alive = found[0] >= min(smallest, found[0].max())
        if not alive.all():
            found = self._sums(values, alpha, alive.astype(float), no_labels)
        sizes, squares, sums, errors = (one[alive] for one in found)
        centres = sums / squares[:, None]
        errors = np.maximum(errors - squares * squared_norms(centres - self.centres[alive]), 0)
        return Partition(centres, sizes, squares if weighted else np.ones(len(sizes)), errors)

    def _sums(self, values: Floats, alpha: float, alive: Floats, labels: Ints) -> tuple[Floats, ...]:
        from fdframe_plugins.ca_s.loops import fuzzy_step

        values = np.require(values, float, ["C", "W"])  # Any other layout would be compiled afresh.
        return tuple(fuzzy_step(values, self.centres, self.weights, self.sizes, float(alpha), alive, labels))


def spread_centres(values: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++. It gives fewer than ``count`` rows if there are no more distinct ones."""
    chosen = [int(rng.integers(len(values)))]
    nearest = squared_norms(values - values[chosen[0]])
    while len(chosen) < count and nearest.any():
        total = np.cumsum(nearest)
        drawn = np.searchsorted(total, (1 - rng.random(2 + int(np.log(count)))) * total[-1])
        trials = [np.minimum(nearest, squared_norms(values - values[row])) for row in drawn]
        best = int(np.argmin([trial.sum() for trial in trials]))
        chosen.append(int(drawn[best]))
        nearest = trials[best]
    return values[chosen]


def compete(
    values: Floats, partition: Partition, etas: Iterable[float], weighted: bool, smallest: float
) -> tuple[Partition, float, Floats]:
    """One iteration for each ``eta``, with ``alpha = eta J1 / sum(N^2)``.

    Gives the clusters, the last alpha, and for each iteration the count of clusters after it, ``J1`` and ``J2``.
    """
    history, alpha = [], 0.0
    for eta in etas:
        compactness = float(np.sum(partition.errors / partition.weights))
        alpha = eta * compactness / float(np.sum(partition.sizes**2))
        partition = partition.step(values, alpha, weighted, smallest)
        history.append((len(partition.sizes), compactness, eta * compactness))
    return partition, alpha, np.array(history)
