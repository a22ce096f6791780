"""The one scoring path. A batch is a stream with one chunk."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.protocols import Context
from fdframe.contract.score import Score
from fdframe.contract.table import Bools, Floats, Ints, has_nan
from fdframe.model.alarm import AlarmState, Span
from fdframe.model.clock import ClockState
from fdframe.model.features import keep_rows
from fdframe.model.health import Codes, Trouble, unusable
from fdframe.model.trained import Trained, too_few
from fdframe.numerics.moments import chunks
from fdframe.numerics.threads import share_out
from fdframe.reading.sheet import Reader

STATUSES = ("normal", "degraded", "unknown", "alarm")
NORMAL, DEGRADED, UNKNOWN, ALARM = range(4)


@attrs.frozen(eq=False)
class State:
    """All that scoring remembers of past rows."""

    clock: ClockState
    health: tuple[Floats, Ints]
    pipeline: Any
    after_gap: bool
    alarm: AlarmState

    @classmethod
    def start(cls, trained: Trained) -> State:
        return cls(ClockState(), trained.health.start(), trained.pipeline.start(), False, AlarmState())


@attrs.define(eq=False)
class Verdicts:
    """What the model says of each row of a chunk."""

    reader: Reader
    starts: Bools
    score: Floats
    status: Codes
    """Places in ``STATUSES``."""
    parts: Mapping[str, NDArray[Any]]
    trouble: Codes | None = None
    """Rows x watched tags, if any cell has a ``Trouble``."""
    alarms: list[Span] = attrs.Factory(list)
    moved: dict[str, int] = attrs.Factory(dict)
    """Tags that were constant in training, and the first row in which each has another value."""
    stopped: int = 0
    settled: bool = True
    """Whether no exceedance so far can still be part of an alarm."""

    def usable(self, rows: slice | Ints, watched: int) -> Floats:
        """These rows of the watched tags, with NaN in each cell that the score did without."""
        values = self.reader.read(rows)[0][:, :watched]
        return values if self.trouble is None else np.where(unusable(self.trouble[rows]), np.nan, values)


def advance(
    trained: Trained, reader: Reader, state: State, ignore: Collection[str] = (), context: Context | None = None
) -> tuple[Verdicts, State]:
    """Judge the rows of ``reader``, whose columns are ``trained.inputs``."""
    length = len(reader.times)
    starts, clock = trained.clock.advance(reader.times, state.clock)
    parts = {name: np.empty(length, np.int64 if is_label else float) for name, is_label in trained.parts.items()}
    verdicts = Verdicts(reader, starts, np.empty(length), np.zeros(length, np.int8), parts)
    ignored = [j for j, tag in enumerate(trained.inventory.watched) if tag in ignore] if ignore else []
    pieces = chunks(length, len(reader.tags)) if length else []
    health, pipeline, after_gap = state.health, state.pipeline, state.after_gap

    def inspected() -> Iterator[tuple[slice, Floats, bool]]:
        nonlocal health
        for rows in pieces if context is None else context.each("Scoring", pieces):
            values, holes, health = _inspect(trained, verdicts, rows, ignored, health)
            yield rows, values, holes

    if len(pieces) > 1 and trained.clock.any_step and _is_blank(pipeline):
        share_out(inspected(), lambda piece: _score(trained, verdicts, *piece, state.pipeline, False))
    else:
        for piece in inspected():
            pipeline, after_gap = _score(trained, verdicts, *piece, pipeline, after_gap)
    if has_nan(verdicts.score):
        verdicts.status[np.isnan(verdicts.score)] = UNKNOWN
    verdicts.alarms, alarm = trained.alarm.advance(verdicts.score > 1.0, starts, state.alarm)
    verdicts.settled = not len(alarm.hits)
    for span in verdicts.alarms:
        verdicts.status[max(span.raised, 0) : span.stop] = ALARM
    return verdicts, State(clock, health, pipeline, after_gap, alarm)


def _is_blank(state: Any) -> bool:
    """Whether a pipeline's state has no room for a past, so that its chunks can be scored in any order."""
    return all(map(_is_blank, state)) if isinstance(state, tuple) else state is None or state is False


def _inspect(
    trained: Trained, verdicts: Verdicts, rows: slice, ignored: list[int], health: Any
) -> tuple[Floats, bool, Any]:
    """The watched tags with NaN where they cannot be used, and whether there is such a cell."""
    inputs, holes = verdicts.reader.read(rows)
    watched, constants = len(trained.inventory.watched), trained.inventory.constants
    values, stopped = inputs[:, :watched], None
    if trained.running is not None:
        stopped = trained.running.stopped(inputs[:, trained.running.column(verdicts.reader.tags)])
        verdicts.stopped += int(stopped.sum())
        inputs, holes = np.where(stopped[:, None], np.nan, inputs), holes or bool(stopped.any())
        values = inputs[:, :watched]
    if constants:
        usual = np.fromiter(constants.values(), float)
        moved = np.abs(inputs[:, watched : watched + len(usual)] - usual) > 1e-6 * np.abs(usual)
        for j in np.flatnonzero(moved.any(axis=0)):
            verdicts.moved.setdefault(verdicts.reader.tags[watched + j], rows.start + int(moved[:, j].argmax()))
    trouble, health = trained.health.advance(values, health, holes)
    if holes or ignored:
        trouble = np.zeros(values.shape, np.int8) if trouble is None else trouble
        trouble[np.isnan(values)] = Trouble.MISSING
        trouble[:, ignored] = Trouble.IGNORED
        if stopped is not None:
            trouble[stopped] = Trouble.IGNORED
    if trouble is None:
        return values, False, health
    if verdicts.trouble is None:
        verdicts.trouble = np.zeros((len(verdicts.score), watched), np.int8)
    verdicts.trouble[rows] = trouble
    verdicts.status[rows] = trouble.any(axis=1) * DEGRADED
    blank = unusable(trouble)
    return (np.where(blank, np.nan, values), True, health) if blank.any() else (values, False, health)


def _score(
    trained: Trained, verdicts: Verdicts, rows: slice, values: Floats, holes: bool, state: Any, after_gap: bool
) -> tuple[Any, bool]:
    merged, disagreement = trained.inventory.merge(values)
    table = trained.table(merged, verdicts.starts[rows], verdicts.reader.times[rows], holes, every_row=False)
    lacking = None if table.filled is None else too_few(table.filled)
    enough = ~lacking if lacking is not None and lacking.any() else None
    table, after_gap = keep_rows(table, enough, after_gap)
    score, state = trained.pipeline.advance(table, state)
    if enough is not None:
        score = score.placed(np.flatnonzero(enough), len(values))
    if disagreement is not None:
        twins = Score(disagreement)
        value = Score.worst({"model": score, "duplicates": twins}).value
        score = Score(value, parts={**score.parts, "duplicates": twins}, labels=score.labels)
    verdicts.score[rows] = score.scaled
    columns = score.columns()
    for name, is_label in trained.parts.items():
        verdicts.parts[name][rows] = columns.get(name, -1 if is_label else np.nan)
    return state, after_gap
