"""Whitening, after which a kernel's distances are Mahalanobis distances."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.relations import Relations
from fdframe.plugin import Context, Floats, Table


@attrs.frozen
class Whiten:
    """Standardises and decorrelates the columns, so that a broken relation moves a row as far as a change of load."""

    def fit(self, data: Table, context: Context, /) -> FittedWhiten:
        """By the symmetric root of the precision, which keeps each column as near to its own tag as can be."""
        relations = Relations.fit(data.values)
        eigenvalues, axes = np.linalg.eigh(relations.precision)
        return FittedWhiten(relations.mean, axes * np.sqrt(eigenvalues) @ axes.T / relations.spread[:, None])


@attrs.frozen(eq=False)
class FittedWhiten:
    mean: Floats
    matrix: Floats

    def transform(self, table: Table, /) -> Table:
        # Giving the tags again drops `filled`: each column is now made from all the tags.
        return table.with_values((table.values - self.mean) @ self.matrix, table.tags).with_blocks(table.blocks)
