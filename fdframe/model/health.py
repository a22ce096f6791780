"""Sensor health: which cells are missing, and which tags have frozen."""

from __future__ import annotations

from enum import IntEnum

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Floats, Ints, has_nan

Codes = NDArray[np.int8]

SHORTEST_FREEZE = 30
"""No tag is frozen before it has shown one value for this many rows."""
FAR_LONGER = 5
"""A tag is frozen when it holds a value this many times as long as it ever did in training."""
LONGEST_FREEZE = 10_000
NEVER = 1 << 60
NEAR_STOP = 0.01
"""A tag rests at a stop within this share of its range: idle equipment does not always read quite the same."""
_PROBES = 5


class Trouble(IntEnum):
    NONE = 0
    IGNORED = 1
    MISSING = 2
    FROZEN = 3
    FROZEN_OUTSIDE = 4
    """Frozen outside its normal range. That is evidence of a fault, so the value still counts."""


def unusable(trouble: Codes) -> Bools:
    """The cells that the score must do without."""
    return np.asarray((trouble != Trouble.NONE.value) & (trouble != Trouble.FROZEN_OUTSIDE.value))


@attrs.frozen(eq=False)
class Health:
    patience: Ints
    """For each tag, the rows with one value that make it frozen."""
    low: Floats
    high: Floats
    stops: Floats
    """2 x tags: the ends of travel at which a tag may rest for any time, or NaN."""

    @classmethod
    def fit(cls, values: Floats, watch: bool = True) -> Health:
        """A model with no detector scores no rows, so it does not ``watch`` for freezes."""
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        # A position in per cent that travels near 0 or 100 may come to rest there.
        ends, full = np.array([low, high]), np.array([[0.0], [100.0]])
        stops = np.where((low >= 0) & (high <= 100) & (np.abs(full - ends) <= high - low), full, np.nan)
        if not watch:
            return cls(np.full(len(low), NEVER), low, high, stops)
        longest, holds = np.ones(len(low), np.int64), np.zeros(len(low), bool)
        same = values[1:] == values[:-1]
        # A value that comes twice by chance tells nothing, unless the tag may be resting at a stop.
        repeats = np.where(np.isnan(stops).all(axis=0), (same[1:] & same[:-1]).any(axis=0), same.any(axis=0))
        for j in np.flatnonzero(repeats | (has_nan(values) and np.isnan(values.sum(axis=0)))):
            column = values[~np.isnan(values[:, j]), j]
            firsts, afters = _stretches(column)
            lengths, levels = afters - firsts, column[firsts]
            near = NEAR_STOP * (high[j] - low[j])
            for side, end in enumerate(ends[:, j]):
                if lengths[np.abs(levels - end) <= near].max() >= 3:
                    stops[side, j] = end
            moving = lengths[~(np.abs(levels - stops[:, j, None]) <= near).any(axis=0)]
            longest[j] = moving.max(initial=1)
            # Set points, switches and slow analysers hold their value by nature.
            holds[j] = len(moving) < 10 or moving.mean() > 20
        patience = np.maximum(FAR_LONGER * longest, SHORTEST_FREEZE)
        watched = ~holds & (patience <= LONGEST_FREEZE)
        if not watched.any() and 1 < longest.min() <= LONGEST_FREEZE // FAR_LONGER:
            watched = longest == longest.min()  # Otherwise a dead feed would go unseen.
        return cls(np.where(watched, patience, NEVER), low, high, stops)

    def start(self) -> tuple[Floats, Ints]:
        return np.full(len(self.low), np.nan), np.zeros(len(self.low), np.int64)

    def advance(
        self, values: Floats, state: tuple[Floats, Ints], holes: bool = True
    ) -> tuple[Codes | None, tuple[Floats, Ints]]:
        """The frozen cells (None if there are none). The state is each tag's last value and how long it has held."""
        last, held = state
        latest = values[-1].copy()
        if len(values) == 1:
            now = np.where(latest == last, held + 1, 1)
            if holes:
                now, latest = np.where(np.isnan(latest), held, now), np.where(np.isnan(latest), last, latest)
            suspects = now >= self.patience
        else:
            # A freeze passes through several evenly spaced rows, which rules out most tags at a glance.
            probes, tail = values[:: SHORTEST_FREEZE // _PROBES], values[: -SHORTEST_FREEZE - 1 : -1]
            same = probes[1:] == probes[:-1]
            for _ in range(_PROBES - 2):
                same = same[1:] & same[:-1]
            suspects = same.any(axis=0) | (values[0] == last) | (np.isnan(values).any(axis=0) if holes else False)
            suspects &= self.patience < NEVER
            now = np.logical_and.accumulate(tail == latest).sum(axis=0)
        trouble = None
        for j in suspects.nonzero()[0]:
            # A missing cell is passed over: a dead feed that now and then says "Bad" is still dead.
            rows = np.flatnonzero(~np.isnan(values[:, j])) if holes else np.arange(len(values))
            column = values[rows, j] if holes else values[:, j]
            if not len(column):
                latest[j], now[j] = last[j], held[j]
                continue
            firsts, afters = _stretches(column)
            firsts[0] = -held[j] if column[0] == last[j] else 0
            latest[j], now[j] = column[-1], afters[-1] - firsts[-1]
            for long in np.flatnonzero(afters - firsts >= self.patience[j]):
                level = column[afters[long] - 1]
                if not (np.abs(level - self.stops[:, j]) <= NEAR_STOP * (self.high[j] - self.low[j])).any():
                    trouble = np.zeros(values.shape, np.int8, "F") if trouble is None else trouble
                    code = Trouble.FROZEN if self.low[j] <= level <= self.high[j] else Trouble.FROZEN_OUTSIDE
                    trouble[rows[max(firsts[long] + self.patience[j] - 1, 0) : afters[long]], j] = code
        return trouble, (latest, now)


def outages(values: Floats) -> list[slice]:
    """The stretches in which nearly all tags stand still at once, for far longer than they usually do.

    In training they would teach that this is normal, and a dead feed would then never be seen.
    """
    if values.shape[1] < 3:
        return []
    still = (values[1:] == values[:-1]).sum(axis=1, dtype=np.int16) >= 0.8 * values.shape[1]
    firsts, afters = _stretches(np.cumsum(np.r_[True, ~still]))
    lengths = afters - firsts
    long = lengths >= max(SHORTEST_FREEZE, FAR_LONGER * np.median(lengths))
    return [slice(first + 1, after) for first, after in zip(firsts[long], afters[long], strict=True)]


def _stretches(column: Floats) -> tuple[Ints, Ints]:
    """The first row of each stretch with one value, and the row after its last."""
    changes = np.flatnonzero(column[1:] != column[:-1]) + 1
    return np.concatenate([[0], changes]), np.concatenate([changes, [len(column)]])
