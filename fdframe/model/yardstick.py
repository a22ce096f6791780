"""What windows of normal rows look like, so that a faulty window can be measured against them.

Averaging rows shrinks quick noise and leaves slow wander, so a window's mean needs a metric of its own.
Slow features give one for any length: they are the directions that are uncorrelated both in level and in
their change from row to row, and each needs only one variance for each length.
"""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.contract.table import Floats, Table
from fdframe.numerics.moments import ridge, squared_norms
from fdframe.numerics.relations import Relations

WIDTHS = (1, 2, 4, 8, 16, 32, 64)
"""Longer windows are measured as the longest of these, since a model's own error does not average out."""
SAMPLE_ROWS, STRETCH = 3072, 256
"""A long table is sampled in evenly spaced stretches, down to so many rows, or eight for each tag."""
FOLDS = 5
DOUBT = 0.02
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
        from scipy.special import chdtri

        data = sampled(data)
        z = np.ascontiguousarray(relations.standardize(data.values))
        changes = np.diff(z, axis=0, prepend=z[:1]) * ~data.starts[:, None]
        widths = [width for width in WIDTHS if 16 * width <= len(z)]
        total, scatter, rough = z.sum(axis=0), z.T @ z, changes.T @ changes
        floor, chance = ridge(*z.shape), DOUBT / len(total)
        shifts, swings = [], []
        for fold in np.array_split(np.arange(len(z)), FOLDS):
            held, rest = slice(fold[0], fold[-1] + 1), len(z) - len(fold)
            centre = (total - z[held].sum(axis=0)) / rest
            covariance = (scatter - z[held].T @ z[held]) / rest - np.outer(centre, centre)
            precision = np.linalg.inv(covariance + floor * np.eye(len(total)))
            basis, _ = _slow_features(precision, (rough - changes[held].T @ changes[held]) / rest, floor)
            features = z @ basis - centre @ basis
            variances = _variances(np.delete(features, held, axis=0), basis, floor, len(widths))
            shifts.append(_shift_gains(features[held], basis, variances))
            swings.append(_swing_gains(features[held] @ basis.T / np.sqrt(np.diag(precision)), len(widths)))
        basis, roughness = _slow_features(relations.precision, rough / len(z), floor)
        # Where held-out windows are too few to show their tail, the Gaussian one stands in.
        least = [max(chdtri(max(w - 1, 1), chance) / max(w - 1, 1), LEAST_SWING) for w in widths]
        return cls(
            basis,
            roughness,
            _variances(z @ basis, basis, floor, len(widths)),
            np.array([_thresholds(np.vstack(gains), float(chdtri(1, chance))) for gains in zip(*shifts, strict=True)]),
            np.array([_thresholds(np.vstack(gains), low) for low, *gains in zip(least, *swings, strict=True)]),
        )

    def for_mean(self, rows: int) -> tuple[Floats, Floats]:
        """The inverse covariance of the mean of so many standardised rows, and each tag's threshold under it."""
        return self.basis / _at(self.variances, rows) @ self.basis.T, _at(self.shifts, rows)

    def for_spread(self, rows: int) -> Floats:
        """Each tag's threshold for the spread of so many rows about their mean, under the relations' precision."""
        return _at(self.swings, rows)


def sampled(data: Table) -> Table:
    most = max(SAMPLE_ROWS, 8 * len(data.tags))
    return data.take(np.arange(len(data)) // STRETCH % -(-len(data) // most) == 0) if len(data) > most else data


def _slow_features(precision: Floats, rough: Floats, floor: float) -> tuple[Floats, Floats]:
    """The basis that whitens the levels and makes ``rough``, the changes' covariance, diagonal; and its roots."""
    root = np.linalg.cholesky((precision + precision.T) / 2)
    squares, turn = np.linalg.eigh(root.T @ (rough + 2 * floor * np.eye(len(rough))) @ root)
    return root @ turn, np.sqrt(np.maximum(squares, 1e-12))


def _means(values: Floats, count: int) -> list[Floats]:
    """The means of windows of the first ``count`` widths. The longer ones overlap by half."""
    means = [values]
    for width in WIDTHS[1:count]:
        halves, values = values, (values[:-1:2] + values[1::2]) / 2
        means.append(values if width < 8 else (halves[:-1] + halves[1:]) / 2)
    return means


def _variances(features: Floats, basis: Floats, floor: float, count: int) -> Floats:
    # What the ridge stands for has not been seen, so it is not expected to average out.
    unseen = floor * (basis**2).sum(axis=0)
    found = [squared_norms(means.T) / len(means) + unseen for means in _means(features, count)[1:]]
    return np.asarray(np.maximum([np.ones(len(basis)), *found], 0.25 / np.array(WIDTHS[:count])[:, None]))


def _shift_gains(features: Floats, basis: Floats, variances: Floats) -> list[Floats]:
    """For each width, windows x tags: how much of a window's mean each tag alone explains."""
    weights = [basis / variance for variance in variances]
    means = _means(features, len(variances))
    return [(mean @ one.T) ** 2 / (one * basis).sum(axis=1) for mean, one in zip(means, weights, strict=True)]


def _swing_gains(pulls: Floats, count: int) -> list[Floats]:
    """The same for a window's spread about its mean."""
    moments = zip(WIDTHS, _means(pulls, count), _means(pulls**2, count), strict=False)
    return [(square - mean**2) * width / max(width - 1, 1) for width, mean, square in moments]


def _thresholds(gains: Floats, least: float) -> Floats:
    """From windows x tags: each tag's usual gain, times what the largest of all tags seldom passes."""
    usual = np.maximum(gains.mean(axis=0), 1.0)
    return np.asarray(usual * max(float(np.quantile((gains / usual).max(axis=1), 1 - DOUBT)), least))


def _at(by_width: Floats, rows: int) -> Floats:
    """A row of a table by width, interpolated on logarithmic scales."""
    place = min(float(np.log2(rows)), len(by_width) - 1)
    below, share = int(place), place % 1
    return np.asarray(by_width[below] ** (1 - share) * by_width[min(below + 1, len(by_width) - 1)] ** share)
