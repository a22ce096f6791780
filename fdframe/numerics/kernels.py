"""The Gaussian kernel ``k(a, b) = exp(-|a - b|^2 / width)``, and products with it that hold no large matrix."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.contract.table import Floats, Ints
from fdframe.errors import FitError
from fdframe.numerics.moments import squared_norms

TILE_ROWS, TILE_CENTRES = 192, 96
"""Kernel values are made and used a tile at a time, while they are still in the processor's cache."""
FAR = 1e90
"""Coordinates are clipped here, so that their squares stay finite."""
FAINT = -300.0
"""Exponents are clipped here: smaller kernel values change nothing, and are very slow to compute with."""
WIDTH_PER_VARIANCE = 10
REACH = 2.0
"""In lengths of ``sqrt(width)``. There the kernel is under 0.02."""


@attrs.frozen(eq=False)
class Kernel:
    """The kernel between any rows and some fixed ones, its centres."""

    origin: Floats
    """The centres' mean. Distances are worked out from here, so that a large offset costs no digits."""
    scale: float
    """``1 / sqrt(width)``."""
    terms: Floats
    """``[2 c, -1, -|c|^2]`` for each scaled centre: its product with ``[x, |x|^2, 1]`` is the exponent."""

    @classmethod
    def around(cls, centres: Floats, width: float) -> Kernel:
        origin, scale = centres.mean(axis=0), width**-0.5
        scaled = (centres - origin) * scale
        return cls(origin, scale, np.column_stack([2 * scaled, -np.ones(len(scaled)), -squared_norms(scaled)]))

    def __len__(self) -> int:
        return len(self.terms)

    def matrix(self, rows: Floats) -> Floats:
        """Rows x centres."""
        lifted, far = self._lift(rows)
        return _exp(lifted @ self.terms.T, far)

    def times(self, rows: Floats, weights: Floats) -> Floats:
        """``matrix(rows) @ weights``, without the matrix."""
        product = np.empty((len(rows), *weights.shape[1:]))
        height = max(min(len(rows), TILE_ROWS), 1)
        # Each tile's product is added to the total, which with many weights pays only for a deeper tile.
        depth = max(TILE_ROWS * TILE_CENTRES // height, 2 * weights[0].size)
        tiles = [(self.terms[at : at + depth], weights[at : at + depth].T) for at in range(0, len(self), depth)]
        for first in range(0, len(rows), height):
            lifted, far = self._lift(rows[first : first + height])
            columns, total = np.ascontiguousarray(lifted.T), np.zeros((*weights.shape[1:], len(lifted)))
            for terms, some in tiles:
                total += some @ _exp(terms @ columns, far)
            product[first : first + height] = total.T
        return product

    def overshoot(self, rows: Floats) -> Floats:
        """The squared distance, over ``width``, by which each row is out of reach of the ball that holds the centres.

        It is 0 wherever kernel values still tell rows apart. Added to a kernel score, it takes away the ceiling.
        """
        radius = np.sqrt(-self.terms[:, -1].min()) + REACH
        return np.asarray(np.maximum(np.sqrt(squared_norms(self._scaled(rows))) - radius, 0) ** 2)

    def _scaled(self, rows: Floats) -> Floats:
        return (np.clip(rows, -FAR, FAR) - self.origin) * self.scale

    def _lift(self, rows: Floats) -> tuple[Floats, bool]:
        """``[x, |x|^2, 1]`` for each scaled row, and whether an exponent may be under ``FAINT``."""
        lifted = np.ones((len(rows), self.terms.shape[1]))
        scaled = self._scaled(rows)
        lifted[:, :-2], lifted[:, -2] = scaled, squared_norms(scaled)
        return lifted, bool(lifted[:, -2].max(initial=0) - self.terms[:, -1].min() > -FAINT / 2)


def _exp(exponents: Floats, far: bool) -> Floats:
    if far:
        np.clip(exponents, FAINT, 0, out=exponents)
    return np.exp(exponents, out=exponents)


def usual_width(values: Floats) -> float:
    """Ten times the total variance: for standardised columns, ten times their number."""
    variance = float(values.var(axis=0, ddof=1).sum())
    if not variance > 0:
        raise FitError("a kernel method got only constant columns; train on a longer period")
    return WIDTH_PER_VARIANCE * variance


def spread_sample(rows: int, most: int, seed: int) -> Ints | slice:
    """All rows, or one drawn from each of ``most`` equal stretches: even in time, yet in step with no cycle."""
    if rows <= most:
        return slice(None)
    edges = np.arange(most + 1) * rows // most
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:])
