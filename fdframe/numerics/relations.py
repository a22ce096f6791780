"""Each tag's expected value given the others, from one Gaussian over all of them."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.contract.table import Bools, Floats, has_nan
from fdframe.numerics.moments import chunks, mean_and_covariance, mean_and_spread, ridge, scaled

FOLDS = 5
SAMPLE_ROWS = 40_000
"""Held-out pulls come from at most this many rows."""


@attrs.frozen(eq=False)
class Relations:
    mean: Floats
    spread: Floats
    precision: Floats
    """The inverse of the correlation matrix."""

    @classmethod
    def fit(cls, values: Floats) -> Relations:
        """Missing cells start at their column's mean, and a few rounds of refilling settle them."""
        if not has_nan(values):
            return cls._of_complete(values)
        missing = np.isnan(values)
        relations = cls._of_complete(np.where(missing, np.nanmean(values, axis=0), values))
        for _ in range(3):
            relations = cls._of_complete(relations.fill(values, missing))
        return relations

    @classmethod
    def _of_complete(cls, values: Floats) -> Relations:
        return cls.of(*mean_and_covariance(values), len(values))

    @classmethod
    def of(cls, mean: Floats, covariance: Floats, rows: int) -> Relations:
        """From the moments of so many rows."""
        spread = np.sqrt(np.diag(covariance))
        spread = np.where(spread > 0, spread, 1.0)
        return cls(mean, spread, _inverse(covariance / np.outer(spread, spread), rows))

    def standardize(self, values: Floats) -> Floats:
        return scaled(values, self.mean, 1 / self.spread)

    def pulls(self, values: Floats) -> Floats:
        """``precision z``: over the precision's diagonal, this is each tag's distance from its expected value."""
        return self.standardize(values) @ self.precision

    def fill(self, values: Floats, missing: Bools) -> Floats:
        """A copy in which each ``missing`` cell holds its expected value given the rest of its row.

        With S the missing tags and O the others, ``z_S = -inverse(P_SS) P_SO z_O``.
        """
        filled = np.array(values)
        lacking = np.flatnonzero(missing.any(axis=1))
        absent = missing[lacking].all(axis=0)
        if absent.sum() > 8 and missing[:, ~absent].any():
            # Stray holes are filled first, without the absent tags, so that those take one solve for all rows.
            kept = ~absent
            through = np.linalg.solve(self.precision[np.ix_(absent, absent)], self.precision[np.ix_(absent, kept)])
            marginal = self.precision[np.ix_(kept, kept)] - self.precision[np.ix_(kept, absent)] @ through
            rest = Relations(self.mean[kept], self.spread[kept], marginal)
            filled[:, kept] = rest.fill(values[:, kept], missing[:, kept])
            values, missing = filled, missing & absent
        for piece in chunks(len(lacking), values.shape[1]):
            rows = lacking[piece]
            holes = missing[rows]
            z = np.where(holes, 0.0, self.standardize(values[rows]))
            pull = z @ self.precision
            counts = holes.sum(axis=1)
            for count in np.unique(counts):
                same = np.flatnonzero(counts == count)
                columns = np.nonzero(holes[same])[1].reshape(len(same), count)
                cells = (same[:, None], columns)
                z[cells] = -self._solve(columns, pull[cells])
            filled[rows] = np.where(holes, self.mean + z * self.spread, values[rows])
        return filled

    def _solve(self, columns: np.ndarray, pull: Floats) -> Floats:
        """For each row, ``inverse(P_SS) pull``, with S that row's ``columns``."""
        if (columns == columns[0]).all():
            return np.asarray(np.linalg.solve(self.precision[np.ix_(columns[0], columns[0])], pull.T).T, float)
        solved = np.empty_like(pull)
        step = max((1 << 22) // columns.shape[1] ** 2, 1)
        for start in range(0, len(pull), step):
            some = slice(start, start + step)
            blocks = self.precision[columns[some, :, None], columns[some, None, :]]
            solved[some] = np.linalg.solve(blocks, pull[some, :, None])[..., 0]
        return solved


def held_out_residuals(values: Floats) -> Floats:
    """Each tag's distance from its expected value, in deviations, under relations fitted without that fifth.

    The rows come in time order; of a long table, in evenly spaced stretches.
    """
    mean, spread = mean_and_spread(values)
    if len(values) > SAMPLE_ROWS:
        values = values[np.arange(len(values)) // 500 % -(-len(values) // SAMPLE_ROWS) == 0]
    z = (values - mean) / spread
    total, scatter = z.sum(axis=0), z.T @ z
    residuals = []
    for fold in np.array_split(z, FOLDS):
        rest = len(z) - len(fold)
        centre = (total - fold.sum(axis=0)) / rest
        covariance = (scatter - fold.T @ fold) / rest - np.outer(centre, centre)
        precision = _inverse(covariance, len(z))
        residuals.append((fold - centre) @ (precision / np.diag(precision)))
    return np.vstack(residuals)


def _inverse(correlation: Floats, rows: int) -> Floats:
    size = len(correlation)
    return np.asarray(np.linalg.inv(correlation + ridge(rows, size) * np.eye(size)), float)
