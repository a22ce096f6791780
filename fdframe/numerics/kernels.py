"""The Gaussian kernel ``k(a, b) = exp(-|a - b|^2 / width)``, and products with it that hold no large matrix."""

from __future__ import annotations

from collections.abc import Iterator

import attrs
import numpy as np

from fdframe.contract.table import Floats, Ints
from fdframe.errors import FitError
from fdframe.numerics.moments import squared_norms

TILE_CELLS = 1 << 16
TILE_ROWS = 256
"""Kernel values are made and used a tile at a time, while they are still in the processor's cache."""
FAR = 1e100
"""Coordinates are clipped here, so that their squares stay finite."""
FAINT = -300.0
"""Exponents are clipped here: smaller kernel values change nothing, and are very slow to compute with."""
WIDTH_PER_VARIANCE = 10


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
        scaled = np.clip((centres - origin) * scale, -FAR, FAR)
        return cls(origin, scale, np.column_stack([2 * scaled, -np.ones(len(scaled)), -squared_norms(scaled)]))

    def __len__(self) -> int:
        return len(self.terms)

    def matrix(self, rows: Floats) -> Floats:
        """Rows x centres."""
        matrix = np.empty((len(rows), len(self)))
        for some, centres, tile in self._tiles(rows):
            matrix[some, centres] = tile
        return matrix

    def times(self, rows: Floats, weights: Floats) -> Floats:
        """``matrix(rows) @ weights``, without the matrix."""
        product = np.zeros((len(rows), *weights.shape[1:]))
        for some, centres, tile in self._tiles(rows):
            product[some] += tile @ weights[centres]
        return product

    def _tiles(self, rows: Floats) -> Iterator[tuple[slice, slice, Floats]]:
        height = max(min(len(rows), TILE_ROWS), 1)
        breadth = TILE_CELLS // height
        lifted, space = np.ones((height, self.terms.shape[1])), np.empty(height * min(breadth, len(self)))
        reach = np.sqrt(-self.terms[:, -1].min())
        for first in range(0, len(rows), height):
            some = slice(first, min(first + height, len(rows)))
            left = lifted[: some.stop - first]
            with np.errstate(over="ignore"):
                np.clip((rows[some] - self.origin) * self.scale, -FAR, FAR, out=left[:, :-2])
            left[:, -2] = squared_norms(left[:, :-2])
            may_be_faint = np.sqrt(left[:, -2].max()) + reach > np.sqrt(-FAINT)
            for start in range(0, len(self), breadth):
                right = self.terms[start : start + breadth]
                tile = np.matmul(left, right.T, out=space[: len(left) * len(right)].reshape(len(left), -1))
                if may_be_faint:
                    np.clip(tile, FAINT, 0, out=tile)
                yield some, slice(start, start + breadth), np.exp(tile, out=tile)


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
