"""k-means, with a reach beyond which a row belongs to no cluster."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.moments import nearest
from fdframe.plugin import Context, FitError, Floats, Ints, Table, setting

REACH = 2.0
"""A row is in no cluster when it lies this many times as far from its centre as any training row did."""


@attrs.frozen
class KMeans:
    """Splits the rows into a given number of round clusters, numbered from the largest."""

    clusters: int = setting(3, "How many clusters.", at_least=1, at_most=1000)
    starts: int = setting(5, "How many seeded starts to take the best of.", at_least=1, at_most=100)

    def fit(self, data: Table, context: Context, /) -> FittedKMeans:
        from sklearn import cluster

        distinct = len(np.unique(data.values @ np.random.default_rng(0).random(len(data.tags))))
        if distinct < self.clusters:
            raise FitError(f"kmeans cannot make {self.clusters} clusters of {distinct} distinct rows; ask for fewer")
        found = cluster.KMeans(self.clusters, n_init=self.starts, random_state=context.seed).fit(data.values)
        centres = found.cluster_centers_[
            np.argsort(-np.bincount(found.labels_, minlength=self.clusters), kind="stable")
        ]
        return FittedKMeans(centres, REACH * float(nearest(data.values, centres)[1].max()) + 1e-6)


@attrs.frozen(eq=False)
class FittedKMeans:
    centres: Floats
    reach: float

    def assign(self, table: Table, /) -> Ints:
        labels, distances = nearest(table.values, self.centres)
        return np.where(distances <= self.reach, labels, -1)
