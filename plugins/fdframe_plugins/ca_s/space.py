"""The coordinates in which a mixture is fitted: free of units, of rounding, and of too many columns."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.moments import mean_and_spread, squared_norms
from fdframe.plugin import Floats, Table

MOST_AXES = 40
"""Wider tables are clustered on this many principal components."""
FARTHEST = 1e6
FEW_LEVELS = 12


@attrs.frozen(eq=False)
class Space:
    centre: Floats
    gain: Floats
    axes: Floats | None
    """Columns x principal components, for a wide table."""

    @classmethod
    def fit(cls, values: Floats) -> Space:
        """Scales by the middle nine tenths, so that a wild value does not flatten its column."""
        low, centre, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
        spread = mean_and_spread(values)[1]
        space = cls(centre, 1 / np.where(high - low > 1e-9 * spread, (high - low) / 3.3, spread), None)
        if values.shape[1] <= MOST_AXES:
            return space
        z = np.clip(space.place(values)[0], -100, 100)
        return attrs.evolve(space, axes=np.linalg.eigh(z.T @ z)[1][:, -MOST_AXES:].copy())

    def place(self, values: Floats) -> tuple[Floats, Floats]:
        """The rows' coordinates, and each row's squared distance from the space."""
        z = values - self.centre
        z *= self.gain
        np.clip(z, -FARTHEST, FARTHEST, out=z)
        if self.axes is None:
            return z, np.zeros(len(z))
        within = z @ self.axes
        return within, np.maximum(squared_norms(z) - squared_norms(within), 0)


def resolutions(data: Table, some: Floats) -> Floats:
    """The step to which each column is rounded, judged on ``some`` of its rows.

    Left as it is, each level of a coarse sensor would be a perfect cluster. A column that rests on a few levels
    is a set point or a switch, whose levels are modes, and it gets 0. So does a table of a few repeated rows.
    """
    steps = np.zeros(len(data.tags))
    if len(np.unique(some @ np.sqrt(np.arange(2, len(steps) + 2)))) <= FEW_LEVELS:
        return steps
    head = data.values[:20_000]
    restless = (head[1:] != head[:-1]).mean(axis=0) > 0.1
    for j, column in enumerate(some.T):
        gaps = np.diff(np.unique(column))
        if len(gaps) >= FEW_LEVELS or (restless[j] and len(gaps)):
            steps[j] = np.quantile(gaps, 0.5, method="lower")
    return steps
