"""Finds how many components a sample has: merge from too many, then split what is still mixed."""

from __future__ import annotations

from collections.abc import Iterator

import attrs
import numpy as np

from fdframe.numerics.moments import squared_norms
from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.ca_s.components import Candidate, Sample

BRIEF = 4
"""EM iterations for a mixture that is only being passed through."""
ROUNDS = 6
HEAVY = 5.0
"""The degrees of freedom of the Student components that are tried in place of Gaussians."""


@attrs.define(eq=False)
class Search:
    sample: Sample
    most: int
    history: list[tuple[int, float]] = attrs.Factory(list)
    """The count and the ICL a row of each mixture that was visited."""

    def best_from(self, starts: list[Ints]) -> Candidate:
        best = min((self._merged(labels) for labels in starts), key=self._rank)
        best = self._refined(best)
        # Gaussians spend components on heavy tails, and those look like small classes.
        heavy = Search(attrs.evolve(self.sample, freedom=HEAVY), self.most, self.history)
        rival = heavy._merged(best.labels)
        return self._visit(heavy._refined(rival) if self._rank(rival) < self._rank(best) else best)

    def _refined(self, best: Candidate) -> Candidate:
        best = min(best, self._visit(self.sample.polish(best.components)), key=self._rank)
        for _ in range(ROUNDS):
            better = self._pruned(self._gathered(self._split(best)))
            if better is best:
                break
            best = better
        return best

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        return max(len(candidate.components), self.most), candidate.icl

    def _visit(self, candidate: Candidate) -> Candidate:
        self.history.append((len(candidate.components), candidate.icl / self.sample.rows))
        return candidate

    def _merged(self, labels: Ints) -> Candidate:
        """The best mixture on the way down to one component, merging the two that overlap most at each step."""
        path = [self._visit(self.sample.polish(labels, 2 * BRIEF))]
        while len(path[-1].components) > 1:
            path.append(self._visit(self.sample.polish(_joined(path[-1], *_neighbours(path[-1])[0]), BRIEF)))
        return min(path, key=self._rank)

    def _pruned(self, best: Candidate) -> Candidate:
        """Merges each component with its neighbour, where that is better."""
        while True:
            trials = (self.sample.polish(_joined(best, *pair), 2 * BRIEF) for pair in _neighbours(best))
            better = next((trial for trial in trials if self._rank(trial) < self._rank(best)), None)
            if better is None:
                return best
            best = self._visit(better)

    def _gathered(self, best: Candidate) -> Candidate:
        """Makes a component of the rows that none claims, if that is better."""
        strays = best.claimed < 0
        if strays.sum() < self.sample.smallest:
            return best
        trial = self.sample.polish(np.where(strays, len(best.components), best.labels))
        return self._visit(trial) if self._rank(trial) < self._rank(best) and trial.icl < best.icl - 1 else best

    def _split(self, best: Candidate) -> Candidate:
        """Cuts each component in two, where that is better for its own rows and then for all."""
        first = best
        for component, whitener in enumerate(first.components.whiteners):
            rows = np.flatnonzero(first.labels == component)
            if len(rows) < 2 * self.sample.smallest or len(best.components) >= self.most:
                continue
            part = self.sample.take(rows)
            whole = part.polish(np.zeros(len(rows), np.int64), 2)
            halves = [part.polish(cut.astype(np.int64), 2 * BRIEF) for cut in _cuts(part, whitener)]
            halved = min(halves, key=lambda one: one.icl)
            if len(halved.components) == 2 and halved.icl < whole.icl:
                labels = best.labels.copy()
                labels[rows] = len(best.components) + halved.labels
                labels[np.setdiff1d(np.flatnonzero(best.claimed < 0), rows[halved.claimed >= 0])] = -1
                trial = self.sample.polish(labels)
                best = self._visit(trial) if trial.icl < best.icl - 1 else best
        return best


def _joined(candidate: Candidate, one: int, other: int) -> Ints:
    labels = np.where(candidate.labels == other, one, candidate.labels)
    return labels if (candidate.claimed < 0).all() else np.where(candidate.claimed < 0, -1, labels)


def _neighbours(candidate: Candidate) -> list[tuple[int, int]]:
    """Each component with the one that it overlaps most, or failing that its nearest; the closest pair first."""
    distances = candidate.components.distances(candidate.components.means)
    closeness = candidate.overlaps + candidate.overlaps.T + 1e-3 / (1 + np.minimum(distances, distances.T))
    np.fill_diagonal(closeness, -1)
    pairs = {(min(i, int(j)), max(i, int(j))) for i, j in enumerate(closeness.argmax(axis=1)) if i != j}
    return sorted(pairs, key=lambda pair: (-closeness[pair], pair))


def _cuts(part: Sample, whitener: Floats) -> Iterator[Bools]:
    """The two likeliest ways to cut one component's rows, along the directions in which they look least Gaussian."""
    centred = part.values - part.values.mean(axis=0)
    z = centred @ whitener.T
    radii = squared_norms(z)
    kurtosis = np.linalg.eigh((z * radii[:, None]).T @ z)[1]
    widest = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    farthest = z[np.argsort(-radii)[: part.smallest : 2]]
    lines = [centred @ widest, *np.vstack([kurtosis[:, 0], kurtosis[:, -1], radii @ z, farthest]) @ z.T]
    for _, cut in sorted((_best_cut(line, part.smallest) for line in lines), key=lambda found: found[0])[:2]:
        yield cut


def _best_cut(line: Floats, smallest: int) -> tuple[float, Bools]:
    """The threshold at which two Gaussians of equal spread fit these numbers best, and their misfit."""
    order, rows = np.argsort(line), len(line)
    ordered = (line[order] - line.mean()) / (line.std() or 1.0)
    low = np.arange(smallest, rows - smallest + 1)
    high = rows - low
    within = 1 - np.cumsum(ordered)[low - 1] ** 2 / (low * high)
    misfit = rows * np.log(np.maximum(within, 1e-12)) - 2 * (low * np.log(low / rows) + high * np.log(high / rows))
    cut = np.zeros(rows, bool)
    cut[order[low[misfit.argmin()] :]] = True
    return float(misfit.min()), cut
