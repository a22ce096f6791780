"""A mixture of Gaussian or Student components, its EM, and the criterion by which mixtures are compared."""

from __future__ import annotations

import math

import attrs
import numpy as np

from fdframe.plugin import Floats, Ints

FLOOR = 1e-6
"""The least variance in any direction, for columns whose spread is about 1."""
SETTLED = 1e-3
"""EM stops when the mean log density moves by less."""


@attrs.frozen(eq=False)
class Components:
    shares: Floats
    means: Floats
    whiteners: Floats
    """The inverses of the covariances' lower Cholesky factors."""
    freedom: float
    """Student's degrees of freedom: infinite for Gaussians."""

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def peaks(self) -> Floats:
        """The log of each component's share times its density at its mean."""
        volumes = np.log(np.einsum("kii->ki", self.whiteners)).sum(axis=1)
        half, nu = self.means.shape[1] / 2, self.freedom
        tails = 0 if nu == math.inf else math.lgamma(nu / 2 + half) - math.lgamma(nu / 2) - half * math.log(nu / 2)
        return np.asarray(np.log(self.shares) + volumes - half * math.log(2 * math.pi) + tails)

    def fall(self, distances: Floats) -> Floats:
        """How far the log density is under its peak at these squared distances."""
        if self.freedom == math.inf:
            return distances / 2
        return np.asarray((self.freedom + self.means.shape[1]) / 2 * np.log(1 + distances / self.freedom))

    def beyond(self, share: float) -> float:
        """The squared distance that this share of a component's rows lie beyond."""
        from scipy.special import chdtri, fdtri

        width = self.means.shape[1]
        return float(
            chdtri(width, share) if self.freedom == math.inf else width * fdtri(width, self.freedom, 1 - share)
        )

    def distances(self, values: Floats) -> Floats:
        """Components x rows: squared Mahalanobis distances."""
        from fdframe_plugins.ca_s.loops import squared_distances

        return np.asarray(squared_distances(np.require(values, float, ["C", "W"]), self.means, self.whiteners))

    def weigh(self, values: Floats) -> tuple[Floats, Floats]:
        """Components x rows: ``ln(share density)``, and the weight that EM gives the row, which falls in a tail."""
        distances = self.distances(values)
        trust = np.ones(distances.shape) if self.freedom == math.inf else 1 / (1 + distances / self.freedom)
        return self.peaks[:, None] - self.fall(distances), trust

    def place(self, values: Floats) -> tuple[Ints, Floats]:
        """Each row's likeliest component, and its squared distance from it."""
        distances = self.distances(values)
        labels = (self.fall(distances) - self.peaks[:, None]).argmin(axis=0)
        return labels, distances[labels, np.arange(len(labels))]


def estimate(sizes: Floats, means: Floats, scatters: Floats, rows: float, freedom: float) -> tuple[Components, float]:
    """The components with these sums, and the penalty for their parameters.

    A component has a covariance of its own only if its rows pay for one. Otherwise it takes the pooled shape or a
    round one, at its own scale, so a class needs no more rows than there are columns.
    """
    width, n = means.shape[1], sizes[:, None, None]
    eye, entries = np.eye(width), width * (width + 1) / 2
    scales = np.ones_like(n)
    for _ in range(2):
        shape = (scatters / scales).sum(axis=0) / sizes.sum()
        floor = (FLOOR + 1e-13 * np.trace(shape)) * eye
        traces = np.einsum("ij,kij->k", np.linalg.inv(shape + floor), scatters)[:, None, None]
        scales = (traces / width + 1) / (n + 1)
    round_ = (np.einsum("kii->k", scatters)[:, None, None] + scales * np.trace(shape)) / (n + 1) / width * eye
    prior = (
        np.minimum(3 * width / n, 1) ** 2
    )  # One row's worth while rows are few. Later it would blur thin directions.
    forms = np.stack([scales * shape, round_, (scatters + prior * (scales * shape + round_) / 2) / (n + prior)])
    forms += (FLOOR + 1e-13 * np.einsum("fkii->fk", forms))[..., None, None] * eye
    whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(forms)))
    misfits = np.sum(whiteners @ scatters * whiteners, axis=(2, 3))
    misfits -= 2 * sizes * np.log(np.einsum("fkii->fki", whiteners)).sum(axis=2)
    price = (entries - 1) * np.log(rows)
    misfits[2] += np.where(sizes > width + 1, price, np.inf)
    form = misfits.argmin(axis=0)
    if misfits[1:].min(axis=0).sum() < misfits.min(axis=0).sum() + price:  # The pooled shape has its price too.
        form = 1 + misfits[1:].argmin(axis=0)
    penalty = len(sizes) * (width + 2) * np.log(rows) + price * (np.sum(form == 2) + np.any(form == 0))
    return Components(sizes / sizes.sum(), means, whiteners[form, np.arange(len(form))], freedom), penalty


@attrs.frozen(eq=False)
class Candidate:
    """A mixture, with what it makes of the rows that it was fitted on."""

    components: Components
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
    freedom: float = math.inf

    @classmethod
    def of(cls, values: Floats, smallest: int, weights: Floats | None = None) -> Sample:
        weights = np.ones(len(values)) if weights is None else weights
        box = np.log(np.maximum(np.ptp(values, axis=0), 1)).sum()
        return cls(np.ascontiguousarray(values), weights, weights.sum(), smallest, -box - np.log(weights.sum()))

    def take(self, rows: Ints) -> Sample:
        return attrs.evolve(self, values=self.values[rows], weights=self.weights[rows])

    def polish(self, start: Ints | Components, iterations: int = 30) -> Candidate:
        """EM from a mixture, or from hard labels in which -1 is no cluster. Components too small are dropped."""
        from fdframe_plugins.ca_s.loops import tally

        if isinstance(start, Components):
            (logs, trust), means = start.weigh(self.values), start.means
        else:
            member = np.unique(start[start >= 0])[:, None] == start
            logs, trust = np.where(member, self.background + 1, -np.inf), np.ones(member.shape)
            means = member @ self.values / member.sum(axis=1)[:, None]
        sizes, *sums = tally(self.values, self.weights, logs, trust, self.background, means)[:4]
        before = -np.inf
        for _ in range(iterations):
            kept = sizes >= min(self.smallest - 0.5, sizes.max())
            sizes, masses = np.maximum(sizes[kept], 1e-9), np.maximum(sums[0][kept], 1e-300)
            shifts = sums[1][kept] / masses[:, None]
            covariances = sums[2][kept] / masses[:, None, None] - shifts[:, :, None] * shifts[:, None, :]
            scatters = sizes[:, None, None] * covariances
            components, penalty = estimate(sizes, means[kept] + shifts, scatters, self.rows, self.freedom)
            (logs, trust), means = components.weigh(self.values), components.means
            sizes, *sums, overlaps, labels, best = tally(self.values, self.weights, logs, trust, self.background, means)
            now = float(self.weights @ np.maximum(best, self.background))
            if abs(now - before) < SETTLED * self.weights.sum() and sizes.min() >= self.smallest - 0.5:
                break
            before = now
        norms = np.sqrt(np.diag(overlaps)) + 1e-150
        return Candidate(
            components, penalty - 2 * now, labels, best - self.background, overlaps / np.outer(norms, norms)
        )
