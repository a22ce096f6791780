"""Finds seams in time: rows that do not follow the one before."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Ints

SAME_STEP = 1.3
"""Sampling steps within this ratio of each other count as the same."""


def is_timed(times: NDArray[Any]) -> bool:
    return times.dtype.kind == "M"


def ticks(times: NDArray[Any]) -> Ints:
    """Times as nanoseconds, or the row numbers that stand for them."""
    return times.view(np.int64)


def usual_step(runs: Sequence[NDArray[Any]]) -> int | None:
    """The median step forward, in nanoseconds; None where there are no times."""
    steps = np.concatenate([np.empty(0, np.int64), *(np.diff(ticks(times)) for times in runs if is_timed(times))])
    steps = steps[steps > 0]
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

    def advance(self, times: NDArray[Any], state: ClockState) -> tuple[Bools, ClockState]:
        """Where the seams are: the first row, a step back in time, and a pause of over ``gap`` steps."""
        starts = np.zeros(len(times), bool)
        if not len(times):
            return starts, state
        now, pause = ticks(times), 0
        if is_timed(times):
            pauses = now - np.concatenate([now[:1] if state.time is None else [state.time], now[:-1]])
            starts, pause = pauses < 0, int(pauses[-1])
            if self.step is not None:
                before = np.concatenate([[state.pause], pauses[:-1]]) if self.any_step else 0
                starts |= pauses > self.gap * np.maximum(before, self.step)
        starts[0] |= state.time is None
        return starts, ClockState(int(now[-1]), pause)
