"""Reads a long file in chunks, for as long as that gives what reading it whole would.

Each chunk goes through the same stages as a whole file. Some of their decisions look at all rows, so the chunks must
agree on those. Where they do not, the work starts again on the whole file.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fdframe.errors import DataError
from fdframe.reading import files, limits
from fdframe.reading.choices import Choices, Log
from fdframe.reading.tags import MARKERS

Outcome = TypeVar("Outcome")


class NeedsWholeError(Exception):
    """The chunks cannot stand for the whole file. Its message says why."""


class _SeveralOffsetsError(Exception):
    """A file whose times have several offsets is shown in UTC, from its first row."""


def through(
    source: Any,
    work: Callable[[Iterator[pd.DataFrame]], Outcome],
    tags: Collection[str],
    say: Callable[[str], object],
    **options: Any,
) -> Outcome:
    """Call ``work`` with the source's rows in chunks. It may be broken off and called again, with fresh chunks.

    Only ``tags`` are sure to be read as in the whole file. Each note on the reading is told to ``say``.
    """
    choices, cells = Choices.of(options), limits.CHUNK_CELLS
    with files.opened(source) as grids:
        while True:
            try:
                return work(_chunks(source, grids, choices, cells or None, tags, say))
            except _SeveralOffsetsError:
                choices = replace(choices, timezone="UTC")
            except NeedsWholeError as reason:
                if reason.args:
                    say(f"Reading it whole, which takes more memory than in chunks: {reason}.")
                cells = 0


def _chunks(
    source: Any,
    grids: files.Grids,
    choices: Choices,
    cells: int | None,
    tags: Collection[str],
    say: Callable[[str], object],
) -> Iterator[pd.DataFrame]:
    log, seen, rows = Log(), _Seen(tags, choices), 0
    is_whole, is_long = cells is None, False
    with files.naming(source):
        try:
            for grid in grids(choices, log, cells):
                is_whole, part = grid.is_last and not rows, Log(dict(log.how))
                is_long = not is_whole
                frame, columns = files.frame_of(grid, choices, part)
                if is_long:
                    seen.check(frame, columns, part, grid.is_last)
                log.absorb(part)
                choices = replace(choices, dates=log.how.get("dates", choices.dates))
                if not isinstance(frame.index, pd.DatetimeIndex):
                    frame.index += rows
                rows += len(frame)
                account = files.account(source, log, rows)
                for sentence in account["notes"] if grid.is_last else ():
                    say(sentence)
                frame.attrs["source"] = account["source"]
                yield frame
        except DataError as error:
            if is_whole:
                raise
            # Other rows may settle what these leave open. A file with no chunk yet may just be a short one.
            raise (NeedsWholeError(str(error).partition(";")[0]) if is_long else NeedsWholeError()) from None


@dataclass
class _Seen:
    """What the chunks so far have shown."""

    tags: Collection[str]
    choices: Choices
    shape: object = None
    latest: pd.Timestamp | None = None
    kinds: dict[str, object] = field(default_factory=dict)
    lowest: dict[str, float] = field(default_factory=dict)
    markers: dict[str, set[float]] = field(default_factory=dict)

    def check(self, frame: pd.DataFrame, columns: list[str], log: Log, is_last: bool) -> None:
        if log.how["layout"] != "wide" or self.choices.step:
            raise NeedsWholeError("it is not a wide table with a row for each step")
        if reason := log.doubt or (not is_last and log.loose_end):
            raise NeedsWholeError(reason)
        shape = columns, log.how["time"], getattr(frame.index, "tz", None) is None
        if self.shape not in (None, shape):
            raise NeedsWholeError("its columns do not hold the same things throughout")
        self.shape = shape
        if isinstance(frame.index, pd.DatetimeIndex):
            self._check_times(frame.index)
        for tag in filter(set(columns).__contains__, self.tags):
            self._check_tag(tag, frame, log)

    def _check_times(self, times: pd.DatetimeIndex) -> None:
        if self.latest is not None and times[0] <= self.latest:
            raise NeedsWholeError(f"its rows are not in time order near {self.latest}")
        if self.latest is not None and isinstance(times.tz, dt.timezone) and times.tz != self.latest.tz:
            raise _SeveralOffsetsError
        self.latest = times[-1]

    def _check_tag(self, tag: str, frame: pd.DataFrame, log: Log) -> None:
        kind, lowest = frame[tag].dtype.kind if tag in frame else "text", np.inf
        if kind == "f":
            lowest = np.fmin.reduce(frame[tag].to_numpy(), initial=np.inf)
        held = kind, frame.attrs["units"].get(tag)
        if (kind != "f" or lowest < np.inf) and self.kinds.setdefault(tag, held) != held:
            raise NeedsWholeError(f'"{tag}" does not hold the same kind of value throughout')
        self.lowest[tag] = lowest = min(lowest, self.lowest.get(tag, np.inf))
        markers = self.markers.setdefault(tag, set())
        markers |= {one for one in MARKERS if f"{one:.6g}" in log.missing.get(tag, ()) and not self.choices.missing}
        if len(markers) > 1 or any(lowest < marker / 2 for marker in markers):
            raise NeedsWholeError(f'{max(markers):g} may or may not be a value of "{tag}" (--missing)')
