"""The fuzzy clusterers: CA_S (Zuo, Xu, Tao and Wang), and the two that its paper compares it with."""

from __future__ import annotations

from typing import ClassVar

import attrs
import numpy as np

from fdframe.numerics.moments import chunks, squared_norms
from fdframe.plugin import Context, Figure, FitError, Floats, Ints, Table, counted, setting
from fdframe_plugins.ca_s.competition import Partition, compete, spread_centres
from fdframe_plugins.ca_s.history import by_iteration

REACH = 2.0
"""A row is in no cluster when it lies this many times as far from its centre as the cluster's own rows did."""
SEED_ROWS = 50_000
MOST_CLUSTERS = 100


@attrs.frozen
class CaS:
    """Weighted competitive agglomeration: clusters compete for rows, and their sizes weigh their errors."""

    weighted: ClassVar[bool] = True

    most: int = setting(10, "How many clusters to start with (cmax).", at_least=1, at_most=MOST_CLUSTERS)
    iterations: int = setting(30, "How many iterations (kmax).", at_least=1, at_most=10_000)
    eta: float = setting(1.3, "The strength of the competition at first (eta0).", at_least=0, at_most=1000)
    tau: float = setting(10.0, "The iterations over which the competition fades by a factor of e.", above=0)
    smallest: float | None = setting(
        None, "A cluster with fewer rows is dropped (epsilon). By default 7, or 0.2% of the rows if more.", above=0
    )

    def fit(self, data: Table, context: Context, /) -> FittedFuzzy:
        values = np.require(data.values, float, ["C", "W"])
        partition = _seeded(values, self.most, context).step(values, weighted=self.weighted)
        etas = self.eta * np.exp(-np.arange(self.iterations) / self.tau)
        # The paper's 7 rows leave splinters in a long table.
        smallest = self.smallest or max(7, 0.002 * len(values))
        return FittedFuzzy.of(values, *compete(values, partition, etas, self.weighted, smallest))


@attrs.frozen
class Ca(CaS):
    """Competitive agglomeration (Frigui and Krishnapuram): clusters compete for rows, and the losers go."""

    weighted: ClassVar[bool] = False

    eta: float = setting(5.0, "The strength of the competition at first (eta0).", at_least=0, at_most=1000)


@attrs.frozen
class FcmS:
    """Fuzzy c-means in which each cluster's size weighs its errors. It must be told the count."""

    clusters: int = setting(3, "How many clusters.", at_least=1, at_most=MOST_CLUSTERS)
    iterations: int = setting(100, "How many iterations.", at_least=1, at_most=10_000)

    def fit(self, data: Table, context: Context, /) -> FittedFuzzy:
        values = np.require(data.values, float, ["C", "W"])
        partition = _seeded(values, self.clusters, context)
        if len(partition.sizes) < self.clusters:
            distinct = counted(len(partition.sizes), "distinct row")
            raise FitError(f"fcm_s cannot make {self.clusters} clusters of {distinct}; ask for fewer")
        for step in range(5):  # Plain fuzzy c-means first, or the weights would favour whichever starts largest.
            partition = partition.step(values, weighted=step == 4)
        fitted = FittedFuzzy.of(values, *compete(values, partition, np.zeros(self.iterations), True, 0.0))
        if len(fitted.reach) < self.clusters:
            context.note(f"fcm_s left {self.clusters - len(fitted.reach)} of its {self.clusters} clusters empty.")
        return fitted


def _seeded(values: Floats, count: int, context: Context) -> Partition:
    """Starts from centres: random memberships would put every centre at the mean."""
    rng = np.random.default_rng(context.seed)
    some = values if len(values) <= SEED_ROWS else values[rng.choice(len(values), SEED_ROWS, replace=False)]
    return Partition.at(spread_centres(some, count, rng))


@attrs.frozen(eq=False)
class FittedFuzzy:
    partition: Partition
    """The clusters that won any row, from the largest."""
    alpha: float
    reach: Floats
    history: Floats
    """For each iteration: the count of clusters, J1 and J2."""

    @classmethod
    def of(cls, values: Floats, partition: Partition, alpha: float, history: Floats) -> FittedFuzzy:
        counts = np.bincount(partition.labels(values, alpha))
        partition = partition.take(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)])
        labels, distances = _place(values, partition, alpha)
        radii = np.full(len(partition.sizes), 1e-6)
        np.maximum.at(radii, labels, distances)
        return cls(partition, alpha, REACH * radii, history)

    def assign(self, table: Table, /) -> Ints:
        labels, distances = _place(table.values, self.partition, self.alpha)
        return np.where(distances <= self.reach[labels], labels, -1)

    def figures(self) -> list[Figure]:
        counts, compactness, competition = self.history.T
        curves = {
            "J = J1 - J2": compactness - competition,
            "J1, compactness": compactness,
            "J2, competition": competition,
        }
        return by_iteration(counts, "clusters", curves, "J may rise, since the competition J2 fades on purpose.")


def _place(values: Floats, partition: Partition, alpha: float) -> tuple[Ints, Floats]:
    """Each row's cluster, and its distance from that centre."""
    labels, distances = np.empty(len(values), np.int64), np.empty(len(values))
    for rows in chunks(*values.shape):
        labels[rows] = partition.labels(values[rows], alpha)
        distances[rows] = np.sqrt(squared_norms(values[rows] - partition.centres[labels[rows]]))
    return labels, distances
