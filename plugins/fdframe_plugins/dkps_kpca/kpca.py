"""Kernel principal component analysis with T2 and the squared prediction error."""

from __future__ import annotations

from typing import Literal

import attrs
import numpy as np

from fdframe.numerics.kernels import Kernel, spread_sample, usual_width
from fdframe.numerics.limits import chi2_limit, t2_limit
from fdframe.numerics.moments import squared_norms
from fdframe.plugin import Context, Figure, FitError, Floats, Score, Table, counted, setting
from fdframe_plugins.dkps_kpca.spectrum import all_pairs, count_for, leading_pairs

LIMIT_ROWS = 10_000
"""With landmarks, the limit of SPE is set on at most so many rows."""
PIECE_ROWS = 2048
LEAST_VARIANCE = 1e-9
"""A smaller total variance in feature space is lost in the rounding of kernel values that are all near 1."""
NOISE_FLOOR = 1e-6
"""The least limit of SPE, as a share of the total variance: rows that fit exactly must still get one."""
NARROW_MEAN, NARROW_RANK = 0.05, 0.2
"""A kernel is too narrow if its mean is under the first, and its effective rank over that share of the rows."""


@attrs.frozen
class Kpca:
    """PCA in a Gaussian kernel's feature space: watches the spread within it (T2) and the distance from it (SPE)."""

    width: float | None = setting(
        None,
        "The kernel is exp(-|a - b|^2 / width). By default 10 x the columns' total variance.",
        at_least=1e-100,
        at_most=1e100,
    )
    variance: float = setting(0.85, "Keep the fewest components that hold this share of it.", above=0, at_most=1)
    components: int | None = setting(None, "Keep this many instead.", at_least=1)
    spe: Literal["full", "span"] = setting(
        "full", "The whole residual, or as in the paper only its part in the training rows' span, which can go blind."
    )
    confidence: float | None = setting(
        None, "Of each statistic's own limit. By default, 1 less the false alarm rate.", at_least=0.5, below=1
    )
    unbounded: bool = setting(False, "Let SPE go on growing beyond the kernel's reach, where it would level off.")
    landmarks: int = setting(2000, "The most training rows to build the components from.", at_least=10, at_most=10_000)

    def fit(self, data: Table, context: Context, /) -> FittedKpca:
        rows = data.values[spread_sample(len(data), self.landmarks, context.seed)]
        size, usual = len(rows), usual_width(rows)
        fix = f"leave width out, or set it near {usual:.3g}"
        kernel = Kernel.around(rows, self.width or usual)
        matrix = kernel.matrix(rows)
        means = matrix.mean(axis=0)
        matrix -= means
        matrix -= (means - means.mean())[:, None]
        total = float(np.trace(matrix))
        if total < LEAST_VARIANCE * size:
            raise FitError(f"the kernel of kpca is so wide that all rows look the same; {fix}")
        # A search must be able to measure a bad setting, so only the final fit refuses one.
        if not context.is_trial and means.mean() < NARROW_MEAN and total**2 > NARROW_RANK * size * np.sum(matrix**2):
            raise FitError(f"the kernel of kpca is so narrow that a new normal row looks like any fault; {fix}")

        eigenvalues, vectors = (
            all_pairs(matrix) if self.spe == "span" else leading_pairs(matrix, self.variance, self.components)
        )
        kept = max(min(self.components or count_for(eigenvalues, self.variance * total), len(eigenvalues), size - 2), 1)
        if self.components is not None and kept < self.components:
            context.note(f"kpca kept {counted(kept, 'component')}, not {self.components}: the rows give no more.")
        residuals = np.maximum(np.diag(matrix) - vectors[:, :kept] ** 2 @ eigenvalues[:kept], 0)
        used = len(eigenvalues) if self.spe == "span" else kept
        weights = vectors[:, :used] / np.sqrt(eigenvalues[:used])
        weights -= weights.mean(axis=0)  # Centres the kernel values of a new row, at no cost.
        weights = np.ascontiguousarray(np.column_stack([weights, np.full(size, 1 / size)]))
        projection = Projection(kernel, weights, means @ weights, eigenvalues[:kept] / size, self.spe == "full")

        if size < len(data):
            context.note(f"kpca built its components from {size:,} landmark rows, spread over the training period.")
            residuals = projection.statistics(data.values[spread_sample(len(data), LIMIT_ROWS, context.seed + 1)])[1]
        rate = context.false_alarms if self.confidence is None else 1 - self.confidence
        spe_limit = max(chi2_limit(residuals.mean(), residuals.var(ddof=1), rate), NOISE_FLOOR * total / size)
        # The paper's limit of T2 is that for a training row, a (n - 1) / (n - a) F.
        limits = {"T2": t2_limit(kept, size, rate) * size / (size + 1), "SPE": spe_limit}
        return FittedKpca(projection, limits, self.unbounded, eigenvalues[:kept] / total)


@attrs.frozen(eq=False)
class Projection:
    """``k(x) @ weights - offsets`` gives a row's components, and last ``mean(k(x)) - mean(K)``."""

    landmarks: Kernel
    weights: Floats
    offsets: Floats
    variances: Floats
    """Of the components that T2 watches. Any others make up the SPE within the span."""
    full: bool

    holds_plant_data = True

    def statistics(self, rows: Floats) -> tuple[Floats, Floats]:
        """``T2 = sum(t^2 / variance)``, and the full ``SPE = 1 - 2 mean(k(x)) + mean(K) - |t|^2``."""
        t2, spe, kept = np.empty(len(rows)), np.empty(len(rows)), len(self.variances)
        for start in range(0, len(rows), PIECE_ROWS):
            some = slice(start, start + PIECE_ROWS)
            t = self.landmarks.times(rows[some], self.weights) - self.offsets
            t2[some] = t[:, :kept] ** 2 @ (1 / self.variances)
            if self.full:
                spe[some] = np.maximum(1 - 2 * t[:, -1] - self.offsets[-1] - squared_norms(t[:, :kept]), 0)
            else:
                spe[some] = squared_norms(t[:, kept:-1])
        return t2, spe


@attrs.frozen(eq=False)
class FittedKpca:
    projection: Projection
    limits: dict[str, float]
    unbounded: bool
    shares: Floats

    def score(self, table: Table, /) -> Score:
        t2, spe = self.projection.statistics(table.values)
        if self.unbounded:
            spe += self.projection.landmarks.overshoot(table.values)
        return Score.worst({"T2": Score(t2, self.limits["T2"]), "SPE": Score(spe, self.limits["SPE"])})

    def figures(self) -> list[Figure]:
        held, landmarks = 100 * np.cumsum(self.shares), self.projection.landmarks
        traces = [{"type": "bar", "x": np.arange(1, len(held) + 1), "y": held, "name": "kept (T2)"}]
        layout = {
            "xaxis": {"title": {"text": "components"}},
            "yaxis": {"title": {"text": "variance held, %"}, "range": [0, 100]},
        }
        caption = (
            f"With a kernel width of {landmarks.scale**-2:.4g} on {len(landmarks):,} rows, {held[-1]:.0f}% of the "
            f"variance lies in {counted(len(held), 'component')}. SPE watches the rest."
        )
        return [Figure("Kernel principal components", traces, layout, caption)]
