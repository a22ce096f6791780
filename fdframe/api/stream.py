"""Scores rows as they come, by the same path as a batch."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Integral
from operator import itemgetter
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdframe.api.intake import ROWS_TO_TELL_STEP, reader_for
from fdframe.api.result import frame_of
from fdframe.contract.table import Floats
from fdframe.errors import DataError, listing
from fdframe.model import scoring
from fdframe.model.alarm import AlarmState
from fdframe.model.clock import ClockState, is_timed, spoken
from fdframe.model.trained import Trained
from fdframe.output.events import Event, EventLog, Notice
from fdframe.reading.sheet import Data, Reader, Sheet

KEPT_EVENTS = 10_000


@attrs.frozen
class Reading:
    """The verdict on one row."""

    score: float
    status: str
    parts: Mapping[str, float]
    ended: Sequence[Event]
    """The events that cleared at this row."""


class Stream:
    """Remembers what the model needs of past rows. A row that is refused leaves it as it was."""

    def __init__(self, trained: Trained, ignore: list[str]) -> None:
        self._trained, self._ignore = trained, ignore
        self._inputs = trained.inputs
        place = {tag: j for j, tag in enumerate(trained.inventory.columns)}
        self._places = np.array([place[tag] for tag in self._inputs])
        self._getter = itemgetter(*self._inputs) if len(self._inputs) > 1 else lambda row: [row[self._inputs[0]]]
        self._state = scoring.State.start(trained)
        self._log = EventLog(trained)
        self._ended: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._rows, self._units = 0, dict[Any, Any]()
        self._pauses: list[int] | None = None if trained.clock.any_step else []
        self._timed: bool | None = None

    @property
    def events(self) -> list[Event]:
        """The events so far, those still going on too. Only the latest 10,000 are kept."""
        return sorted([*self._ended, *self._log.ongoing()], key=lambda event: (event.start, event.id))

    def push(self, row: Mapping[Any, Any] | pd.Series[Any] | ArrayLike, time: Any = None) -> Reading:
        """Score one row. An array has the training data's columns; a Series brings its name as its time."""
        if time is None and isinstance(row, pd.Series) and isinstance(row.name, datetime | Integral):
            time = row.name
        if time is None or (not isinstance(time, pd.Timestamp) and isinstance(time, Integral)):
            times, zone = np.array([self._rows if time is None else time], np.int64), None
        else:
            nanoseconds, zone = _stamp(time)
            times = np.array([nanoseconds]).view("datetime64[ns]")
        verdicts, ended = self._advance(Reader(self._inputs, times, zone, self._values(row)))
        parts = {name: column.item() for name, column in verdicts.parts.items()}
        return Reading(verdicts.score.item(), scoring.STATUSES[verdicts.status.item()], parts, ended)

    def feed(self, rows: Data) -> pd.DataFrame:
        """Score the next chunk of rows, as ``Model.score`` would."""
        sheet = Sheet.of(rows, self._trained.inventory.columns, self._rows)
        return frame_of(self._advance(reader_for(self._trained, sheet, [], self._ignore))[0], sheet.index)

    def judge(self, reader: Reader, events: bool = True) -> tuple[scoring.Verdicts, list[Notice]]:
        """For a watch, which has checked these rows' times and keeps no past events: the verdicts and the news."""
        news: list[Notice] = []
        verdicts, self._state = scoring.advance(self._trained, reader, self._state, self._ignore)
        if events:
            self._log.advance(verdicts, news=news)
        self._rows += len(reader.times)
        order = ("closed", "opened", "diagnosed")
        return verdicts, sorted(news, key=lambda one: (one.row, one.event.id, order.index(one.what)))

    def claim_id(self) -> int:
        """The next event id, for an event that no row shows."""
        self._log.count += 1
        return self._log.count

    def memory(self) -> dict[str, Any]:
        """All that it remembers, less the events that have ended. State files hold this, so its keys must last."""
        state = self._state
        return {
            "rows": self._rows,
            "clock": (state.clock.time, state.clock.pause),
            "health": state.health,
            "pipeline": state.pipeline,
            "after_gap": state.after_gap,
            "alarm": (state.alarm.hits, state.alarm.active),
            "events": self._log.memory(),
        }

    def recall(self, memory: Mapping[str, Any]) -> None:
        """Go on from the ``memory`` of a stream of the same model."""
        clock, alarm = ClockState(*memory["clock"]), AlarmState(*memory["alarm"])
        self._state = scoring.State(clock, memory["health"], memory["pipeline"], memory["after_gap"], alarm)
        self._log, self._rows = EventLog.recalled(self._trained, memory["events"]), memory["rows"]

    def _advance(self, reader: Reader) -> tuple[scoring.Verdicts, list[Event]]:
        timed = is_timed(reader.times) if len(reader.times) else self._timed
        if self._timed not in (None, timed):
            raise DataError("some rows of this stream have a time and some have none; give every row one, or no row")
        is_unsure = self._pauses is not None and timed and len(reader.times)
        pauses = self._first_pauses(reader) if is_unsure else self._pauses
        verdicts, state = scoring.advance(self._trained, reader, self._state, self._ignore)
        ended = self._log.advance(verdicts)
        self._state, self._timed, self._pauses = state, timed, pauses
        self._rows += len(reader.times)
        self._ended.extend(ended)
        return verdicts, ended

    def _first_pauses(self, reader: Reader) -> list[int] | None:
        """A recipe that looks at past rows is wrong at another step. That is judged once, from the first pauses."""
        clock, last, ticks = self._trained.clock, self._state.clock.time, reader.times.view(np.int64)
        steps = np.diff(ticks, prepend=ticks[0] if last is None else last)
        pauses = [*(self._pauses or ()), *steps[steps > 0][:ROWS_TO_TELL_STEP].tolist()][:ROWS_TO_TELL_STEP]
        if len(pauses) < ROWS_TO_TELL_STEP:
            return pauses
        if not clock.keeps_step(step := int(np.median(pauses))):
            raise DataError(
                f"the stream has a row every {spoken(step)}, and the model was trained on one every "
                f"{spoken(clock.step or 0)}. The recipe looks at past rows, so start a stream at the model's step"
            )
        return None

    def _check_units(self, row: pd.Series[Any]) -> None:
        """As ``feed`` does, but only until a row with these units has passed."""
        if (units := row.attrs.get("units")) and units != self._units:
            frame = row.to_frame().T.reset_index(drop=True)
            frame.attrs = {"units": units}
            reader_for(self._trained, Sheet.of(frame), [], self._ignore)
            self._units = dict(units)

    def _values(self, row: Any) -> Floats:
        """The row as the model's inputs."""
        inventory = self._trained.inventory
        if isinstance(row, pd.Series):
            self._check_units(row)
            row = dict(zip(row.index.tolist(), row.tolist(), strict=True))
        if isinstance(row, np.ndarray) or not isinstance(row, Mapping):
            row = row.ravel() if isinstance(row, np.ndarray) else np.array(row, object).ravel()
            if len(row) != len(inventory.columns):
                raise DataError(
                    f"the row has {len(row)} values and the model was trained on {len(inventory.columns)} columns; "
                    "give a mapping, whose tags are matched by name"
                )
            cells = row[self._places]
        else:
            cells = self._by_name(row)
        if self._ignore:
            cells = [None if tag in self._ignore else cell for tag, cell in zip(self._inputs, cells, strict=True)]
        if not inventory.states:
            try:
                return np.array(cells, float, ndmin=2)
            except (TypeError, ValueError):
                pass  # Status words take the long way, as they do in a DataFrame.
        sheet = Sheet.of(pd.DataFrame([list(cells)], columns=list(self._inputs), dtype=object))
        return np.array(sheet.reader(self._inputs, inventory.states).cells, float).T

    def _by_name(self, row: Mapping[Any, Any]) -> Any:
        try:
            return self._getter(row)
        except KeyError:
            row = {str(tag).strip(): value for tag, value in row.items()}
        watched = self._trained.inventory.watched
        if row and not any(tag in row for tag in watched):
            raise DataError(
                f"the row shares no tag with the model: it has {listing(row, 4)}, and the model needs "
                f"{listing(watched, 4)}; use the same names"
            )
        return [row.get(tag) for tag in self._inputs]


def _stamp(time: Any) -> tuple[int, Any]:
    """Nanoseconds since 1970, and the time zone."""
    try:
        if isinstance(time, float) or (isinstance(time, str) and not time[:4].isdigit()):
            raise ValueError
        stamp = pd.Timestamp(time)
        if stamp is pd.NaT:
            raise ValueError
        return stamp.value, stamp.tz
    except (TypeError, ValueError, OverflowError):
        raise DataError(f'{time!r} is not a time; give a datetime, or text like "2024-03-01 06:00"') from None
