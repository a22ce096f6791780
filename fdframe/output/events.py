"""Turns verdicts into events, chunk by chunk and in bounded memory. Any chunking gives the same events."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import tzinfo
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.findings import Blame, Diagnosis
from fdframe.contract.protocols import Context
from fdframe.contract.table import Floats, Ints, moment
from fdframe.model import lead_in
from fdframe.model.alarm import AlarmRule, AlarmState, Span
from fdframe.model.diagnosis import diagnose_after, lead_in_of, spread_over
from fdframe.model.health import LONGEST_FREEZE, Trouble
from fdframe.model.scoring import Verdicts
from fdframe.model.trained import Trained
from fdframe.numerics.relations import Relations

SENSOR_RULE = AlarmRule()
"""A stray missing cell degrades its row, but it takes a few to make an event."""
PROCESS = -1
"""Stands for the score among the watched tags' columns."""
NEVER = 2**62
SECOND_LOOKS = (30, 300)
"""A listener hears a process event's diagnosis when it is raised, and again once it has this many faulty rows."""


@attrs.frozen
class Event:
    """A stretch of alarm (``process``), or of missing or frozen tags (``sensor``)."""

    id: int
    kind: str
    start: Any
    end: Any
    """The first and last rows that were out of order: pandas Timestamps, or row numbers without times."""
    peak: float | None
    """The highest score in it; None if no row of it could be scored."""
    diagnosis: Diagnosis
    ongoing: bool = False
    """Whether it had not cleared by the last row."""
    relations: Relations | None = attrs.field(default=None, eq=False, repr=False)
    """They give the blamed tags' expected values."""

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        start, end = (at if isinstance(at, int) else at.isoformat() for at in (self.start, self.end))
        plain = {"id": self.id, "kind": self.kind, "start": start, "end": end, "peak": self.peak}
        return plain | {"ongoing": self.ongoing, "diagnosis": self.diagnosis.as_dict()}


class Notice(NamedTuple):
    """News of an event, as it stood at this row of the chunk. Only a closed event has its ``peak``."""

    row: int
    what: str
    """``opened``, ``diagnosed`` or ``closed``."""
    event: Event


@attrs.define(eq=False)
class _Open:
    id: int
    start: Any
    end: Any
    waiting: list[int]
    """The columns that have not cleared yet."""
    peak: float = math.nan
    sensors: dict[str, str] = attrs.Factory(dict)
    length: int = 0
    faulty: int = 0
    """A process event's rows so far, and how many of them lead up to its last exceedance."""
    places: Ints = attrs.Factory(lambda: np.empty(0, np.int64))
    values: Floats | None = None
    """The rows kept for its diagnosis, and their places in it."""
    before: Floats | None = None
    steady: int = NEVER
    """For a detector that follows the load: the rows before the event, and the place at which the load next moves."""


@attrs.define(eq=False)
class EventLog:
    trained: Trained
    zone: tzinfo | None = None
    count: int = 0
    open: list[_Open] = attrs.Factory(list)
    sensors: dict[int, AlarmState] = attrs.Factory(dict)
    past_times: NDArray[Any] | None = None
    past_scores: Floats = attrs.Factory(lambda: np.empty(0))
    past_values: Floats | None = None
    """The latest rows, since an event starts before it is raised."""
    unbroken: int = 0
    """The rows since the last seam. Counted only where events need a lead-in."""

    @cached_property
    def lead(self) -> int:
        """How many rows before an event its diagnosis needs."""
        return 0 if self.trained.changes is None else lead_in.ROWS

    @cached_property
    def reach(self) -> int:
        """How many rows before it is raised an event may start."""
        patience = self.trained.health.patience
        longest = int(patience.max(initial=0, where=patience <= LONGEST_FREEZE))
        return max(self.trained.alarm.window, SENSOR_RULE.window + longest)

    def advance(
        self, verdicts: Verdicts, context: Context | None = None, news: list[Notice] | None = None
    ) -> list[Event]:
        """The events that end in this chunk. ``news`` is told of each opening, diagnosis and end, in no order."""
        length = len(verdicts.score)
        if not length:
            return []
        self.zone = verdicts.reader.zone
        times = verdicts.reader.times
        times = times if self.past_times is None else np.concatenate([self.past_times, times])
        self.past_times = times[-self.reach :].copy()
        calm = verdicts.settled and verdicts.trouble is None
        if calm and not (verdicts.alarms or self.open or self.sensors or self.lead):
            return []  # No event can start in these rows, so they need not be kept.
        scores = np.concatenate([self.past_scores, verdicts.score])
        spans = [(span, PROCESS) for span in verdicts.alarms] + self._sensor_spans(verdicts)
        raised: dict[tuple[int, bool], _Open] = {}
        ended, cleared = [], dict[int, int]()
        # Counting rows back from the chunk's end serves this chunk's rows and past ones alike.
        spans.sort(key=lambda pair: (pair[0].raised, pair[1]))
        for span, column in spans if context is None else context.each("Diagnosing events", spans):
            if span.raised < 0:
                event, first = next(event for event in self.open if column in event.waiting), 0
            else:
                start = times[max(span.onset - self._lead(verdicts, span, column) - length, -len(times))]
                if (event := raised.get((span.raised, column == PROCESS))) is None:  # type: ignore[assignment]
                    self.count += 1
                    event = raised[span.raised, column == PROCESS] = _Open(self.count, start, start, [])
                    self.open.append(event)
                event.start, first = min(event.start, start), span.onset
                self._join(event, verdicts, span, column)
            if span.last >= 0:
                event.end = max(event.end, times[span.last - length])
            inside = scores[len(scores) - length + first :][: span.stop - first]
            event.peak = float(np.fmax.reduce(inside, initial=event.peak))
            if column == PROCESS:
                origin, known = first - event.length, event.faulty
                self._keep_rows(event, verdicts, first, span)
                if news is not None:
                    news += self._looks(event, verdicts, span, origin, known)
            if span.stop < length:
                event.waiting.remove(column)
                cleared[event.id] = max(span.stop, cleared.get(event.id, 0))
            if not event.waiting and column == PROCESS:  # At once, so that its rows are let go.
                self.open.remove(event)
                ended.append(self._finish(event, ongoing=False))
        ended += [self._finish(event, ongoing=False) for event in self.open if not event.waiting]
        self.open = [event for event in self.open if event.waiting]
        self._remember(verdicts, scores)
        if news is not None:
            for (row, is_process), event in raised.items():
                news += [] if is_process else self._notices(event, verdicts, row, 0, "opened", "diagnosed")
            news += [Notice(cleared[one.id], "closed", one) for one in ended]
        return ended

    def memory(self) -> dict[str, Any]:
        """All that it remembers, as plain values and arrays."""
        times = [{"start": np.array([one.start]), "end": np.array([one.end])} for one in self.open]
        return {
            "count": self.count,
            "open": [attrs.asdict(one, recurse=False) | at for one, at in zip(self.open, times, strict=True)],
            "sensors": {column: (state.hits, state.active) for column, state in self.sensors.items()},
            "past": (self.past_times, self.past_scores, self.past_values, self.unbroken),
        }

    @classmethod
    def recalled(cls, trained: Trained, memory: Mapping[str, Any]) -> EventLog:
        events = [_Open(**{**one, "start": one["start"][0], "end": one["end"][0]}) for one in memory["open"]]
        sensors = {column: AlarmState(*state) for column, state in memory["sensors"].items()}
        return cls(trained, None, memory["count"], events, sensors, *memory["past"])

    def _looks(self, event: _Open, verdicts: Verdicts, span: Span, origin: int, known: int) -> list[Notice]:
        """``origin`` is the row at which the event began, and ``known`` its faulty rows before this chunk."""
        found = []
        if span.raised >= 0:
            found += self._notices(event, verdicts, span.raised, span.raised - origin + 1, "opened", "diagnosed")
        looks = (max(origin + rows - 1, 0) for rows in SECOND_LOOKS if known < rows <= event.faulty)
        for row in {row + int((verdicts.score[row:] > 1).argmax()) for row in looks}:
            found += self._notices(event, verdicts, row, row - origin + 1, "diagnosed") if row > span.raised else []
        return found

    def _notices(self, event: _Open, verdicts: Verdicts, row: int, faulty: int, *whats: str) -> list[Notice]:
        then = attrs.evolve(event, end=verdicts.reader.times[row], peak=math.nan, faulty=faulty)
        told = self._finish(then, ongoing=True)
        return [Notice(row, what, told) for what in whats]

    def ongoing(self) -> list[Event]:
        """The events that have not cleared, diagnosed on their rows so far."""
        return [self._finish(event, ongoing=True) for event in self.open]

    def _sensor_spans(self, verdicts: Verdicts) -> list[tuple[Span, int]]:
        trouble = verdicts.trouble
        if trouble is None and not self.sensors:
            return []
        failing = [] if trouble is None else np.flatnonzero(trouble.max(axis=0) >= Trouble.MISSING).tolist()
        never = np.zeros(len(verdicts.score), bool)
        found = []
        for column in {*failing, *self.sensors}:
            bad = never if trouble is None else trouble[:, column] >= Trouble.MISSING
            spans, state = SENSOR_RULE.advance(bad, never, self.sensors.pop(column, AlarmState()))
            found += [(span, column) for span in spans]
            if len(state.hits):
                self.sensors[column] = state
        return found

    def _lead(self, verdicts: Verdicts, span: Span, column: int) -> int:
        """A freeze began long before it could be told from a quiet spell."""
        return int(self.trained.health.patience[column]) - 1 if _is_frozen(verdicts, span, column) else 0

    def _join(self, event: _Open, verdicts: Verdicts, span: Span, column: int) -> None:
        event.waiting.append(column)
        if column != PROCESS:
            tag = self.trained.inventory.watched[column]
            event.sensors[tag] = "frozen" if _is_frozen(verdicts, span, column) else "missing"

    def _rows(self, verdicts: Verdicts, rows: Ints) -> Floats:
        present = verdicts.usable(rows[rows >= 0], len(self.trained.inventory.watched))
        return present if self.past_values is None else np.vstack([self.past_values[rows[rows < 0]], present])

    def _keep_rows(self, event: _Open, verdicts: Verdicts, first: int, span: Span) -> None:
        before = event.length
        if self.lead:
            self._follow_load(event, verdicts, first, span)
        event.length += min(span.stop, len(verdicts.score)) - first
        if span.last >= 0:
            event.faulty = before + span.last - first + 1
        places = np.arange(before, event.length)
        places, still = places[spread_over(places, event.length)], spread_over(event.places, event.length)
        values = self._rows(verdicts, places - before + first)
        event.values = values if event.values is None else np.vstack([event.values[still], values])
        event.places = np.concatenate([event.places[still], places])

    def _follow_load(self, event: _Open, verdicts: Verdicts, first: int, span: Span) -> None:
        if not event.length:
            seams = np.flatnonzero(verdicts.starts[: span.raised + 1])
            since = max(first - self.lead, seams[-1] if len(seams) else -self.unbroken)
            event.before = self._rows(verdicts, np.arange(since, first))
        # A move counts once the event has been raised, and has rows enough to be diagnosed on.
        origin, moving = first - event.length, lead_in.marked(verdicts.parts, lead_in.LABEL, len(verdicts.score))
        earliest = max(origin + max(lead_in.FEWEST_ROWS, self.trained.alarm.window), 0)
        if len(moves := np.flatnonzero(moving[earliest : span.stop])):
            event.steady = min(event.steady, earliest + int(moves[0]) - origin)

    def _remember(self, verdicts: Verdicts, scores: Floats) -> None:
        window = max(self.trained.alarm.window, SENSOR_RULE.window) + self.lead
        if self.lead:
            seams = np.flatnonzero(verdicts.starts)
            self.unbroken = len(verdicts.starts) - int(seams[-1] if len(seams) else -self.unbroken)
        self.past_scores = scores[-window:].copy()
        latest = verdicts.usable(slice(-window, None), len(self.trained.inventory.watched))
        self.past_values = np.vstack([latest] if self.past_values is None else [self.past_values, latest])[-window:]

    def _finish(self, event: _Open, ongoing: bool) -> Event:
        relations = None
        if event.values is None:
            units, weight = self.trained.inventory.units, 1 / len(event.sensors)
            found = [Blame(tag, weight, None, units.get(tag, ""), (), why) for tag, why in event.sensors.items()]
            kind, diagnosis = "sensor", Diagnosis(found)
        else:
            faulty = event.places < event.faulty
            starts = np.diff(event.places[faulty], prepend=-2) != 1
            values, places = event.values[faulty], event.places[faulty]
            lead = None if event.before is None else lead_in_of(self.trained, event.before, event.steady)
            kind, (diagnosis, relations) = "process", diagnose_after(lead, self.trained, values, starts, places)
        start, end = moment(event.start, self.zone), moment(event.end, self.zone)
        peak = None if math.isnan(event.peak) else min(event.peak, 1e300)
        return Event(event.id, kind, start, end, peak, diagnosis, ongoing, relations)


def _is_frozen(verdicts: Verdicts, span: Span, column: int) -> bool:
    return (
        column != PROCESS and verdicts.trouble is not None and verdicts.trouble[span.raised, column] >= Trouble.FROZEN
    )
