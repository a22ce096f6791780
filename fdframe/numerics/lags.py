"""Rows beside their predecessors, never across a seam."""

from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.contract.table import Bools, Floats, Ints, Table
from fdframe.numerics.moments import chunks, mean_and_covariance, scaled
from fdframe.numerics.relations import Relations

MOST_COLUMNS = 10_000
FEW_DIGITS = 1e-4
"""A sum of squares that subtraction leaves at this share, as when a tag moves only at a run's end, is summed anew."""


def no_past(lags: int, tags: int) -> Floats:
    """The past before the first row."""
    return np.full((lags, tags), np.nan)


def lagged(values: Floats, starts: Bools, past: Floats) -> tuple[Floats, Floats]:
    """``[x(t), x(t-1), ..., x(t-d)]``, with NaN for what lies before a seam; and the next chunk's past.

    ``past`` holds the d rows before ``values``, oldest first.
    """
    (length, tags), lags = values.shape, len(past)
    # Column by column, each lag is one long copy.
    rows = np.concatenate([past, values], out=np.empty((lags + length, tags), order="F"))
    out, age = np.empty((length, (lags + 1) * tags), order="F"), _ages(starts, lags)
    for lag in range(lags + 1):
        part = out[:, lag * tags : (lag + 1) * tags]
        part[:] = rows[lags - lag : lags - lag + length]
        part[np.flatnonzero(age < lag)] = np.nan
    past = rows[length:].copy()
    if length:
        past[: max(lags - 1 - age[-1], 0)] = np.nan
    return out, past


def _ages(starts: Bools, first: int) -> Ints:
    """How many predecessors each row has since the last seam, if the first row has ``first``."""
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, -first))


def _windows(values: Floats, rows: Ints, lags: int) -> Floats:
    """These rows, each beside its predecessors."""
    windows: Floats = values[rows[:, None] - np.arange(lags + 1)]
    return windows.reshape(len(rows), (lags + 1) * values.shape[1])


def whole_rows(table: Table, lags: int) -> Ints:
    """The rows that have all their predecessors."""
    return np.flatnonzero(_ages(table.starts, 0) >= lags)


def whole_windows(table: Table, lags: int) -> Floats:
    """Those rows, lagged."""
    return _windows(np.ascontiguousarray(table.values), whole_rows(table, lags), lags)


def window_moments(table: Table, lags: int) -> tuple[Floats, Floats]:
    """The mean and covariance of ``whole_windows``, in time that grows with the lags and not with their square.

    Lags ``i + 1`` and ``j + 1`` pair the same rows as lags ``i`` and ``j``, but for one at each end of a stretch.
    So only the present row's products are summed, and the other blocks follow from them.
    """
    rows, size, centre = whole_rows(table, lags), len(table.tags), np.tile(table.values.mean(axis=0), lags + 1)
    weights = np.bincount(rows, minlength=len(table))[lags:, None]
    total, scatter = np.zeros(len(centre)), np.zeros((len(centre), len(centre)))
    for piece in chunks(len(weights), min(size, 64)):
        centred = scaled(table.values[piece.start : piece.stop + lags], centre[:size])
        present = centred[lags:] * weights[piece]
        total[:size] += present.sum(axis=0)
        scatter[:size] += np.hstack([present.T @ centred[lags - k : len(centred) - k] for k in range(lags + 1)])
    scatter[size:, :size] = scatter[:size, size:].T
    breaks = np.diff(rows) > 1
    gained = _windows(table.values, rows[np.r_[True, breaks]], lags)[:, size:] - centre[size:]
    lost = _windows(table.values, rows[np.r_[breaks, True]], lags)[:, :-size] - centre[size:]
    for first in range(0, lags * size, size):
        old, new = slice(first, first + size), slice(first + size, first + 2 * size)
        total[new] = total[old] + gained[:, old].sum(axis=0) - lost[:, old].sum(axis=0)
        scatter[new, size:] = scatter[old, :-size] + gained[:, old].T @ gained - lost[:, old].T @ lost
    squares = np.diag(scatter).reshape(-1, size).max(axis=0)
    scatter -= np.outer(total, total / len(rows))
    if (np.diag(scatter).reshape(-1, size) <= FEW_DIGITS * squares).any():
        return mean_and_covariance(whole_windows(table, lags))
    return centre + total / len(rows), scatter / (len(rows) - 1)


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
