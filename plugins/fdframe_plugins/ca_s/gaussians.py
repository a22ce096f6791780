"""A Gaussian mixture, its EM, and the criterion by which mixtures are compared."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.plugin import Floats, Ints

FLOOR = 1e-6
"""The least variance in any direction, for columns whose spread is about 1."""
SETTLED = 1e-3
"""EM stops when the mean log density moves by less."""


@attrs.frozen(eq=False)
class Gaussians:
    shares: Floats
    means: Floats
    whiteners: Floats
    """The inverses of the covariances' lower Cholesky factors."""

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def peaks(self) -> Floats:
        """The log of each component's share times its density at its mean."""
        volumes = np.log(np.einsum("kii->ki", self.whiteners)).sum(axis=1)
        return np.asarray(np.log(self.shares) + volumes - self.means.shape[1] / 2 * np.log(2 * np.pi))

    def distances(self, values: Floats) -> Floats:
        """Components x rows: squared Mahalanobis distances."""
        from fdframe_plugins.ca_s.loops import squared_distances

        return np.asarray(squared_distances(np.require(values, float, ["C", "W"]), self.means, self.whiteners))

    def logs(self, values: Floats) -> Floats:
        """Components x rows: ``ln(share Normal(x; mean, covariance))``."""
        logs = self.distances(values)
        logs *= -0.5
        logs += self.peaks[:, None]
        return logs

    def place(self, values: Floats) -> tuple[Ints, Floats]:
        """Each row's likeliest component, and its squared distance from it."""
        distances = self.distances(values)
        labels = (distances - 2 * self.peaks[:, None]).argmin(axis=0)
        return labels, distances[labels, np.arange(len(labels))]


def estimate(sizes: Floats, means: Floats, scatters: Floats, rows: float) -> tuple[Gaussians, float]:
    """The components with these sums, and the penalty for their parameters.

    A component has a covariance of its own only if its rows pay for one. Otherwise it takes the pooled shape at
    its own scale, so a class needs no more rows than there are columns.
    """
    width, n = means.shape[1], sizes[:, None, None]
    eye, entries = np.eye(width), width * (width + 1) / 2
    scales = np.ones_like(n)
    for _ in range(2):
        shape = (scatters / scales).sum(axis=0) / sizes.sum()
        floor = (FLOOR + 1e-13 * np.trace(shape)) * eye
        traces = np.einsum("ij,kij->k", np.linalg.inv(shape + floor), scatters)[:, None, None]
        scales = (traces / width + 1) / (n + 1)
    forms = np.stack([scales * shape, (scatters + scales * shape) / (n + 1)])
    forms += (FLOOR + 1e-13 * np.einsum("fkii->fk", forms))[..., None, None] * eye
    whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(forms)))
    misfits = np.sum(whiteners @ scatters * whiteners, axis=(2, 3))
    misfits -= 2 * sizes * np.log(np.einsum("fkii->fki", whiteners)).sum(axis=2)
    price = (entries - 1) * np.log(rows)
    own = (misfits[1] + price < misfits[0]) & (sizes > width + 1)
    penalty = len(sizes) * (width + 2) * np.log(rows) + price * (own.sum() + (not own.all()))
    return Gaussians(sizes / sizes.sum(), means, np.where(own[:, None, None], whiteners[1], whiteners[0])), penalty


@attrs.frozen(eq=False)
class Candidate:
    """A mixture, with what it makes of the rows that it was fitted on."""

    gaussians: Gaussians
    icl: float
    """The integrated completed likelihood, ``-2 sum(max(logs)) + parameters ln(rows)``. Lower is better."""
    labels: Ints
    claimed: Floats
    """Each row's log density under its component, less that of the background."""
    overlaps: Floats
    """The cosines between the components' responsibilities."""


@attrs.frozen(eq=False)
class Sample:
    """The rows that mixtures are fitted on."""

    values: Floats
    weights: Floats
    rows: float
    """The count in the penalty."""
    smallest: int
    background: float
    """The log density of one stray row anywhere in the data's box. A row that is less likely shapes no component."""

    @classmethod
    def of(cls, values: Floats, smallest: int, weights: Floats | None = None) -> Sample:
        weights = np.ones(len(values)) if weights is None else weights
        box = np.log(np.maximum(np.ptp(values, axis=0), 1)).sum()
        return cls(np.ascontiguousarray(values), weights, weights.sum(), smallest, -box - np.log(weights.sum()))

    def take(self, rows: Ints) -> Sample:
        return attrs.evolve(self, values=self.values[rows], weights=self.weights[rows])

    def polish(self, start: Ints | Gaussians, iterations: int = 30) -> Candidate:
        """EM from a mixture, or from hard labels in which -1 is no cluster. Components too small are dropped."""
        from fdframe_plugins.ca_s.loops import tally

        if isinstance(start, Gaussians):
            logs, means = start.logs(self.values), start.means
        else:
            member = np.unique(start[start >= 0])[:, None] == start
            logs, means = np.where(member, np.inf, -np.inf), member @ self.values / member.sum(axis=1)[:, None]
            logs = np.minimum(logs, self.background + 1)
        sizes, sums, scatters, *_ = tally(self.values, self.weights, logs, self.background, means)
        before = -np.inf
        for _ in range(iterations):
            kept = sizes >= min(self.smallest - 0.5, sizes.max())
            sizes = np.maximum(sizes[kept], 1e-9)
            shifts = sums[kept] / sizes[:, None]
            scatters = scatters[kept] - sizes[:, None, None] * shifts[:, :, None] * shifts[:, None, :]
            gaussians, penalty = estimate(sizes, means[kept] + shifts, scatters, self.rows)
            logs, means = gaussians.logs(self.values), gaussians.means
            sizes, sums, scatters, overlaps, labels, best = tally(
                self.values, self.weights, logs, self.background, means
            )
            now = float(self.weights @ np.maximum(best, self.background))
            if abs(now - before) < SETTLED * self.weights.sum() and sizes.min() >= self.smallest - 0.5:
                break
            before = now
        norms = np.sqrt(np.diag(overlaps)) + 1e-150
        return Candidate(
            gaussians, penalty - 2 * now, labels, best - self.background, overlaps / np.outer(norms, norms)
        )
