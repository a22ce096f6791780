"""The Mahalanobis distance: T2 over every direction."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.limits import chi2_limit, t2_limit
from fdframe.numerics.moments import mean_and_covariance, project, ridge, scaled, squared_norms
from fdframe.plugin import Context, Floats, Quadratic, Score, Table, setting


@attrs.frozen
class Mahalanobis:
    """The distance from the training mean, with each direction in units of its own spread."""

    ridge: float | None = setting(
        None, "Added to the correlations' diagonal. By default 1e-6, rising to 0.1 as rows get scarce.", at_least=1e-12
    )

    def fit(self, data: Table, context: Context, /) -> FittedMahalanobis:
        rows, size = data.values.shape
        mean, covariance = mean_and_covariance(data.values)
        spread = np.sqrt(np.diag(covariance))
        spread = np.where(spread > 0, spread, 1.0)
        eigenvalues, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
        eigenvalues = np.maximum(eigenvalues, 0) + (self.ridge or ridge(round(rows / context.share), size))
        whitener = vectors / np.sqrt(eigenvalues) / spread[:, None]
        if rows / context.share > 6 * size and rows > size + 1:
            return FittedMahalanobis(mean, whitener, t2_limit(size, rows, context.false_alarms))
        # Hotelling's limit knows of no ridge. Each row's distance under a fit without it has a closed form.
        inside = squared_norms((data.values - mean) @ whitener)
        left_out = inside / np.maximum(1 - inside * rows / (rows - 1) ** 2, 1e-9)
        return FittedMahalanobis(mean, whitener, chi2_limit(left_out.mean(), left_out.var(), context.false_alarms))


@attrs.frozen(eq=False)
class FittedMahalanobis:
    mean: Floats
    whitener: Floats
    limit: float

    def score(self, table: Table, /) -> Score:
        return Score(squared_norms(project(scaled(table.values, self.mean), self.whitener)), self.limit)

    def quadratic(self) -> Quadratic:
        return Quadratic(self.whitener @ self.whitener.T / self.limit, self.mean)
