"""Finds seams in time: rows that do not follow the one before."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Ints
from fdframe.errors import DataError

SAME_STEP = 1.3
"""Sampling steps within this ratio of each other count as the same."""


def is_timed(times: NDArray[Any]) -> bool:
    return times.dtype.kind == "M"


def ticks(times: NDArray[Any]) -> Ints:
    """Times as nanoseconds, or the row numbers that stand for them."""
    return times.view(np.int64)


def _steps(runs: Sequence[NDArray[Any]]) -> Ints:
    steps = np.concatenate([np.empty(0, np.int64), *(np.diff(ticks(times)) for times in runs if is_timed(times))])
    return steps[steps > 0]


def usual_step(runs: Sequence[NDArray[Any]]) -> int | None:
    """The median step forward, in nanoseconds; None where there are no times."""
    steps = _steps(runs)
    return int(np.median(steps)) if len(steps) else None


def spoken(step: int) -> str:
    """A step as people say it: ``5 min``."""
    for unit, size in (("d", 86_400e9), ("h", 3_600e9), ("min", 60e9), ("s", 1e9)):
        if step >= size and (unit == "s" or step % (size / 10) == 0):
            return f"{step / size:.4g} {unit}"
    return f"{step / 1e6:.4g} ms"


@attrs.frozen
class ClockState:
    time: int | None = None
    pause: int = 0


@attrs.frozen
class Clock:
    step: int | None
    """The training rows' median step, in nanoseconds."""
    gap: float
    any_step: bool = False
    """Whether the scores need no past, so that rows at a steady longer step still follow each other."""

    slack: float = SAME_STEP
    """The ratio within which another step counts as this one: more, where the training rows came irregularly."""

    @classmethod
    def fit(cls, runs: Sequence[NDArray[Any]], gap: float) -> Clock:
        each = [steps for times in runs if len(steps := _steps([times]))]
        if not each:
            return cls(None, gap)
        low, middle, high = np.array([np.quantile(steps, [0.15, 0.5, 0.85]) for steps in each]).T
        slack = max(SAME_STEP, float(np.sqrt(np.median(high / low))))
        regular = [int(step) for step, steps in zip(middle, each, strict=True) if len(steps) >= 9]
        if regular and max(regular) > slack * min(regular):
            raise DataError(
                f"one training run has a row every {spoken(min(regular))} and another every {spoken(max(regular))}; "
                "export them at the same step"
            )
        return cls(usual_step(runs), gap, slack=slack)

    def keeps_step(self, step: float) -> bool:
        """Whether rows that come at this median step come as the training rows did."""
        return self.step is None or self.step / self.slack <= step <= self.step * self.slack

    def advance(self, times: NDArray[Any], state: ClockState) -> tuple[Bools, ClockState]:
        """Where the seams are: the first row, a step back in time, and a pause of over ``gap`` steps."""
        now = ticks(times)
        if not len(now):
            return np.zeros(0, bool), state
        # The first row is judged in plain numbers, which is all that a stream of single rows needs.
        starts, pause = np.zeros(len(now), bool), 0
        if state.time is None:
            starts[0] = True
        elif is_timed(times):
            pause = now.item(0) - state.time
            starts[0] = self._breaks(pause, state.pause)
        if len(now) > 1 and is_timed(times):
            pauses = np.diff(now)
            starts[1:], pause = self._breaks(pauses, np.r_[pause, pauses[:-1]]), int(pauses[-1])
        return starts, ClockState(now.item(-1), pause)

    def _breaks(self, pause: Any, before: Any) -> Any:
        """Whether each pause makes a seam, given the pause before it."""
        if self.step is None:
            return pause < 0
        return (pause < 0) | ((pause > self.gap * self.step) & ((pause > self.gap * before) | (not self.any_step)))
