"""The one table type that flows through a pipeline."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def has_nan(values: Floats) -> bool:
    """Whether any value is NaN, in one pass that makes no temporary."""
    if values.ndim == 2 and not values.flags.forc:
        return math.isnan(np.einsum("ij,ij->", values, values))
    flat = values.ravel("K")
    return math.isnan(np.vdot(flat, flat))


@attrs.frozen(eq=False)
class Table:
    """Rows in time order, one column a tag. Steps read a table and never write into it."""

    values: Floats
    """Rows x tags."""
    tags: tuple[str, ...]
    starts: Bools
    """True at each seam: a row that does not follow the one before. Nothing may lag across it."""
    times: NDArray[Any]
    """``datetime64[ns]``, in UTC if there is a ``zone``; row numbers where the data has no times."""
    zone: tzinfo | None = None
    runs: Ints | None = None
    """In training, the number of the file or frame that each row came from."""
    filled: Bools | None = None
    """Rows x tags: cells that were missing and hold their expected value. None if there are none."""
    units: Mapping[str, str] = attrs.field(factory=dict)
    states: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """For a column of states, their names. Its values count from 0 into these."""
    blocks: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """Named groups of tags. If the last feature leaves any, each gets a detector of its own."""

    @classmethod
    def of(cls, values: Floats, tags: Sequence[str] | None = None, starts: Bools | None = None) -> Table:
        """A table without times, which is one run unless ``starts`` says otherwise."""
        rows = np.arange(len(values))
        names = tuple(map(str, range(values.shape[1])) if tags is None else tags)
        return cls(np.asarray(values, float), names, rows == 0 if starts is None else starts, rows)

    def __len__(self) -> int:
        return len(self.values)

    def with_values(self, values: Floats, tags: Sequence[str] | None = None) -> Table:
        """The same rows with other values. New ``tags`` drop all that described the old columns."""
        if tags is None:
            return Table(
                values, self.tags, self.starts, self.times, self.zone, self.runs, self.filled, {}, {}, self.blocks
            )
        return Table(values, tuple(tags), self.starts, self.times, self.zone, self.runs)

    def with_blocks(self, blocks: Mapping[str, tuple[str, ...]]) -> Table:
        return attrs.evolve(self, blocks=blocks)

    def positions(self, tags: Sequence[str]) -> list[int]:
        """The column of each of ``tags``."""
        column = {tag: j for j, tag in enumerate(self.tags)}
        return [column[tag] for tag in tags]

    def select(self, tags: tuple[str, ...]) -> Table:
        """Only these tags, in this order, and no blocks."""
        if tags == self.tags:
            return self.with_blocks({}) if self.blocks else self
        columns = self.positions(tags)
        filled = None if self.filled is None else self.filled[:, columns]
        return attrs.evolve(self, values=self.values[:, columns], tags=tags, filled=filled, blocks={})

    def take(self, rows: slice | Bools | Ints) -> Table:
        """Some of the rows. One whose predecessor is left out becomes a seam."""
        if isinstance(rows, slice):
            index = np.arange(*rows.indices(len(self)))
        else:
            index = np.flatnonzero(rows) if rows.dtype == bool else np.asarray(rows, np.int64)
        return attrs.evolve(
            self,
            values=self.values[rows],
            starts=self.starts[rows] | (np.diff(index, prepend=-1) != 1),
            times=self.times[rows],
            runs=None if self.runs is None else self.runs[rows],
            filled=None if self.filled is None else self.filled[rows],
        )

    def when(self, row: int) -> str:
        """A row's time as a message gives it."""
        at = moment(self.times[row], self.zone)
        return f"row {at}" if isinstance(at, int) else str(at)


def moment(time: Any, zone: tzinfo | None) -> Any:
    """One of ``Table.times`` as users know it: a pandas Timestamp, or a row number."""
    if not isinstance(time, np.datetime64):
        return int(time)
    import pandas as pd

    stamp = pd.Timestamp(time)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)
