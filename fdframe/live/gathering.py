"""Lays values that arrive tag by tag on the model's step, as ``reading.holding`` does for a file."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

import numpy as np

from fdframe.contract.table import Floats, Ints
from fdframe.live.cells import SECOND
from fdframe.model.clock import SAME_STEP
from fdframe.reading import holding

FOR_EVER = (1 << 63) - 1
PAST = 24
"""How many of a tag's values are kept after use, to tell whether it is polled."""
VOID = 1000
"""A feed's times are whole microseconds. The marks that ``interrupt`` leaves are told by lying a nanosecond off."""
PENDING = 10_000
"""How many values of one tag may wait for their row."""


class Gatherer:
    """A row is due when every tag has reported for its time, or ``wait`` seconds after most of those heard have."""

    def __init__(self, inputs: int, needed: Sequence[int], step: int, wait: float) -> None:
        self._needed, self._step, self._wait = needed, step, wait
        self._times: list[list[int]] = [[] for _ in range(inputs)]
        self._values: list[list[float]] = [[] for _ in range(inputs)]
        self._heard: dict[int, float] = {}
        self._marks: deque[tuple[float, int]] = deque()
        """When the feed's own clock was first seen to have reached each time."""
        self._has_news = self._on_change = False
        self._origin: int | None = None
        self._first: int | None = None
        self._standing: int | None = None
        self.closed: int | None = None
        """The time of the last row."""

    def add(self, column: int, time: int, value: float, now: float, on_change: bool, is_old: bool) -> str | None:
        """The problem with this value, if it has one. One that ``is_old`` was not sent when it was measured."""
        times, values = self._times[column], self._values[column]
        self._on_change, self._has_news = on_change, True
        if is_old:
            self._standing = max(time, self._standing or time)
        else:
            self._first, self._heard[column] = min(time, self._first or time), now
        place = len(times) if not times or time > times[-1] else bisect_left(times, time)
        if is_old and on_change:  # It still holds, so all that was thought to follow it is void.
            del times[place:], values[place:]
        elif on_change and place < len(times) and (time == times[-1] or math.isnan(value)):
            values[-1] = value  # A value may turn bad, or good again, and keep its time.
            return None
        elif place < len(times) and times[place] == time:
            return "repeated"
        if len(times) >= PENDING + PAST:
            return "lost"
        # A late value is in no row of its own, but it is the one that its tag holds from now on.
        times.insert(place, time)
        values.insert(place, value)
        is_late = self.closed is not None and time <= self.closed
        if is_late:
            self._forget(column)
        return "late" if is_late and not is_old else None

    def hold(self, column: int, value: float) -> None:
        """A value of unknown age, for a tag that keeps its value by nature. It makes no row."""
        if len(self._times[column]) < 2 and self._times[column][:1] in ([], [0]):
            self._times[column], self._values[column] = [0], [value]
        else:
            self._values[column][-1] = value

    def interrupt(self) -> None:
        """Changes may go unreported from here on, so no value that is reported on change still holds."""
        if self._on_change and (newest := max((times[-1] for times in self._times if times), default=None)):
            after = self._slot(newest) + 1
            for times, values in zip(self._times, self._values, strict=True):
                if times and not math.isnan(values[-1]):
                    times.append(after)
                    values.append(math.nan)

    def due(self, now: float, at_end: bool = False) -> tuple[Ints, Floats]:
        """The rows that can be closed. ``now`` is when the last value that was added arrived, or later."""
        until = self._until(now, at_end)
        if until is None or (self.closed is not None and until < self.closed + self._step):
            return np.empty(0, np.int64), np.empty((0, len(self._times)))
        logs = [np.array(times, np.int64) for times in self._times]
        steps = [None if self._on_change else holding.polled_step(times[-2 * PAST :]) for times in logs]
        # As in a file, a value that is polled once a step may come a little late.
        leads = [
            self._step // 10 if step and step * SAME_STEP > self._step and times[-1] != self._slot(times[-1]) else 0
            for step, times in zip(steps, self._times, strict=True)
        ]
        news = np.concatenate([log[log % VOID == 0] - lead for log, lead in zip(logs, leads, strict=True)])
        start = self._start() - max(leads) if self.closed is None else self.closed + 1
        slots = np.unique(self._slot(news[news >= start]))
        grid = self._grid(slots, until)
        rows = np.empty((len(grid), len(logs)))
        for j, (times, step, lead) in enumerate(zip(logs, steps, leads, strict=True)):
            hold = step - 1 + 2 * lead if step else FOR_EVER
            rows[:, j] = holding.held(times - lead, np.array(self._values[j], float), grid, hold)
        if len(grid):
            self.closed = int(grid[-1])
            for column in range(len(logs)):
                self._forget(column)
        # An outage leaves a gap, as it does in a file, and no made-up rows.
        kept = np.isin(grid, slots) | (2 * np.isnan(rows[:, self._needed]).sum(axis=1) <= len(self._needed))
        return grid[kept], rows[kept]

    def _start(self) -> int:
        return min(time for time in (self._first, self._standing) if time is not None)

    def _slot(self, time: Any) -> Any:
        origin = self._origin or 0
        return origin - (origin - time) // self._step * self._step

    def _grid(self, slots: Ints, until: int) -> Ints:
        if not len(slots):
            return slots
        edges = slots if self.closed is None else np.r_[self.closed, slots]
        breaks = np.flatnonzero(np.diff(edges) > holding.SILENCE * self._step)
        firsts, lasts = edges[np.r_[0, breaks + 1]], edges[np.r_[breaks, -1]]
        grid = holding.grid_of(firsts, (lasts - firsts) // self._step + 1, self._step)[self.closed is not None :]
        return grid[grid <= until]

    def _until(self, now: float, at_end: bool) -> int | None:
        """The time up to which nothing more is waited for."""
        if self._first is None and self._standing is None:
            return None
        newest = [times[-1] if times else 0 for times in self._times]
        if self._has_news:
            # The median, so that one device with a wrong clock cannot make all the others late.
            since = max(self._heard.values(), default=0) - max(1.5 * self._step / SECOND, self._wait)
            mark = median_low([newest[j] for j, at in self._heard.items() if at >= since] or [self._standing or 0])
            while self._marks and mark < self._marks[-1][1]:
                self._marks.pop()
            if not self._marks or mark > self._marks[-1][1]:
                self._marks.append((now, mark))
            self._has_news = False
        while len(self._marks) > 1 and self._marks[1][0] <= now - self._wait:
            self._marks.popleft()
        limits = []
        if all(newest[j] and not newest[j] % VOID for j in self._needed):
            limits.append(min(newest[j] for j in self._needed))
        overdue = now - self._wait - self._marks[0][0] if self._marks else -1
        if self._origin is None:
            if not (at_end or overdue >= 0 or (limits and limits[0] >= self._start())):
                return None
            self._origin = self._choose_origin()
        if at_end:
            return int(self._slot(max(newest)))
        if overdue >= 0:
            mark = self._marks[0][1]
            limits.append(min(self._slot(mark), mark + int(overdue * SECOND)))
        return max(limits, default=None)

    def _choose_origin(self) -> int:
        """Rows fall on the times that most tags share, if they do share any; otherwise on round times."""
        start = self._start()
        firsts = Counter(time for times in self._times for time in times[bisect_left(times, start) :][:1])
        time, count = max(firsts.items(), key=lambda pair: pair[1], default=(0, 0))
        return time // VOID * VOID % self._step if 2 * count > len(self._needed) else 0

    def _forget(self, column: int) -> None:
        used = bisect_right(self._times[column], self.closed or 0) - PAST
        if used > 0:
            del self._times[column][:used], self._values[column][:used]

    def memory(self) -> dict[str, Any]:
        return {
            "counts": np.array([len(times) for times in self._times]),
            "times": np.array([time for times in self._times for time in times], np.int64),
            "values": np.array([value for values in self._values for value in values], float),
            "grid": (self._origin, self._first, self._standing, self.closed),
            "on_change": self._on_change,
        }

    def recall(self, memory: Mapping[str, Any]) -> None:
        cuts = np.cumsum(memory["counts"])[:-1]
        self._times = [part.tolist() for part in np.split(memory["times"], cuts)]
        self._values = [part.tolist() for part in np.split(memory["values"], cuts)]
        self._origin, self._first, self._standing, self.closed = memory["grid"]
        self._on_change = memory["on_change"]
        self.interrupt()
