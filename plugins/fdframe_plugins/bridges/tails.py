"""ECOD and COPOD, made to score each row on its own.

PyOD ranks a batch together with the training rows, so a long fault becomes part of "normal" and hides itself.
Here each row gets what PyOD gives when that row is the whole batch, from the sorted training columns alone.
"""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.plugin import Context, Floats, Score, Table
from fdframe_plugins.bridges.steps import floor_and_limit


@attrs.frozen
class Ecod:
    """PyOD's ECOD, row by row: how far out in its column's tail each value lies."""

    def fit(self, data: Table, context: Context, /) -> FittedTails:
        return FittedTails.of(data.values, False, context.false_alarms)


@attrs.frozen
class Copod:
    """PyOD's COPOD, row by row: as ECOD, with more weight on the tail that a column leans to."""

    def fit(self, data: Table, context: Context, /) -> FittedTails:
        return FittedTails.of(data.values, True, context.false_alarms)


@attrs.frozen(eq=False)
class FittedTails:
    ordered: Floats
    """Columns x rows, each sorted."""
    moments: Floats
    """Each column's mean, and the sums of the squares and cubes about it."""
    averages_tails: bool
    limit: float
    holds_plant_data = True

    @classmethod
    def of(cls, values: Floats, averages_tails: bool, rate: float) -> FittedTails:
        centred = values - values.mean(axis=0)
        moments = np.array([values.mean(axis=0), (centred**2).sum(axis=0), (centred**3).sum(axis=0)])
        fitted = cls(np.ascontiguousarray(np.sort(values, axis=0).T), moments, averages_tails, 1.0)
        return attrs.evolve(fitted, limit=max(floor_and_limit(fitted.score(Table.of(values)).value, rate)[1], 1e-9))

    def score(self, table: Table, /) -> Score:
        """The sum over columns of ``-log`` of a tail's share of the n training rows and this one."""
        n, total = self.ordered.shape[1], np.zeros(len(table))
        for x, column, (mean, squares, cubes) in zip(table.values.T, self.ordered, self.moments.T, strict=True):
            left = np.log((n + 1) / (np.searchsorted(column, x, "right") + 1))
            right = np.log((n + 1) / (n - np.searchsorted(column, x, "left") + 1))
            step = (x - mean) / (n + 1)
            lean = np.sign(cubes + step**3 * (n + 1) * n * (n - 1) - 3 * step * squares)
            leaning = left * (lean <= 0) + right * (lean >= 0)
            total += np.maximum(leaning, (left + right) / 2 if self.averages_tails else np.maximum(left, right))
        return Score(total, self.limit)
