"""Finds the columns that tell the time, and reads them."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fdframe.errors import DataError
from fdframe.reading import stamps, vocabulary
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Column, Grid, Ints
from fdframe.reading.stamps import DAY, HOUR, NO_TIME, SECOND, Parsed
from fdframe.reading.vocabulary import is_named

_CALENDAR = ("year", "month", "day", "hour", "minute", "second")


@dataclass(eq=False)
class Timeline:
    columns: list[Column]
    times: Ints
    """For each row, microseconds since 1970 or ``NO_TIME``: in UTC if there is a zone, and otherwise by the clock."""
    zone: dt.tzinfo | None = None


def find_timelines(grid: Grid, choices: Choices, log: Log) -> list[Timeline]:
    """Each column, or pair of date and time columns, that holds times."""
    if choices.time == "none":
        return []
    told = None if choices.time is None else [grid.find(name) for name in _names(choices.time, grid)]
    columns = told or grid.columns
    kinds = [_kind(column, told is not None) for column in columns]
    groups = []
    for j, kind in enumerate(kinds):
        if kind in ("stamp", "date", "number"):
            group = [columns[j]]
            for k in (j + 1, j - 1):
                if len(group) == 1 and 0 <= k < len(kinds) and kinds[k] == "clock":
                    group.append(columns[k])
                    kinds[k] = None
            groups.append((kind, group))
    # Beside times in words, a column such as Time_ms is a second spelling of them.
    groups = [one for one in groups if one[0] != "number"] or groups
    found, doubt, order = [], None, choices.dates
    for _, group in groups:
        try:
            line, order = _timeline(group, grid, order, log)
            found.append(line)
        except DataError as error:
            doubt = doubt or error
            found.append(None)  # type: ignore[arg-type]
    if doubt and order == choices.dates:
        raise doubt
    # A short block may not show the order of its dates, where a longer one beside it does.
    found = [line or _timeline(group, grid, order, log)[0] for line, (_, group) in zip(found, groups, strict=True)]
    if told and not found:
        raise DataError(f"{grid.called(told[0])} holds no dates; write them like 2026-03-12 23:00, or give --time none")
    return found or _of_calendar(grid)


def _names(option: str, grid: Grid) -> list[str]:
    return [option] if any(column.name == option for column in grid.columns) else option.split("+")


def _kind(column: Column, is_told: bool) -> str | None:
    if column.stamps is not None:
        return "stamp"
    if column.is_text():
        assert column.codes is not None
        codes = column.codes[column.codes >= 0]
        sample = column.words.take(codes[:: len(codes) // 40 + 1]).to_pylist()
        kinds = Counter(filter(None, map(stamps.kind_of, sample)))
        return kinds.most_common(1)[0][0] if 2 * kinds.total() >= len(sample) else None
    if not (is_told or is_named(column.name, vocabulary.TIME)) or not (found := stamps.of_numbers(column.numbers)):
        return None
    steps = np.diff(column.numbers[:5000])
    is_ordered = 4 * min((steps > 0).sum(), (steps < 0).sum()) <= len(steps)
    # 30,000 may be a day in 1982, or the seconds since a test began.
    is_elapsed = "day" in found[1] and bool(
        re.search(r"[\W_](m?s|sec|min|h)\W*$", column.name)
        or not ("dat" in column.name.lower() or np.nansum(column.numbers % 1))
    )
    return "number" if is_told or (is_ordered and not is_elapsed) else None


def _timeline(group: list[Column], grid: Grid, order: str | None, log: Log) -> tuple[Timeline, str | None]:
    first = group[0]
    if first.stamps is None and not first.is_text() and (numbered := stamps.of_numbers(first.numbers)):
        log.note(f"Read the times in {grid.called(first)} as {numbered[1]} (--time).")
        first.stamps = pd.DatetimeIndex(numbered[0].wall.view("M8[us]"))
    if first.stamps is not None and len(group) == 1:
        return Timeline(group, first.stamps.as_unit("us").asi8, first.stamps.tz), order
    column = first if len(group) == 1 else _date_with_time(*group)
    if len(group) > 1:
        log.note(f"Joined the date in {grid.called(first)} with the time in {grid.called(group[1])} (--time).")
    parsed = stamps.parse(column.words, order)
    times = column.by_word(parsed.wall, NO_TIME)
    known = times[times != NO_TIME]
    if (
        parsed.order
        and parsed.order != log.how.get("dates")
        and (order or parsed.order != "year-first" or _is_short(column))
    ):
        order = log.how["dates"] = parsed.order
        row = int(np.argmax(times != NO_TIME))
        log.note(f"Read the dates {order}: {quoted(column.cell(row))} is {stamps.shown(times[row])} (--dates).")
    _check_sense(known, parsed, grid.called(first))
    after = grid.columns[grid.columns.index(group[-1]) + 1 :][:1]
    if after and is_named(after[0].name, vocabulary.MILLISECONDS) and not (known % SECOND).any():
        group = [*group, after[0]]
        times = np.where(times == NO_TIME, NO_TIME, times + (np.nan_to_num(after[0].numbers) * 1000).astype(np.int64))
    elif after and after[0].name.lower() in ("hour", "hr") and not (known % DAY).any() and not after[0].is_text():
        group = [*group, after[0]]
        times = np.where(times == NO_TIME, NO_TIME, times + (np.nan_to_num(after[0].numbers) * HOUR).astype(np.int64))
        log.note(f"Joined the date in {grid.called(first)} with the hour beside it (--time).")
    if parsed.offsets is None:
        return Timeline(group, times), order
    offsets = column.by_word(parsed.offsets, np.nan)
    if (bare := np.isnan(offsets) & (times != NO_TIME)).any():
        raise DataError(
            f"some times name their zone, but {quoted(column.cell(int(bare.argmax())))} at {grid.place(bare.argmax())} "
            "gives none that is known; export all with an offset like +01:00, or all without"
        )
    distinct = np.unique(offsets[times != NO_TIME])
    times = np.where(times == NO_TIME, NO_TIME, times - (np.nan_to_num(offsets) * SECOND).astype(np.int64))
    if len(distinct) > 1:
        log.note("The times have several offsets, so they are shown in UTC unless --timezone names a zone.")
    return Timeline(
        group, times, dt.timezone(dt.timedelta(seconds=distinct[0])) if len(distinct) == 1 else dt.UTC
    ), order


def _is_short(column: Column) -> bool:
    """Whether the dates begin with fewer than four digits, so that year first was a choice."""
    return not pc.match_substring_regex(column.words[:50], r"^\d{4}").true_count


def _date_with_time(date: Column, clock: Column) -> Column:
    """Reports often give the date only in the first row of each day."""
    if date.stamps is not None:
        codes, days = pd.factorize(date.stamps)
        names = list(pd.DatetimeIndex(days).strftime("%Y-%m-%d"))
    else:
        codes, names = date.labels()
        names = [name.removesuffix(" 00:00:00").removesuffix(" 00:00") for name in names]
    codes = codes[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))]
    assert clock.codes is not None
    known, size = (codes >= 0) & (clock.codes >= 0), len(clock.words)
    both = np.full(len(codes), -1)
    both[known], pairs = pd.factorize(codes[known] * size + clock.codes[known])
    words = pc.binary_join_element_wise(
        pa.array(names, pa.string()).take(pairs // size), clock.words.take(pairs % size), " "
    )
    return Column(np.broadcast_to(np.nan, len(both)), both, words)


def _check_sense(times: Ints, parsed: Parsed, column: str) -> None:
    pauses, hours = np.diff(times), times % DAY // HOUR
    if parsed.is_mixed and (pauses < 0).any() and (pauses > 0).any():
        raise DataError(
            f"{column} mixes two spellings of the date and is out of order, as when a spreadsheet has swapped day and "
            "month in some rows; export it again, without saving it from a spreadsheet"
        )
    is_same_day = np.diff(times // DAY) == 0
    after_twelve = is_same_day & (hours[:-1] == 12) & (hours[1:] == 1)
    if after_twelve.any() and hours.min() >= 1 and hours.max() <= 12 and 2 * (pauses >= 0).sum() > len(pauses):
        raise DataError(f"{column} has a 12-hour clock with no AM or PM; export it with those, or with 24 hours")


def _of_calendar(grid: Grid) -> list[Timeline]:
    """Year, month, day and so on, in a column each."""
    parts = {column.name.lower(): column for column in grid.columns if column.name.lower() in _CALENDAR}
    if not parts.keys() >= set(_CALENDAR[:3]):
        return []
    times = pd.to_datetime(pd.DataFrame({name: column.numbers for name, column in parts.items()}), errors="coerce")
    return [Timeline(list(parts.values()), times.dt.as_unit("us").to_numpy().view(np.int64))]
