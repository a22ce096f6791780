"""Rows beside their predecessors, never across a seam."""

from collections.abc import Sequence

import numpy as np

from fdframe.contract.table import Bools, Floats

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


def lagged_names(tags: Sequence[str], lags: int) -> tuple[str, ...]:
    """The names of ``lagged``'s columns. The present rows keep theirs."""
    return tuple(f"{tag}[t-{lag}]" if lag else tag for lag in range(lags + 1) for tag in tags)
