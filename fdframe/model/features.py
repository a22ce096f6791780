"""Feature steps in a row. Each sees only the rows that the one before could tell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from fdframe.contract.protocols import Context, Feature
from fdframe.contract.table import Bools, Ints, Table, has_nan
from fdframe.errors import FitError
from fdframe.model import steps
from fdframe.numerics.moments import varying

FEWEST_ROWS = 10


def keep_rows(table: Table, keep: Bools | None, after_gap: bool) -> tuple[Table, bool]:
    """The rows to ``keep`` (None for all) of a chunk, with a seam wherever the row before was left out.

    ``after_gap`` carries that from one chunk to the next.
    """
    if after_gap and len(table):
        table = attrs.evolve(table, starts=np.r_[True, table.starts[1:]])
    if keep is None:
        return table, after_gap and not len(table)
    return _kept(table, keep), not keep[-1]


def _kept(table: Table, keep: Bools) -> Table:
    """Lagging one unbroken run loses only its first rows, and the rest need not be copied for that."""
    first = int(keep.argmax())
    return table.take(slice(first, None) if keep[first:].all() else keep)


def _known(table: Table) -> Bools | None:
    """The rows that hold no NaN, or None if that is all of them."""
    return np.asarray(~np.isnan(table.values).any(axis=1)) if has_nan(table.values) else None


@attrs.frozen(eq=False)
class Features:
    tags: tuple[str, ...]
    """The tags that varied in training. In a fold or a mode these may be fewer than the model's."""
    fitted: tuple[Any, ...]

    @classmethod
    def fit(cls, features: Sequence[Feature], data: Table, context: Context) -> tuple[Features, Table, Ints, bool]:
        """Also gives the output for ``data``, which of its rows that is, and whether all of it is held out."""
        tags = tuple(tag for tag, varies in zip(data.tags, varying(data.values), strict=True) if varies)
        if not tags:
            raise FitError(f"no tag varies in these {len(data):,} rows; train on a longer period")
        table, rows, fitted, all_held_out = data.select(tags), np.arange(len(data)), [], True
        for feature in features:
            step, held_out = steps.fit_step(feature, table, context)
            fitted.append(step)
            all_held_out &= held_out is not None
            table = steps.run(step, table) if held_out is None else held_out
            if (known := _known(table)) is not None:
                table, rows = _kept(table, known), rows[known]
            if len(table) < FEWEST_ROWS:
                raise FitError(
                    f"the feature {context.registry.name_of(feature)} leaves {len(table)} of {len(data):,} rows "
                    "to fit on; give longer unbroken runs, or use fewer lags"
                )
        return cls(tags, tuple(fitted)), table, rows, all_held_out

    def start(self) -> tuple[tuple[Any, bool], ...]:
        return tuple((steps.start(step), False) for step in self.fitted)

    def advance(self, table: Table, state: Any) -> tuple[Table, Ints | None, Any]:
        """The features of the rows that can be told, which rows those are (None for all), and the new state."""
        table, rows, after = table.select(self.tags), None, []
        for step, (past, after_gap) in zip(self.fitted, state, strict=True):
            if len(table):
                table, past = steps.advance(step, table, past)
                known = _known(table)
                table, after_gap = keep_rows(table, known, after_gap)
                if known is not None:
                    rows = np.flatnonzero(known) if rows is None else rows[known]
            after.append((past, after_gap))
        return table, rows, tuple(after)
