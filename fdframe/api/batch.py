"""Judges a table that may come in chunks, and monitors a file in the memory of one chunk."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from fdframe.api.intake import ROWS_TO_TELL_STEP, finer_step, reader_for, slots_of
from fdframe.api.result import frame_of, write_monitoring
from fdframe.contract.protocols import Context, Progress
from fdframe.contract.table import Ints, moment
from fdframe.errors import DataError, counted
from fdframe.model import scoring
from fdframe.model.scoring import STATUSES, Verdicts
from fdframe.model.trained import Trained
from fdframe.output.events import Event, EventLog
from fdframe.output.files import cannot_write, csv_of_chunks, time_unit
from fdframe.reading.chunks import NeedsWholeError
from fdframe.reading.sheet import Data, Reader, Sheet


class Batch:
    """Judges the chunks of one table in turn. All but the first must be read as the first was."""

    def __init__(self, trained: Trained, ignore: Iterable[str], context: Context | None = None) -> None:
        self.source, self._ended = "", list[Event]()
        self._trained, self._context = trained, context
        self._ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        self._states, self._log = dict[int, scoring.State](), EventLog(trained)
        self._notes, self._moved, self._stopped = list[str](), dict[str, Any](), 0
        self._step: int | None = None
        self._first: Any = None
        self._latest: tuple[int, int] | None = None
        """For data at a finer step: the model's step in which the last chunk ended, and its last row's place there."""

    @property
    def notes(self) -> list[str]:
        """How the data differs from what the model was trained on."""
        notes = list(dict.fromkeys(self._notes))
        notes += [
            f'"{tag}" was constant in training, and moves from {at}. It is not scored.'
            for tag, at in self._moved.items()
        ]
        if self._stopped:
            notes.append(f"{counted(self._stopped, 'row')} could not be judged: {self._trained.running} does not hold.")
        return notes

    def judge(self, data: Data) -> tuple[pd.DataFrame, Verdicts]:
        """A row of scores for each row, and the verdicts on those rows that lie on the model's step."""
        trained, is_first = self._trained, self._first is None
        whole = Sheet.of(data, trained.inventory.columns)
        if is_first:
            self._ignore = Sheet.named(self._ignore, (*trained.inventory.columns, *whole.tags))
            self._step, self._first = finer_step(trained, whole, self._notes), whole.times[:1].copy()
            self.source = whole.source
        sheet, series = whole, list[Ints]()
        try:
            if not is_first and len(whole) >= ROWS_TO_TELL_STEP and finer_step(trained, whole, []) != self._step:
                raise NeedsWholeError("its step changes")
            if self._step:
                series = self._interleaved(whole, self._step)
                sheet = whole.take(series[0])
            reader = reader_for(trained, sheet, self._notes, self._ignore)
        except DataError as error:  # The step and the units are judged by medians, which one chunk may not show.
            raise error if is_first else NeedsWholeError(str(error).partition(";")[0]) from None
        verdicts = self._advance(0, reader, self._context)
        for tag, row in verdicts.moved.items():
            self._moved.setdefault(tag, moment(sheet.times[row], sheet.zone))
        self._stopped += verdicts.stopped
        scores = frame_of(verdicts, sheet.index)
        if series:
            scored = [scores]
            for rank, part in enumerate(map(whole.take, series[1:]), 1):
                scored.append(frame_of(self._advance(rank, reader_for(trained, part, [], self._ignore)), part.index))
            scores = pd.concat(scored).iloc[np.argsort(np.concatenate(series))]
        return scores, verdicts

    def _interleaved(self, sheet: Sheet, step: int) -> list[Ints]:
        """Finer data is several series at the model's step. Each is scored, so that no row goes unseen."""
        slots, rows = slots_of(self._trained, sheet.times, self._first, step), np.arange(len(sheet))
        slot, rank = self._latest or (slots[0] - 1, 0)
        ranks = rows - np.maximum.accumulate(np.where(np.diff(slots, prepend=slot), rows, -1 - rank))
        self._latest = int(slots[-1]), int(ranks[-1])
        return np.split(np.argsort(ranks, kind="stable"), np.cumsum(np.bincount(ranks))[:-1])

    def _advance(self, series: int, reader: Reader, context: Context | None = None) -> Verdicts:
        state = self._states.get(series) or scoring.State.start(self._trained)
        verdicts, self._states[series] = scoring.advance(self._trained, reader, state, self._ignore, context)
        return verdicts

    def follow(self, verdicts: Verdicts) -> None:
        """Looks for events in a chunk's verdicts."""
        self._ended += self._log.advance(verdicts, self._context)

    def events(self) -> list[Event]:
        """In order of their start, with those that are still going on."""
        return sorted([*self._ended, *self._log.ongoing()], key=lambda event: (event.start, event.id))


@attrs.define(eq=False)
class _Spool:
    """A list that holds only its last item in memory. The others wait in a nameless file of this process alone."""

    folder: Path
    stack: ExitStack
    _file: IO[bytes] | None = None
    _spilt: int = 0
    _last: list[Any] = attrs.Factory(list)

    def append(self, item: Any) -> None:
        try:
            if self._last:
                # Beside the output, since the folder for temporary files is often memory itself.
                place = next(one for one in (self.folder, *self.folder.resolve().parents) if one.exists())
                self._file = self._file or self.stack.enter_context(tempfile.TemporaryFile(dir=place))  # noqa: SIM115
                pickle.dump(self._last.pop(), self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
                self._spilt += 1
        except OSError as error:
            raise cannot_write(self.folder, error.strerror) from None
        self._last.append(item)

    def __iter__(self) -> Iterator[Any]:
        if self._file is not None:
            self._file.seek(0)
            yield from (pickle.load(self._file) for _ in range(self._spilt))
        yield from self._last


class Summary(NamedTuple):
    statuses: dict[str, int]
    events: list[Event]
    notes: list[str]
    written: list[Path]


def monitor_chunks(
    trained: Trained,
    frames: Iterable[pd.DataFrame],
    folder: str | os.PathLike[str],
    ignore: Iterable[str] = (),
    report: bool = True,
    progress: Progress | None = None,
) -> Summary:
    """Write what ``Model.monitor`` and ``Result.write`` would for all these rows, once the last has been judged."""
    trained.require("detector", "monitor")
    context = Context(progress=progress) if progress else None
    batch, counts, unit = Batch(trained, ignore, context), np.zeros(len(STATUSES), np.int64), 0
    with ExitStack() as stack:
        scored, judged = _Spool(Path(folder), stack), _Spool(Path(folder), stack)
        for frame in frames:
            scores, verdicts = batch.judge(frame)
            batch.follow(verdicts)
            counts += np.bincount(scores["status"].cat.codes, minlength=len(STATUSES))
            unit = max(unit, time_unit(scores.index))
            scored.append(scores)
            if report:
                judged.append(verdicts)
        events, page = batch.events(), None
        if report:
            from fdframe.output.report import monitor_page

            page = monitor_page(trained, judged, events, batch.notes, batch.source)
        written = write_monitoring(folder, csv_of_chunks(scored, unit), events, page)
    return Summary(dict(zip(STATUSES, counts.tolist(), strict=True)), events, batch.notes, written)
