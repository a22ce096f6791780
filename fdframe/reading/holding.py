"""Lays tags that were logged at their own times on one common step. Times are integers, in any one unit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

ALWAYS = 1 << 60
SILENCE = 30
"""No tag logged anything for this many usual pauses: the logger was off, and no rows are made up."""
_ROUND_SECONDS = (
    0.001,
    0.01,
    0.1,
    0.2,
    0.5,
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    21_600,
    86_400,
)


def latest(times: Ints, grid: Ints, hold: int = ALWAYS) -> Ints:
    """For each time of the grid, the last of the sorted ``times`` at or before it and at most ``hold`` old; or -1."""
    rows = np.searchsorted(times, grid, side="right") - 1
    return np.where((rows >= 0) & (grid - times[rows] <= hold), rows, -1) if len(times) else rows


def held(times: Ints, values: NDArray[Any], grid: Ints, hold: int = ALWAYS) -> NDArray[np.float64]:
    """A tag's value at each time of the grid: the last one logged, or NaN. No later value is ever looked at."""
    return np.append(values, np.nan)[latest(times, grid, hold)]


def polled_step(times: Ints) -> int | None:
    """The step of a tag that is logged by the clock, or None for one that is logged on change."""
    pauses = np.diff(times)
    if len(pauses) < 4:
        return None
    step = int(np.median(pauses))
    return step if step and np.mean(np.abs(pauses - step) <= step // 10) >= 0.9 else None


def round_step(pause: float, second: int) -> int:
    """The step that people would choose, nearest to this pause."""
    return max(round(min(_ROUND_SECONDS, key=lambda step: abs(np.log(step * second / pause))) * second), 1)


def stretches(moments: Ints, step: int, origin: int = 0) -> tuple[Ints, Ints]:
    """The first time and the number of rows of each stretch of a grid that covers these sorted, distinct times."""
    pauses = np.diff(moments)
    usual = max(step, np.quantile(pauses, 0.9, method="lower")) if len(pauses) else step
    breaks = np.flatnonzero(pauses > SILENCE * usual)
    slots = -((origin - moments) // step)
    firsts, lasts = slots[np.r_[0, breaks + 1]], slots[np.r_[breaks, -1]]
    return origin + firsts * step, lasts - firsts + 1


def grid_of(firsts: Sequence[int] | Ints, rows: Sequence[int] | Ints, step: int) -> Ints:
    return np.concatenate([first + step * np.arange(count) for first, count in zip(firsts, rows, strict=True)])
