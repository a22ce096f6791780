"""The alarm rule: from exceedances, row by row, to stretches of alarm."""

from typing import NamedTuple

import attrs
import numpy as np

from fdframe.contract.table import Bools, Ints
from fdframe.errors import RecipeError
from fdframe.wiring.settings import setting

_FAR = 1 << 60


class Span(NamedTuple):
    """One alarm, in rows of the present chunk. A negative row lies in an earlier chunk."""

    onset: int
    """The first of the exceedances that raised it."""
    raised: int
    last: int
    """Its latest exceedance."""
    stop: int
    """The first row without it. Past the chunk's last row, it is still on."""


@attrs.frozen(eq=False)
class AlarmState:
    hits: Ints = attrs.field(factory=lambda: np.empty(0, np.int64))
    """The latest exceedances that may still count, as negative rows."""
    active: bool = False


@attrs.frozen
class AlarmRule:
    """Raised at so many exceedances in a window of rows; cleared after so many rows without one, or at a seam."""

    exceedances: int = setting(3, "How many exceedances raise the alarm.", at_least=1, at_most=10_000)
    window: int = setting(5, "Within how many rows they must fall.", at_least=1, at_most=10_000)
    clear_after: int = setting(10, "How many rows without one clear it.", at_least=1, at_most=1_000_000)

    def check(self, _: object) -> None:
        if self.exceedances > self.window:
            raise RecipeError(f"{self.exceedances} exceedances cannot fall in {self.window} rows; widen window")
        if self.clear_after <= self.window - self.exceedances:
            raise RecipeError(
                f"clear_after is {self.clear_after}, which would clear between the exceedances of one window; "
                f"make it at least {self.window - self.exceedances + 1}"
            )

    def advance(self, over: Bools, starts: Bools, state: AlarmState) -> tuple[list[Span], AlarmState]:
        if not len(state.hits) and not np.count_nonzero(over):
            return [], state
        hits, seams = np.concatenate([state.hits, np.flatnonzero(over)]), np.flatnonzero(starts)
        run = np.searchsorted(seams, hits, "right")
        stops = np.minimum(hits + self.clear_after, np.append(seams, _FAR)[run])
        # An episode is a series of exceedances with no clearing between them. It holds at most one alarm.
        episode = np.concatenate([[0], np.cumsum((hits[1:] > stops[:-1]) | (run[1:] != run[:-1]))])
        back = np.maximum(np.arange(len(hits)) - self.exceedances + 1, 0)
        raises = (np.arange(len(hits)) >= self.exceedances - 1) & (hits - hits[back] < self.window)
        raises &= episode[back] == episode
        if state.active:
            raises[len(state.hits) - 1] = True
        alarmed, first = np.unique(episode[raises], return_index=True)
        raised, last = np.flatnonzero(raises)[first], np.searchsorted(episode, alarmed, "right") - 1
        columns = (hits[back[raised]], hits[raised], hits[last], stops[last])
        spans = [Span(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
        if stops[-1] < len(over):
            return spans, AlarmState()
        pending = hits[episode == episode[-1]][-self.exceedances :] - len(over)
        return spans, AlarmState(pending, bool(len(alarmed) and alarmed[-1] == episode[-1]))
