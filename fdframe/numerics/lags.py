"""Rows beside their predecessors, never across a seam."""

from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.contract.table import Bools, Floats, Table
from fdframe.numerics.relations import Relations

MOST_COLUMNS = 10_000


def no_past(lags: int, tags: int) -> Floats:
    """The past before the first row."""
    return np.full((lags, tags), np.nan)


def lagged(values: Floats, starts: Bools, past: Floats) -> tuple[Floats, Floats]:
    """``[x(t), x(t-1), ..., x(t-d)]``, with NaN for what lies before a seam; and the next chunk's past.

    ``past`` holds the d rows before ``values``, oldest first.
    """
    (length, tags), lags = values.shape, len(past)
    rows = np.vstack([past, values])
    out = np.empty((length, (lags + 1) * tags))
    age = np.arange(length) - np.maximum.accumulate(np.where(starts, np.arange(length), -lags))
    for lag in range(lags + 1):
        part = out[:, lag * tags : (lag + 1) * tags]
        part[:] = rows[lags - lag : lags - lag + length]
        part[age < lag] = np.nan
    past = rows[length:].copy()
    if length:
        past[: max(lags - 1 - age[-1], 0)] = np.nan
    return out, past


def whole_windows(table: Table, lags: int) -> Floats:
    """The lagged rows of a table that have all their predecessors."""
    values, _ = lagged(table.values, table.starts, no_past(lags, len(table.tags)))
    return values[~np.isnan(values[:, -1])]


@attrs.frozen(eq=False)
class Window:
    """Lags a stream, and refills its missing cells from the whole window.

    The core fills a missing cell from its own row alone. That breaks the relations in time, and a detector
    that watches those would raise false alarms for as long as the tag is away.
    """

    lags: int
    relations: Relations
    """Among the lagged columns."""

    def start(self) -> tuple[Floats, Floats]:
        """The last rows, and 1 in each of their cells that was filled."""
        past = no_past(self.lags, len(self.relations.mean) // (self.lags + 1))
        return past, np.zeros_like(past)

    def advance(self, table: Table, state: tuple[Floats, Floats]) -> tuple[Floats, tuple[Floats, Floats]]:
        """A new array, as ``lagged`` gives it, and the next state."""
        values, past = lagged(table.values, table.starts, state[0])
        if table.filled is None and not (state[1] == 1).any():
            return values, (past, np.zeros_like(past))
        filled = np.zeros(table.values.shape) if table.filled is None else table.filled.astype(float)
        filled, past_filled = lagged(filled, table.starts, state[1])
        return self.relations.fill(values, (filled == 1) & ~np.isnan(values[:, -1:])), (past, past_filled)


def lagged_names(tags: Sequence[str], lags: int) -> tuple[str, ...]:
    """The names of ``lagged``'s columns. The present rows keep theirs."""
    return tuple(f"{tag}[t-{lag}]" if lag else tag for lag in range(lags + 1) for tag in tags)
