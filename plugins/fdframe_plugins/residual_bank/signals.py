"""From rows to signals: the residuals, less what rounding, missing cells, trends and the load can explain."""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from fdframe.plugin import Bools, Floats
from fdframe_plugins.residual_bank.habits import Habits
from fdframe_plugins.residual_bank.load import Exposure, Load
from fdframe_plugins.residual_bank.regressions import LAGS, Regressions

KINDS = ("level", "static", "dynamic", "roughness")
FILL_ERRORS = 4
"""A filled cell may be off by this many deviations of its tag's static residual."""


class Gathered(NamedTuple):
    starts: Bools
    z: Floats
    residuals: Floats
    doubt: Floats
    moves: Floats
    beyond: Floats | None


class Reading(NamedTuple):
    z: Floats
    residuals: Floats
    """Rows x (2 x tags): the levels and static residuals as they are."""
    signals: Floats
    """Rows x (4 x tags), in the order of ``KINDS``. NaN is "cannot tell"."""
    novelty: Floats
    lurch: Floats
    steps: Floats
    """Rows x tags: the height of a step that stands. Only a plant that changes load has columns here."""


@attrs.frozen(eq=False)
class Signals:
    habits: Habits
    regressions: Regressions
    load: Load
    gains: Floats

    @classmethod
    def of(cls, habits: Habits, regressions: Regressions, load: Load, exposure: Exposure) -> Signals:
        return cls(habits, regressions, load, exposure.gains(regressions))

    def start(self) -> tuple[Floats, ...]:
        from fdframe_plugins.residual_bank.loops.tracking import MEMORIES

        size = len(self.habits.mean)
        shapes = (5, size), (3, (LAGS + 1) * size), (3, size), (3 * size, MEMORIES), (size,)
        return self.load.start(), *(np.zeros(shape) for shape in shapes)

    def read(self, values: Floats, filled: Bools | None, starts: Bools, state: tuple[Floats, ...]) -> Reading:
        """The signals of these rows. ``state`` is updated in place."""
        return self.excuse(self.gather(values, filled, starts, state), state)

    def gather(self, values: Floats, filled: Bools | None, starts: Bools, state: tuple[Floats, ...]) -> Gathered:
        """The first half of ``read``. It shares no state with the second, and so may run ahead of it."""
        from fdframe_plugins.residual_bank.loops import regression, tracking

        habits, fit, size = self.habits, self.regressions, values.shape[1]
        moved, grids, past, trends = state[:4]
        z = habits.standardize(values)
        filled = np.zeros(z.shape, bool) if filled is None else np.ascontiguousarray(filled)
        rounded = regression.rounding(z, filled, starts, habits.step, grids)
        fill_error = FILL_ERRORS * fit.spread[size : 2 * size]
        r, doubt = regression.residuals(
            z, rounded, filled, starts, fit.terms, fit.weights, fit.centre, fill_error, past
        )
        tracking.follow_trends(r, starts, habits.pace, habits.counts, trends)
        if not len(self.load.columns):
            return Gathered(starts, z, r, doubt, np.zeros((len(z), 4)), None)
        beyond = tracking.extrapolation(z, habits.low, habits.high, habits.follows_load, fit.terms, fit.weights)
        return Gathered(starts, z, r, doubt, self.load.motion(z, starts, moved), beyond)

    def excuse(self, gathered: Gathered, state: tuple[Floats, ...]) -> Reading:
        from fdframe_plugins.residual_bank.loops import motion, tracking

        (starts, z, r, doubt, moves, beyond), (offsets, before), load = gathered, state[4:], self.load
        plain, steps = r[:, : 2 * z.shape[1]], z[:, :0]
        if beyond is not None:
            plain = plain.copy()
            steps = tracking.follow_load(
                r, doubt, beyond, starts, moves, load.familiar, load.calm, load.credible, self.gains, offsets
            )
        signals = tracking.signals(r, doubt, starts, before)
        return Reading(z, plain, signals, moves[:, motion.NOVELTY], moves[:, motion.LURCH], steps)
