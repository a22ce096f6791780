"""What windows of normal rows look like, so that a faulty window can be measured against them.

Averaging rows shrinks quick noise and leaves slow wander, so a window's mean needs a metric of its own.
Slow features give one for any length: they are the directions that are uncorrelated both in level and in
their change from row to row, and each needs only one variance for each length.
"""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.contract.table import Bools, Floats, Table
from fdframe.numerics.moments import ridge
from fdframe.numerics.relations import Relations

WIDTHS = (1, 2, 4, 8, 16, 32, 64)
"""Longer windows are measured as the longest of these, since a model's own error does not average out."""
SAMPLE_ROWS, STRETCH = 8192, 512
FOLDS = 5
DOUBT = 0.01
"""The share of normal windows in which some tag may pass each of its thresholds."""
LEAST_SWING = 3.0
"""A tag's variance must grow at least so many times before it is blamed for that."""


@attrs.frozen(eq=False)
class Yardstick:
    basis: Floats
    """From standardised tags to slow features, each with a variance of 1."""
    roughness: Floats
    """The deviation of each feature's change from row to row."""
    variances: Floats
    """Widths x features: the variance of a window's mean."""
    shifts: Floats
    swings: Floats
    """Widths x tags: the gain that a tag must bring to explain a window's mean, and its spread about it."""

    @classmethod
    def fit(cls, data: Table, relations: Relations) -> Yardstick:
        if len(data) > SAMPLE_ROWS:
            data = data.take(np.arange(len(data)) // STRETCH % -(-len(data) // SAMPLE_ROWS) == 0)
        z = relations.standardize(data.values)
        widths = [width for width in WIDTHS if 16 * width <= len(z)]
        shifts: list[list[Floats]] = [[] for _ in widths]
        swings: list[list[Floats]] = [[] for _ in widths]
        for fold in np.array_split(np.arange(len(z)), FOLDS):
            rest = np.delete(z, fold, axis=0)
            centre = rest.mean(axis=0)
            rest -= centre
            precision = np.linalg.inv(rest.T @ rest / len(rest) + ridge(*rest.shape) * np.eye(len(centre)))
            basis, _, variances = _slow_features(rest, np.delete(data.starts, fold), precision, widths)
            features = (z[fold] - centre) @ basis
            pulls = features @ basis.T / np.sqrt(np.diag(precision))
            for place, width in enumerate(widths):
                weights = basis / variances[place]
                shifts[place].append((_means(features, width) @ weights.T) ** 2 / (weights * basis).sum(axis=1))
                spread = _means(pulls**2, width) - _means(pulls, width) ** 2
                swings[place].append(spread * width / max(width - 1, 1))
        from scipy.special import chdtri

        chance = DOUBT / z.shape[1]
        # Where held-out windows are too few to show their tail, the Gaussian one stands in.
        least_swings = [max(chdtri(max(w - 1, 1), chance) / max(w - 1, 1), LEAST_SWING) for w in widths]
        return cls(
            *_slow_features(z, data.starts, relations.precision, widths),
            np.array([_thresholds(np.vstack(gains), chdtri(1, chance)) for gains in shifts]),
            np.array([_thresholds(np.vstack(gains), least) for gains, least in zip(swings, least_swings, strict=True)]),
        )

    def for_mean(self, rows: int) -> tuple[Floats, Floats]:
        """The inverse covariance of the mean of so many standardised rows, and each tag's threshold under it."""
        return self.basis / _at(self.variances, rows) @ self.basis.T, _at(self.shifts, rows)

    def for_spread(self, rows: int) -> Floats:
        """Each tag's threshold for the spread of so many rows about their mean, under the relations' precision."""
        return _at(self.swings, rows)


def _slow_features(z: Floats, starts: Bools, precision: Floats, widths: list[int]) -> tuple[Floats, Floats, Floats]:
    root = np.linalg.cholesky((precision + precision.T) / 2)
    changes = np.diff(z, axis=0)[~starts[1:]]
    floor = ridge(*z.shape)
    rough = changes.T @ changes / max(len(changes), 1) + 2 * floor * np.eye(z.shape[1])
    squares, turn = np.linalg.eigh(root.T @ rough @ root)
    basis = root @ turn
    features = z @ basis
    # What the ridge stands for has not been seen, so it is not expected to average out.
    unseen = floor * (basis**2).sum(axis=0)
    variances = np.array([np.maximum((_means(features, w) ** 2).mean(axis=0) + unseen, 0.25 / w) for w in widths])
    variances[0] = 1
    return basis, np.sqrt(np.maximum(squares, 1e-12)), variances


def _means(values: Floats, width: int) -> Floats:
    """The means of windows that overlap by three quarters."""
    if width == 1:
        return values
    total = np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])
    stride = max(width // 4, 1)
    return (total[width::stride] - total[:-width:stride]) / width


def _thresholds(gains: Floats, least: float) -> Floats:
    """From windows x tags: each tag's usual gain, times what the largest of all tags seldom passes."""
    usual = np.maximum(gains.mean(axis=0), 1.0)
    return np.asarray(usual * max(float(np.quantile((gains / usual).max(axis=1), 1 - 2 * DOUBT)), least))


def _at(by_width: Floats, rows: int) -> Floats:
    """A row of a table by width, interpolated on logarithmic scales."""
    place = min(float(np.log2(rows)), len(by_width) - 1)
    below, share = int(place), place % 1
    return np.asarray(by_width[below] ** (1 - share) * by_width[min(below + 1, len(by_width) - 1)] ** share)
