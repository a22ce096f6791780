"""Principal component analysis with Hotelling's T2 and the squared prediction error."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

import attrs
import numpy as np

from fdframe.numerics.limits import spe_limit, t2_limit
from fdframe.numerics.moments import mean_and_covariance, project, scaled, squared_norms
from fdframe.plugin import Context, Figure, FitError, Floats, Quadratic, Score, Table, setting

NOISE_FLOOR = 1e-6
"""The least variance granted to a direction, as a share of the mean: exact relations must still get a limit."""


@attrs.frozen
class Pca:
    """Watches the spread within the leading components (T2), and the distance from them (SPE)."""

    variance: float = setting(
        0.9, "Keep the fewest components that hold this share of the variance.", above=0, at_most=1
    )
    components: int | None = setting(None, "Keep this many instead. One direction is always left for SPE.", at_least=1)
    statistics: tuple[Literal["T2", "SPE"], ...] = setting(("T2", "SPE"), "Which statistics count.")

    def check(self, _: object) -> None:
        if not self.statistics:
            raise ValueError("statistics is empty; give T2, SPE or both")

    def fit(self, data: Table, context: Context, /) -> FittedPca:
        rows, size = data.values.shape
        mean, covariance = mean_and_covariance(data.values)
        eigenvalues, vectors = np.linalg.eigh(covariance)
        if not eigenvalues[-1] > 0:
            raise FitError("pca got only constant columns; train on a longer period")
        eigenvalues, vectors = np.maximum(eigenvalues[::-1], NOISE_FLOOR * eigenvalues.mean()), vectors[:, ::-1]
        shares = eigenvalues / eigenvalues.sum()
        wanted = self.components or int(np.searchsorted(np.cumsum(shares), self.variance)) + 1
        kept = max(min(wanted, size - 1, rows - 2), 1)
        if self.components is not None and kept < self.components:
            context.note(f"pca kept {kept} components, not {wanted}: there are {size} columns and {rows:,} rows.")
        limits = {"T2": t2_limit(kept, rows, context.false_alarms)}
        if kept < size:  # A lone column has no residual, so T2 must stand in for it.
            limits["SPE"] = spe_limit(eigenvalues[kept:], context.false_alarms)
            limits = {name: limits[name] for name in self.statistics}
        centred = bool(np.all(mean**2 <= 1e-20 * eigenvalues.mean()))
        loadings = np.ascontiguousarray(vectors[:, :kept])
        return FittedPca(None if centred else mean, loadings, eigenvalues[:kept], limits, shares)


@attrs.frozen(eq=False)
class FittedPca:
    mean: Floats | None
    """None after ``standardize``, which saves a pass over the rows."""
    loadings: Floats
    variances: Floats
    limits: dict[str, float]
    shares: Floats

    @cached_property
    def _sums(self) -> Floats:
        return np.array([1 / self.variances, np.ones(len(self.variances))])

    def score(self, table: Table, /) -> Score:
        """With ``t = P' x``: ``T2 = sum(t^2 / variance)`` and ``SPE = |x|^2 - |t|^2``."""
        x = table.values if self.mean is None else scaled(table.values, self.mean)
        t = project(x, self.loadings)
        t *= t
        sums = self._sums @ t.T
        values = {"T2": sums[0], "SPE": np.maximum(squared_norms(x) - sums[1], 0.0)}
        return Score.worst({name: Score(values[name], limit) for name, limit in self.limits.items()})

    def quadratic(self) -> Quadratic:
        """Yue and Qin's combined index, ``T2 / limit + SPE / limit``."""
        p, size = self.loadings, len(self.loadings)
        forms = {"T2": p / self.variances @ p.T, "SPE": np.eye(size) - p @ p.T}
        matrix = np.sum([forms[name] / limit for name, limit in self.limits.items()], axis=0)
        return Quadratic(matrix, np.zeros(size) if self.mean is None else self.mean)

    def figures(self) -> list[Figure]:
        kept, total = len(self.variances), 100 * np.cumsum(self.shares)
        counts = np.arange(1, len(total) + 1)
        traces = [
            {"type": "bar", "x": counts[:kept], "y": total[:kept], "name": "kept (T2)"},
            {
                "type": "bar",
                "x": counts[kept:],
                "y": total[kept:],
                "name": "left to SPE",
                "marker": {"color": "#b8c0cc"},
            },
        ]
        layout = {"xaxis": {"title": {"text": "components"}}, "yaxis": {"title": {"text": "variance held, %"}}}
        caption = f"{kept} of {len(total)} components hold {total[kept - 1]:.0f}% of the variance."
        return [Figure("Principal components", traces, layout, caption)]
