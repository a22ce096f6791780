"""Duplicate tags. Each group is modelled once, as its mean, and its members are checked against each other."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.contract.table import Floats, Ints
from fdframe.numerics.moments import mean_and_spread

SAME = 1e-6
"""Tags that never differ by more than this many deviations, after a change of units, are twins."""
APART = 0.1
"""Twins that differ by more than this many deviations are an exceedance."""


@attrs.frozen(eq=False)
class Twins:
    columns: Ints
    offsets: Floats
    scales: Floats
    """``(value - offset) / scale`` is the same for all members, and has a deviation of 1."""

    def standardize(self, values: Floats) -> Floats:
        return (values[:, self.columns] - self.offsets) / self.scales

    def merge(self, values: Floats) -> tuple[Floats, Floats]:
        """The members' mean in the first one's units, and their disagreement as a score."""
        z = self.standardize(values)
        present = (~np.isnan(z)).sum(axis=1)
        mean = np.where(present, np.nansum(z, axis=1) / np.maximum(present, 1), np.nan)
        gap = np.nan_to_num(np.fmax.reduce(z, axis=1) - np.fmin.reduce(z, axis=1))
        return self.offsets[0] + self.scales[0] * mean, (gap / APART) ** 2


def find_twins(values: Floats) -> tuple[Twins, ...]:
    """The groups among columns that all vary. Twins may differ in units, and in which cells are missing."""
    sample = values[:: max(len(values) // 500, 1)]
    present = ~np.isnan(sample)
    seen = present.astype(float)
    z = np.where(present, sample - np.fmax.reduce(sample, axis=0), 0.0)
    # The correlation of each pair over the rows that both have, as a first sieve.
    count, sums = np.maximum(seen.T @ seen, 1), z.T @ seen
    squares = (z * z).T @ seen - sums**2 / count
    close = (z.T @ z - sums * sums.T / count) ** 2 >= (1 - 1e-6) * squares * squares.T
    groups, taken = [], np.zeros(values.shape[1], bool)
    for first in np.flatnonzero(np.triu(close, 1).any(axis=1)):
        if taken[first]:
            continue
        column = values[:, first]
        (mean,), (spread,) = mean_and_spread(column[~np.isnan(column), None])
        members = [(first, mean, spread)]
        for other in first + 1 + np.flatnonzero(close[first, first + 1 :] & ~taken[first + 1 :]):
            if (line := _line((column - mean) / spread, values[:, other])) is not None:
                members.append((other, *line))
                taken[other] = True
        if len(members) > 1:
            groups.append(Twins(*map(np.array, zip(*members, strict=True))))
    return tuple(groups)


def _line(z: Floats, y: Floats) -> tuple[float, float] | None:
    """The offset and scale with which ``y`` is ``z`` on every row that has both, if there are such."""
    both = ~np.isnan(z + y)
    z, y = z[both], y[both]
    if len(z) < len(both) // 4 or z.var() < 0.01:
        return None
    scale = float((z - z.mean()) @ (y - y.mean()) / len(z) / z.var())
    offset = float(y.mean() - scale * z.mean())
    return (offset, scale) if np.abs(y - offset - scale * z).max() < SAME * abs(scale) else None
