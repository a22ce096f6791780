"""Periods as users give them: from a time or row number, up to but not including another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.contract.table import Bools, moment
from fdframe.errors import DataError
from fdframe.reading.sheet import Sheet


@attrs.frozen
class Span:
    start: Any = None
    stop: Any = None

    @classmethod
    def of(cls, period: str | Sequence[Any]) -> Span:
        """From ``"FROM..TO"`` or a pair. Either end may be left open."""
        ends = [end.strip() or None for end in period.split("..")] if isinstance(period, str) else period
        if not isinstance(ends, Sequence) or len(ends) != 2:
            raise DataError(f'"{period}" is not a period; write it like "2024-03-01 06:00..2024-03-02"')
        return cls(*ends)

    def __str__(self) -> str:
        start, stop = "the start" if self.start is None else self.start, "the end" if self.stop is None else self.stop
        return f"from {start} to {stop}"

    def covers(self, sheet: Sheet) -> Bools:
        inside = np.ones(len(sheet), bool)
        if self.start is not None:
            inside &= sheet.times >= _bound(self.start, sheet)
        if self.stop is not None:
            inside &= sheet.times < _bound(self.stop, sheet)
        return inside

    def rows_of(self, sheets: Sequence[Sheet]) -> list[Bools]:
        """Each sheet's rows in the period. A period with no rows at all is a mistake."""
        inside = [self.covers(sheet) for sheet in sheets]
        if not any(rows.any() for rows in inside):
            ends = [f"{moment(s.times.min(), s.zone)} to {moment(s.times.max(), s.zone)}" for s in sheets if len(s)]
            raise DataError(f"the period {self} has no rows; choose one within the data ({', '.join(ends) or 'empty'})")
        return inside


def within(span: Span, frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The rows of each frame in the period, less the frames that have none."""
    if span == Span():
        return list(frames)
    inside = span.rows_of([Sheet.of(frame) for frame in frames])
    return [frame[rows] for frame, rows in zip(frames, inside, strict=True) if rows.any()]


def chunks_within(span: Span, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """As ``within``, for one table that comes in chunks."""
    if span == Span():
        yield from chunks
        return
    ends, is_found = list[pd.DataFrame](), False
    for chunk in chunks:
        ends.append(chunk.iloc[[0, -1], :0])
        if (rows := span.covers(Sheet.of(chunk))).any():
            is_found = True
            yield chunk[rows]
    if not is_found:
        span.rows_of([Sheet.of(pd.concat([ends[0], ends[-1]]).sort_index())])


def outside(spans: Sequence[Span], sheets: Sequence[Sheet]) -> list[Bools]:
    """Each sheet's rows that lie in none of the periods."""
    kept = [np.ones(len(sheet), bool) for sheet in sheets]
    for span in spans:
        kept = [rows & ~inside for rows, inside in zip(kept, span.rows_of(sheets), strict=True)]
    return kept


def _bound(end: Any, sheet: Sheet) -> Any:
    is_row = isinstance(end, Integral) or (isinstance(end, str) and re.fullmatch(r"\d{1,15}", end) is not None)
    if sheet.times.dtype.kind != "M":
        if not is_row:
            raise DataError(f'the data has no times, so "{end}" must be a row number, counted from 0')
        return int(end)
    try:
        # Only the year-first spelling is taken, since 04/03 could be either of two days.
        if is_row or (isinstance(end, str) and not re.match(r"\d{4}\D", end)):
            raise ValueError
        stamp = pd.Timestamp(end)
        if stamp.tz is None and sheet.zone is not None:
            stamp = stamp.tz_localize(sheet.zone, ambiguous=True, nonexistent="shift_forward")
        elif stamp.tz is not None and sheet.zone is None:
            raise DataError(f'the data\'s times have no time zone, so give "{end}" without one')
        return stamp.as_unit("ns").to_datetime64()
    except (ValueError, TypeError):
        raise DataError(f'"{end}" is not a time; write it year first, like "2024-03-01 06:00"') from None
