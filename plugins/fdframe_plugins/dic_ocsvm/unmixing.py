"""Whitening and independent component analysis, on plain arrays."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from fdframe.numerics.moments import mean_and_spread, varying
from fdframe.plugin import Floats

EXACT = 1e-10
"""A direction with less than this share of the largest variance is an exact relation among the columns."""
EXACT_VARIANCE = 1e-6
"""The variance granted to an exact relation, so that breaking it shows and rounding does not."""
BLOCK_ROWS = 4096
TOLERANCE = 1e-4
DAMPING = 0.5


@attrs.frozen(eq=False)
class Whitening:
    """``(x - mean) / spread @ matrix`` has unit covariance in its first ``rank`` columns, and is 0 in the rest."""

    mean: Floats
    spread: Floats
    matrix: Floats
    rank: int

    @classmethod
    def fit(cls, values: Floats) -> Whitening:
        """From a QR factor of the rows. Their covariance would lose half the digits of the small variances."""
        mean, spread = mean_and_spread(values)
        spread = np.where(varying(values), spread, np.maximum(np.abs(mean), 1))
        factor: Any = np.empty((0, len(mean)))
        block = max(BLOCK_ROWS, 4 * len(mean))
        for start in range(0, len(values), block):
            factor = np.linalg.qr(np.vstack([factor, (values[start : start + block] - mean) / spread]), mode="r")
        _, singular, axes = np.linalg.svd(factor)
        variances = np.pad(singular**2 / (len(values) - 1), (0, len(mean) - len(singular)))
        real = variances > EXACT * variances[0]
        return cls(mean, spread, axes.T / np.sqrt(np.where(real, variances, EXACT_VARIANCE)), int(real.sum()))

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.spread @ self.matrix


def independent_rotation(white: Floats, iterations: int, seed: int) -> tuple[Floats, bool]:
    """The rotation ``W`` that makes ``white @ W`` least Gaussian, and whether it settled.

    This is Hyvärinen and Oja's symmetric FastICA with ``g = tanh``: ``w <- E[z g(w'z)] - E[g'(w'z)] w``. Among
    nearly Gaussian directions that step is all sampling noise, and the result hangs on the last bit of the
    input. So each step keeps a part of the old ``w`` as large as that noise, which moves no fixed point.
    """
    rows, size = white.shape
    # Whitening leaves each column's sign to chance. The start must not hang on that, so it is undone.
    signs = np.where(white[np.abs(white).argmax(axis=0), np.arange(size)] < 0, -1.0, 1.0)
    rotation = signs[:, None] * np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))[0]
    damping = DAMPING * np.sqrt(size / rows)
    for _ in range(iterations):
        sources = white @ rotation
        g = np.tanh(sources)
        step = sources.T @ g / rows
        step[np.diag_indices(size)] -= 1 - np.einsum("ij,ij->j", g, g) / rows
        step *= np.where(np.diag(step) < 0, -1.0, 1.0)
        step[np.diag_indices(size)] += damping
        squares, axes = np.linalg.eigh(step.T @ step)
        turn = step @ (axes / np.sqrt(squares)) @ axes.T
        rotation = rotation @ turn
        if 1 - np.diag(turn).min() < TOLERANCE:
            return rotation, True
    return rotation, False
