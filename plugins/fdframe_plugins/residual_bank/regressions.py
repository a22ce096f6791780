"""Three residuals for each tag: its level, its error given other tags, and its error given the last rows too."""

from __future__ import annotations

import math

import attrs
import numpy as np

from fdframe.numerics.moments import chunks
from fdframe.plugin import Floats, Ints, Table
from fdframe_plugins.residual_bank.habits import Habits

LAGS = 2
MOST_TERMS = 24
RIDGE = 1e-6
UNIT_ROOT = 100.0
"""A drifting tag has no mean to return to, and this penalty makes the weights of its own lags sum to one."""


@attrs.frozen(eq=False)
class Moments:
    """Sums over rows of ``[z(t), z(t-1), z(t-2)]``. The first row after a seam stands in for those before it."""

    count: int
    total: Floats
    scatter: Floats

    @classmethod
    def of(cls, data: Table, habits: Habits, rows: slice) -> Moments:
        index = np.arange(len(data))
        before = np.maximum(index - ~data.starts, 0)
        lags = np.column_stack([index, before, before[before]])[rows]
        size = (LAGS + 1) * len(data.tags)
        total, scatter = np.zeros(size), np.zeros((size, size))
        for piece in chunks(len(lags), 64):
            z = habits.standardize(data.values[lags[piece]]).reshape(-1, size)
            total += z.sum(axis=0)
            scatter += z.T @ z
        return cls(len(lags), total, scatter)

    def without(self, part: Moments) -> Moments:
        return Moments(self.count - part.count, self.total - part.total, self.scatter - part.scatter)


@attrs.frozen(eq=False)
class Regressions:
    """A row for each tag's level, then for each static residual, then for each dynamic one."""

    terms: Ints
    """Places in ``[z(t), z(t-1), z(t-2)]``: the tag itself first, and -1 after the last."""
    weights: Floats
    centre: Floats
    spread: Floats
    """Each residual's deviation in the rows that it was fitted on."""

    @classmethod
    def fit(cls, moments: Moments, habits: Habits) -> Regressions:
        from fdframe_plugins.residual_bank.loops.selection import select

        rows, size = moments.count, len(habits.mean)
        mean = moments.total / rows
        covariance = moments.scatter / rows
        covariance -= np.outer(mean, mean)
        covariance[np.diag_indices(len(mean))] += RIDGE
        need = np.tile(_share_needed(rows, habits), LAGS + 1)
        most = min(MOST_TERMS, rows // 10)
        terms = np.full((3 * size, 1 + LAGS + most), -1)
        weights = np.zeros(terms.shape)
        terms[:, 0], weights[:, 0] = np.tile(np.arange(size), 3), 1.0
        for j, (trends, drifts) in enumerate(zip(habits.trends, habits.drifts, strict=True)):
            if not trends:
                static, dynamic = size + j, 2 * size + j
                select(covariance, need[:size], 0, 0.0, terms[static, :-LAGS], weights[static, :-LAGS])
                terms[dynamic, 1 : 1 + LAGS] = range(j + size, len(mean), size)
                select(covariance, need, LAGS, UNIT_ROOT * drifts, terms[dynamic], weights[dynamic])
        variance = np.einsum("ia,ib,iab->i", weights, weights, covariance[terms[:, :, None], terms[:, None, :]])
        return cls(terms, weights, (weights * mean[terms]).sum(axis=1), np.sqrt(np.maximum(variance, RIDGE)))

    def at_rest(self) -> Floats:
        """Residuals x tags: how far each residual moves when a tag moves by one and stays there."""
        size = len(self.terms) // 3
        net = np.zeros((len(self.terms), size))
        np.add.at(net, (np.arange(len(net))[:, None], self.terms % size), self.weights)
        return net


def _share_needed(rows: int, habits: Habits) -> Floats:
    """The partial R2 with which each tag earns a place in a relation.

    That is the Bayesian information criterion's, or with more columns than rows what the best of them gets by chance.
    Slow tags fit each other by chance too, and any two straight lines do so perfectly.
    """
    columns = (LAGS + 1) * len(habits.mean)
    chance = max(math.log(rows), 2 * math.log(columns) * min(columns / rows, 1)) / rows
    need = np.maximum(chance, np.minimum(8 * habits.slowness**2, 0.9))
    return np.where(habits.trends | habits.sparse, np.inf, need)
