"""The clusterer to rely on: a mixture that finds its own count, and keeps small classes."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.moments import chunks
from fdframe.plugin import Clusterer, Context, Figure, Floats, Ints, Table, counted, setting
from fdframe_plugins.ca_s.competition import Partition, spread_centres
from fdframe_plugins.ca_s.components import Candidate, Components, Sample
from fdframe_plugins.ca_s.fuzzy import MOST_CLUSTERS, CaS
from fdframe_plugins.ca_s.history import by_iteration
from fdframe_plugins.ca_s.search import Search
from fdframe_plugins.ca_s.space import Space, resolutions
from fdframe_plugins.ca_s.valleys import clusters_of

SAMPLE_ROWS = 3000
REACH = 1.5
"""A row is in no cluster when it lies this many times as far out as its component's rows do, or one in a million."""


@attrs.frozen
class Mixture:
    """Refines a first partition into a mixture, whose count is chosen by the integrated likelihood."""

    start: Clusterer | None = setting(CaS(), "Gives a partition to start from, beside one by k-means++.")
    most: int = setting(20, "The most components. A cluster may take several.", at_least=1, at_most=MOST_CLUSTERS)
    smallest: int = setting(5, "The fewest rows that make a cluster.", at_least=2, at_most=1000)

    def fit(self, data: Table, context: Context, /) -> FittedMixture:
        rng = np.random.default_rng(context.seed)
        rows = np.sort(rng.choice(len(data), min(len(data), SAMPLE_ROWS), replace=False))
        space, steps = Space.fit(data.values[rows]), resolutions(data, data.values[rows])
        by_name = np.argsort(np.argsort(data.tags))  # So that the order of the columns changes nothing.

        def sample(rows: Ints, weights: Floats | None = None) -> Sample:
            unrounded = data.values[rows] + steps * (rng.random((len(rows), len(steps))) - 0.5)[:, by_name]
            return Sample.of(space.place(unrounded)[0], self.smallest, weights)

        search = Search(sample(rows), self.most)
        best = search.best_from(self._starts(search.sample.values, data.take(rows), rng, context))
        seen = search.sample
        if len(rows) < len(data):
            # A rare class slips through a random sample. So sample each component, and the rows that fit none.
            strata = _strata(data.values, space, best.components)
            rows, _ = _by_stratum(strata, rng)
            search = Search(sample(rows), self.most, search.history)
            best = search.best_from([strata[rows], np.where(strata[rows] < len(best.components), strata[rows], -1)])
            # That sample overstates the small components, so a weighted one restores the shares.
            rows, weights = _by_stratum(_strata(data.values, space, best.components), rng)
            seen = attrs.evolve(sample(rows, weights), freedom=best.components.freedom)
            best = seen.polish(best.components, 3)
        clusters = clusters_of(best, seen)
        if len(best.components) >= self.most > 1:
            context.note(f"mixture used all of its {counted(self.most, 'component')}; raise most to look for more.")
        outside = space.place(data.values[rows])[1][best.claimed >= 0].max(initial=0)
        reach = _reach(best, seen.values)
        return FittedMixture(space, best.components, clusters, reach, 4 * outside + 1e-3, np.array(search.history))

    def _starts(self, values: Floats, rows: Table, rng: np.random.Generator, context: Context) -> list[Ints]:
        count = max(min(self.most, len(values) // (4 * self.smallest)), 1)
        starts = [Partition.at(spread_centres(values, count, rng)).step(values).labels(values)]
        if self.start is not None:
            starts.append(self.start.fit(rows, context.trial()).assign(rows))
        return [labels for labels in starts if labels.max() >= 0]


def _strata(values: Floats, space: Space, components: Components) -> Ints:
    """Each row's component, or one more than the last where the row fits none."""
    labels, distances, _ = _place(values, space, components)
    far = 1 if components.freedom == np.inf else SAMPLE_ROWS / 20  # A heavy tail can hide a class.
    return np.where(distances > components.beyond(far / len(values)), len(components), labels)


def _by_stratum(strata: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About ``SAMPLE_ROWS`` rows, as evenly from each stratum as they allow, and how many rows each stands for."""
    members = [rows for one in range(strata.max() + 1) if len(rows := np.flatnonzero(strata == one))]
    sizes = np.sort([len(rows) for rows in members])
    quota = int(np.max((SAMPLE_ROWS - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)))
    drawn = [rng.choice(rows, min(len(rows), quota), replace=False) for rows in members]
    weights = [np.full(len(some), len(rows) / len(some)) for some, rows in zip(drawn, members, strict=True)]
    return np.concatenate(drawn), np.concatenate(weights)


def _reach(best: Candidate, values: Floats) -> Floats:
    labels, distances = best.components.place(values[best.claimed >= 0])
    gaussian = attrs.evolve(best.components, freedom=np.inf)  # Student's own quantile would reach over everything.
    farthest = np.full(len(best.components), gaussian.beyond(1e-6))
    np.maximum.at(farthest, labels, distances)
    return np.asarray(REACH**2 * farthest)


def _place(values: Floats, space: Space, components: Components) -> tuple[Ints, Floats, Floats]:
    """Each row's component, and its squared distances from that and from the space."""
    labels, distances, outside = np.empty(len(values), np.int64), np.empty(len(values)), np.empty(len(values))
    for rows in chunks(len(values), values.shape[1] + len(components)):
        within, outside[rows] = space.place(values[rows])
        labels[rows], distances[rows] = components.place(within)
    return labels, distances, outside


@attrs.frozen(eq=False)
class FittedMixture:
    space: Space
    components: Components
    clusters: Ints
    """The cluster of each component."""
    reach: Floats
    reach_outside: float
    """The squared distances, from each component and from the space, beyond which a row is in no cluster."""
    history: Floats
    """For each mixture that the search visited: its count of components, and its ICL a row."""

    def assign(self, table: Table, /) -> Ints:
        labels, distances, outside = _place(table.values, self.space, self.components)
        return np.where((distances <= self.reach[labels]) & (outside <= self.reach_outside), self.clusters[labels], -1)

    def figures(self) -> list[Figure]:
        counts, icl = self.history.T
        caption = (
            "Lower is better. Each start is merged down to one component, and the best is then refined. "
            f"It ends with {counted(len(self.clusters), 'component')} in {counted(self.clusters.max() + 1, 'cluster')}."
        )
        return by_iteration(counts, "components", {"ICL a row": icl}, caption)
