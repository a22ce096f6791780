"""Reconstruction-based contribution (Alcala and Qin), for several tags at once."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics import sparse
from fdframe.numerics.sparse import Thresholds
from fdframe.plugin import Context, Diagnosis, FitError, FittedPipeline, Floats, Table


@attrs.frozen
class Rbc:
    """Blames the fewest tags whose correction undoes the detector's own statistic, which must be quadratic."""

    def fit(self, data: Table, model: FittedPipeline, context: Context, /) -> FittedRbc:
        form = model.quadratic()
        if form is None:
            raise FitError(
                "rbc needs linear features and a detector with a quadratic statistic, such as pca; "
                "remove it from isolation, and the core will find the blame"
            )
        matrix = form.matrix * np.outer(model.spread, model.spread)
        normal = (data.select(model.tags).values[-10_000:] - form.centre) / model.spread
        contributions = (normal @ matrix) ** 2 / np.maximum(np.diag(matrix), 1e-300)
        # The training rows fit the model better than new ones will, by about the calibration's factor.
        return FittedRbc(matrix, form.centre, Thresholds.fit(contributions * max(model.factor, 1.0)))


@attrs.frozen(eq=False)
class FittedRbc:
    matrix: Floats
    """The statistic's matrix, for tags in units of their deviation."""
    centre: Floats
    thresholds: Thresholds

    def isolate(self, rows: Table, model: FittedPipeline, /) -> Diagnosis:
        rows = rows.select(model.tags)
        x = (rows.values - self.centre) / model.spread
        pulls = x @ self.matrix
        statistic = float(np.sum(x * pulls)) / len(rows)
        matrix, pulls = sparse.without_filled(self.matrix, pulls, rows)
        thresholds = self.thresholds.over(len(rows))
        chosen = sparse.smallest_set(matrix, pulls, thresholds)
        # Several cheap tags can profit by standing in for another's normal noise. Keep no more than the limit needs.
        while len(chosen) > 1:
            own = sparse.gains(matrix, pulls, chosen)[np.arange(len(chosen)) + 1, chosen]
            rest = [tag for tag in chosen if tag != chosen[own.argmin()]]
            if statistic - sparse.explained(matrix, pulls, rest) > 1:
                break
            chosen = rest
        return Diagnosis(sparse.blame(matrix, pulls, thresholds, chosen, rows, model.spread) if chosen else [])
